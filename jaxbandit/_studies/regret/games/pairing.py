"""One agent or policy at one game: checked, fitted to its rewards, and made into a match."""

import dataclasses
import functools
import math

import jax
import numpy as np

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import in_units, with_fields
from jaxbandit._core.traced_values import explained
from jaxbandit._core.types import PyTree
from jaxbandit._core.users_code import holds_users_code, overrides
from jaxbandit._engine.compiling import digest_of_trace, on_host
from jaxbandit._engine.step import Match, State
from jaxbandit._engine.streams import BLANK_STREAM
from jaxbandit._protocol.agents import as_traced, choice_fault, player_of, with_horizon_if_needed
from jaxbandit._protocol.any_game import (
    Agent,
    Game,
    IndexAgent,
    bandit_of,
    prepared,
    require_methods,
    spec_of,
)
from jaxbandit._protocol.bandit import Bandit, for_horizon, units_of
from jaxbandit._protocol.capabilities import capabilities
from jaxbandit._protocol.game_pilot import PilotedGame, context_shape
from jaxbandit._protocol.games import Support
from jaxbandit._protocol.index import NAN_ADVICE
from jaxbandit._protocol.policy import AnyPolicy, ContextualPolicy
from jaxbandit._protocol.referee import (
    AgentSeat,
    Forms,
    PolicySeat,
    Reading,
    Refereed,
    Scorer,
    Seat,
    dtypes_of,
    first_round,
)
from jaxbandit._protocol.tally import OwnCurves

AnyAgent = Agent | AnyPolicy
_FLOAT64, _WORD = np.dtype("f8"), np.uint32(0)


class Table:
    """A game, as all the agents of a study of this `horizon` meet it."""

    def __init__(self, game: Game, horizon: int) -> None:
        require_methods(game)
        self.given, self.horizon, bandit = game, horizon, bandit_of(game)
        self.bandit = bandit and for_horizon(bandit, horizon)
        self.game = as_traced(prepared(game, self.bandit, horizon) if self.bandit else game)
        with explained():
            self.spec = spec_of(game.spec)
        self.n_arms = self.spec.n_arms if self.spec else 0
        # A subclass that plays otherwise need not pay what its bandit does.
        self.pays_bandit = self.bandit is not None and "play" not in overrides(game)
        self._pilots: dict[int | None, Bandit] = {}

    def paired(self, agent: AnyAgent, curves: OwnCurves | None = None) -> "Pairing":
        self._require_fit(agent)
        arms = None if checks.is_traced((self.given, agent)) else self._arms_for(agent)
        if arms is not None:
            agent = in_units(agent, units_of(arms))
        policy, limits, dtype = policy_in(agent), None, _FLOAT64
        if arms is not None and policy is not None:
            policy = policy.scaled_to(arms)
            policy.check_study(arms, self.horizon)
            limits = arms.traits.held_to(policy.assumption.limits(arms.traits.support))
            dtype = arms.traits.stepping_dtype(self.horizon)
            policy = policy.for_study(arms, self.horizon)
        if isinstance(agent, IndexAgent):
            agent = with_fields(agent, policy=policy, _dtype=dtype)
        elif policy is not None:
            agent = policy
        code = self.bandit.traits.code_digest if self.bandit else ""
        seat = self._seat(as_traced(agent), dtype)
        return Pairing(self.game, agent, seat, self.n_arms, limits, curves, code)

    def _require_fit(self, agent: AnyAgent) -> None:
        name = type(self.given).__name__
        if isinstance(agent, Agent):
            require_methods(agent)
        elif self.bandit:
            raise InputTypeError(
                f"{agent!r} chooses one arm, and {name} takes a list of arms: wrap it, as in "
                f"games.Top({type(agent).__name__}(...))"
            )
        elif not self.n_arms:
            raise InputTypeError(
                f"{agent!r} chooses an arm, and the spec of {name} has no n_arms: have its "
                "property spec return games.Spec(n_arms=...), or write a games.Agent"
            )
        elif isinstance(agent, ContextualPolicy) and self._context_shape is None:
            raise InputTypeError(
                f"{agent!r} needs a context that is one array, of shape (d,) or "
                f"({self.n_arms}, d): have {name}.context return one"
            )

    def _arms_for(self, agent: AnyAgent) -> Bandit | None:
        """The rewards to which a policy is fitted. An agent that has none needs no pilot."""
        if self.pays_bandit:
            return self.bandit
        if self.spec is None or policy_in(agent) is None:
            return None
        plays = self.spec.plays if isinstance(agent, IndexAgent) else None
        try:
            if plays not in self._pilots:
                self._pilots[plays] = PilotedGame(self.game, self.n_arms, plays)
        except InputError as error:
            if plays == 1:
                error.add_note(
                    "If an action is one arm, and not a list, give the policy by itself."
                )
            raise
        return self._pilots[plays]

    def _seat(self, agent: AnyAgent, dtype: np.dtype) -> Seat:
        if not isinstance(agent, Agent):
            shape = self._context_shape if isinstance(agent, ContextualPolicy) else None
            player = player_of(agent, self.n_arms, dtype, self.horizon, shape)
            return PolicySeat(self.n_arms, dtype, self.horizon, player)
        spec = self.spec if isinstance(agent, IndexAgent) else None
        seat = AgentSeat(1, dtype, self.horizon, agent, self.game, spec)
        if not holds_users_code(agent):
            return seat
        with jax.enable_x64(True):
            return with_horizon_if_needed(seat, lambda seat: seat.init(BLANK_STREAM))

    @functools.cached_property
    def _context_shape(self) -> tuple[int, ...] | None:
        with jax.enable_x64(True), explained():
            return context_shape(self.game, self.n_arms)


def policy_in(agent: AnyAgent) -> AnyPolicy | None:
    if isinstance(agent, IndexAgent):
        return agent.policy
    return None if isinstance(agent, Agent) else agent


@dataclasses.dataclass(frozen=True)
class Pairing:
    game: Game
    agent: AnyAgent
    seat: Seat
    n_arms: int
    limits: Support | None
    curves: OwnCurves | None
    bandit_digest: str

    def trace_code(self) -> str:
        def probe(referee: Refereed, seat: Seat, word: PyTree) -> PyTree:
            forms = first_round(referee, seat, word)
            world = referee.init(BLANK_STREAM)._replace(state=forms.state)
            return forms, Scorer(referee, self.curves, False).read(State(world, forms.mind))

        if not (self.curves or holds_users_code([self.game, self.agent])):
            return self.bandit_digest
        with on_host():
            return digest_of_trace(probe, Refereed(self.game, None), self.seat, _WORD)

    def match(self) -> Match:
        """Call it with 64-bit types on, and keyed by the digest."""
        forms = self._forms()
        # An integer is an arm only if the game has said how many there are.
        is_arm = getattr(forms.action, "shape", None) == () and forms.action.dtype.kind in "iu"
        limits = self.limits
        if limits is None and policy_in(self.agent) and holds_users_code(self.game):
            limits = Support()  # or a NaN reward would be blamed on the policy
        referee = Refereed(
            self.game, limits, self.n_arms * is_arm, dtypes_of(forms.state), tuple(forms.fouls)
        )
        seat = self.seat
        if isinstance(seat, AgentSeat):
            seat = dataclasses.replace(seat, dtypes=dtypes_of(forms.mind))
        is_plain = isinstance(seat, PolicySeat) and capabilities(seat.player.policy).is_plain
        return Match(referee, seat, Scorer(referee, self.curves, is_plain and not self.limits))

    def size(self) -> int:
        """The numbers in the two states of one run."""
        return sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(self._forms()[:2]))

    def check(self, reading: Reading, steps: int) -> None:
        """Raise the first cause of a fault in any of the runs, which are on the last axis."""
        game, when = type(self.game).__name__, f"within the first {steps:,} rounds"
        if not np.isfinite(reading.paid).all():
            wanted = f", and {self.agent!r} needs {self.limits}" if self.limits else ""
            raise InputError(
                f"{game} paid a reward that is NaN, infinite or out of range {when}{wanted}: mend "
                "it, or use a policy that takes a sigma"
            )
        for foul in (name for name, seen in reading.fouls.items() if np.any(seen)):
            advice = (
                f"Its index may be NaN. {NAN_ADVICE}" if policy_in(self.agent) else "Mend its act."
            )
            raise InputError(f"{self.agent!r} broke a rule of {game} {when}: {foul}. {advice}")
        if reading.pulls is not None and (reading.pulls.sum(axis=0) != reading.rounds).any():
            if not isinstance(self.agent, Agent):
                raise choice_fault(self.agent, self.n_arms, steps)
            raise InputError(
                f"{self.agent!r} played an arm out of range {when}. The spec of {game} has "
                f"n_arms, so an action that is one integer must be 0 to {self.n_arms - 1}."
            )
        self.check_curves(reading.curves, steps)

    def check_curves(self, curves: PyTree, steps: int) -> None:
        for name, method in (("regret", "regret"), ("cumulative_reward", "reward")):
            if name in curves and not np.isfinite(curves[name]).all():
                raise InputError(
                    f"{type(self.game).__name__}.{method} was NaN or infinite within the first "
                    f"{steps:,} rounds of {self.agent!r}. Look for 0/0, the root or logarithm of a "
                    "negative number, or a NaN in the game's fields or in the action."
                )

    def _forms(self) -> Forms:
        return _first_round.eval_shape(Refereed(self.game, None), self.seat, _WORD)


_first_round = jax.jit(first_round)
