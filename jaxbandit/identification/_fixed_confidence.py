"""Procedures that stop once the evidence allows a chance of error of δ."""

from typing import Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import Parameters, derived, scale, static, with_fields
from jaxbandit._core.types import PolicyState
from jaxbandit._core.users_code import overrides
from jaxbandit._engine.argmax import arm_numbers, quick_priorities
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.step import Noise
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.agents import Player, player_of
from jaxbandit._protocol.games import Support
from jaxbandit.bandits import Bandit
from jaxbandit.identification import _evidence
from jaxbandit.identification._evidence import Estimates, Meeting
from jaxbandit.identification._procedure import Goal, Procedure, highest
from jaxbandit.policies import Policy, Stats, argmax

_IN_THE_PROOF = {"stop", "evidence", "required_evidence", "recommend", "goal"}
_TIES = 2**31  # an address in the step's key that the policy's own draws do not reach


class FixedConfidence(Procedure):
    """Stops once the `evidence` for the best mean, against every other arm, is enough.

    A subclass needs only `sample`. The proved thresholds keep `delta` whatever it does.

    Args:
        delta: The chance of a wrong answer that is allowed.
        family: "bernoulli" for rewards in [0, 1], or "gaussian" for σ-subgaussian ones.
        sigma: The σ of the Gaussian family. A study takes it from the bandit, and `run` needs it.
        epsilon: An arm within this of the best is a right answer too.
        stopping: The threshold. "mixture" and "kaufmann-koolen" have a proof. "heuristic" has
            none, stops far sooner, and can err more often than `delta`.

    >>> class Leader(FixedConfidence):
    ...     def sample(self, stats, key):
    ...         return argmax(stats.means + 2 / jnp.sqrt(stats.counts), key)
    >>> Leader(delta=0.01)
    Leader(delta=0.01, family='bernoulli', stopping='mixture')
    """

    delta: float = 0.05
    family: str = "bernoulli"
    sigma: float = scale(default=1.0, unit="tails")
    epsilon: float = 0.0
    stopping: str = "mixture"
    # What `_prepared` settles before the fields are traced
    _constant: float | None = derived(default=None, init=False, static=False)
    _was_exact: bool | None = derived(default=None, init=False)

    def __post_init__(self) -> None:
        self._require("delta", checks.fraction)
        checks.choice("family", self.family, ("bernoulli", "gaussian"))
        self._require("sigma", checks.positive)
        self._require("epsilon", checks.real, 0)
        checks.choice("stopping", self.stopping, _evidence.STOPPINGS)
        if self.family == "gaussian" or checks.is_traced((self.sigma, self.epsilon)):
            return
        if self.sigma != 1:
            raise InputError(
                f"sigma={self.sigma:g} would be ignored by the bernoulli family: leave it out, or "
                'use family="gaussian"'
            )
        if self.epsilon >= 1:
            raise InputError(f"epsilon must be below 1 for rewards in [0, 1], got {self.epsilon}")

    @property
    def goal(self) -> Goal:
        """An arm within `epsilon` of the best."""
        return Goal(epsilon=self.epsilon)

    def evidence(self, stats: Stats, arm: Array) -> Array:
        """Z(arm, a) for each a, shape (K,): the log-likelihood ratio against μₐ ≥ μ_arm + ε.

        For ε = 0 it is N d(m, u) + Nₐ d(mₐ, u), where d is the family's divergence and u is the
        pooled mean of the two. It is 0 where mₐ ≥ m + ε, and infinite for `arm` itself.
        """
        rivals = Estimates.of(stats)
        own = rivals.at(arm)
        found = _evidence.evidence(own, rivals, self._meeting(own, rivals))
        return unfused(jnp.where(arm_numbers(found) == arm, jnp.inf, found))

    def required_evidence(self, stats: Stats, counts: Array, others: Array) -> Array:
        """The threshold β for two arms that have `counts` and `others` pulls, which broadcast."""
        constant = self._constant_for(stats.n_arms) if self._constant is None else self._constant
        return _evidence.threshold(self.stopping, self.family, constant, stats.t, counts, others)

    def stop(self, stats: Stats, key: Array) -> Array:
        """Whether Z(i, j) > β for each arm i of the answer and each arm j outside it."""

        def is_ahead(arm: Array) -> Array:
            required = self.required_evidence(stats, stats.counts[arm], stats.counts)
            return self.evidence(stats, arm) > required

        if self.goal.top == 1:
            return is_ahead(argmax(stats.means, key)).all()
        inside = highest(stats.means, self.goal.top, key)
        return (jax.vmap(is_ahead)(arm_numbers(inside)) | inside | ~inside[:, None]).all()

    def _meeting(self, high: Estimates, low: Estimates) -> Meeting:
        if self.family == "gaussian":
            return _evidence.gaussian_meeting(high, low, self.epsilon, self.sigma)
        if self._is_exact:
            return _evidence.bernoulli_meeting(high, low)
        return _evidence.tolerant_bernoulli_meeting(high, low, self.epsilon)

    @property
    def _is_exact(self) -> bool:
        """Whether ε is 0. That changes the formulas, so `_prepared` settles it before a trace."""
        if self._was_exact is not None:
            return self._was_exact
        return not checks.is_traced(self.epsilon) and self.epsilon == 0

    def _constant_for(self, n_arms: int) -> float:
        pairs = self.goal.top * (n_arms - self.goal.top)
        return _evidence.constant(self.stopping, self.family, float(self.delta), pairs)

    def _prepared(self, n_arms: int, cap: int, bandit: Bandit | None) -> Self:
        prepared = super()._prepared(n_arms, cap, bandit)
        if self.goal.threshold is not None and "stop" not in overrides(self):
            raise InputError(f"{self!r} has a threshold in its goal, so it needs its own stop")
        constant = self._constant_for(n_arms) if self.goal.threshold is None else None
        return with_fields(prepared, _constant=constant, _was_exact=bool(self._is_exact))

    def _objection(self, rewards: Support) -> str | None:
        if self.family == "gaussian" or Support(0, 1).contains(rewards):
            return None
        return f'needs {Support(0, 1)}. Use family="gaussian"'

    def _limits(self, seen: Support) -> Support:
        return Support() if self.family == "gaussian" else Support(0, 1)

    def _guarantee(self, bandit: Bandit | None) -> str:
        own = _IN_THE_PROOF.intersection(overrides(self))
        if self.stopping == "heuristic" and not own & {"stop", "required_evidence"}:
            return "heuristic"
        if own:
            return "unproved"
        if self.family == "gaussian" and bandit and bandit.traits.subgaussian > self.sigma:
            return "misspecified"
        return "proved"

    def _scratch(self, n_arms: int) -> int:
        return n_arms if self.goal.top == 1 else n_arms**2

    def _arguments(self) -> dict[str, object]:
        arguments = super()._arguments()
        if self.family != "gaussian":
            del arguments["sigma"]
        if self._is_exact:
            del arguments["epsilon"]
        return arguments


class RoundRobin(FixedConfidence):
    """Pulls the arms in turn: the sequential A/B test. With `top`, it finds that many best arms.

    >>> RoundRobin(delta=0.1).goal
    Goal(top=1, epsilon=0.0, threshold=None)
    """

    top: int = static(default=1, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("top", checks.integer)

    @property
    def goal(self) -> Goal:
        """The `top` best arms, to within `epsilon`."""
        return Goal(self.top, self.epsilon)

    def sample(self, stats: Stats, key: Array) -> Array:
        """Arm t mod K."""
        return in_turn(stats)


def in_turn(stats: Stats) -> Array:
    return stats.t.astype(jnp.int32 if stats.t.dtype == jnp.float32 else int) % stats.n_arms


class _OfAPolicy(Parameters):
    """A later base gives a dataclass its first field."""

    policy: Policy


class Stopped(FixedConfidence, _OfAPolicy):
    """`policy` chooses every pull, with the cap as its horizon, until the evidence is enough.

    The proved thresholds keep δ. But a policy of low regret seldom pulls the other arms, so it may
    need far more pulls than `TopTwo`, or never stop.

    >>> from jaxbandit.policies import Thompson
    >>> Stopped(Thompson(), delta=0.1).policy
    Thompson(family='bernoulli', prior=None)
    """

    def __post_init__(self) -> None:
        if not isinstance(self.policy, Policy):
            raise InputTypeError(f"policy must be one such as Thompson(), got {self.policy!r}")
        super().__post_init__()

    @property
    def unpulled_go_first(self) -> bool:
        """False: the policy makes its own opening."""
        return False

    def init_extra(self, stats: Stats) -> PolicyState:
        """The policy's state."""
        return self._player(stats).init(Stream(jnp.uint32(0), jnp.uint32(0)))

    def sample(self, stats: Stats, key: Array) -> Array:
        """The policy's choice."""
        stream = Stream.of(key)
        noise = Noise(stream, quick_priorities(stream, jnp.uint32(_TIES), stats.n_arms))
        return self._player(stats).choose(stats.extra, None, stats.t, noise)

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> PolicyState:
        """The policy's next state."""
        return self._player(stats).learn(stats.extra, None, arm, reward, stats.t)

    def check_study(self, bandit: Bandit, cap: int) -> None:
        """Those of the policy too."""
        self.policy.check_study(bandit, cap)
        super().check_study(bandit, cap)

    def _player(self, stats: Stats) -> Player:
        return player_of(self.policy, stats.n_arms, stats.horizon.dtype, stats.horizon.astype(int))

    def _objection(self, rewards: Support) -> str | None:
        return super()._objection(rewards) or self.policy.assumption.objection(rewards)

    def _limits(self, seen: Support) -> Support:
        own, inner = super()._limits(seen), self.policy.assumption.limits(seen)
        return Support(max(own.low, inner.low), min(own.high, inner.high), inner.whole)

    def _prepared(self, n_arms: int, cap: int, bandit: Bandit | None) -> Self:
        if self.policy.assumption.listed_order:
            raise InputError(f"{self.policy!r} is for arms that change: stop the policy within it")
        return super()._prepared(n_arms, cap, bandit)
