"""The gradient of regret in a policy's fields, by the score function, as a job for the runner.

Let π be the policy's probabilities at a step and Δ the gaps, so that c = π·Δ is the step's expected
regret. Let e be the sum of ∇log π(arm) over the earlier pulls. Then the gradient of the regret is
E Σ (∇c + (c − b)e), for any baseline b that does not depend on the run's own pulls. Here b is the
mean of c over the other runs of a team, which meet the same instance. Each ∇ holds the arms and
rewards fixed, and goes forward through the policy's state, so memory does not grow with time.
"""

import dataclasses
import functools
from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._core.parameters import with_fields
from jaxbandit._core.types import AnyArray, Operand, PolicyState, PyTree
from jaxbandit._core.users_code import holds_users_code
from jaxbandit._engine.batching import PerRun, across_runs, is_marked, loop_state, spread
from jaxbandit._engine.compiling import compiled, keyed_by, on_host, unfused
from jaxbandit._engine.drivers import STRETCH
from jaxbandit._engine.runner import Advance, Chunk, Job
from jaxbandit._engine.step import State, Streams, first_state, marked, noise_at, step, streams_of
from jaxbandit._protocol.agents import Player, as_traced, player_of
from jaxbandit._protocol.bandit import bandit_digest, instances_of
from jaxbandit._protocol.feedback import Feedback, Late, player_digest, policy_state, with_feedback
from jaxbandit._protocol.games import BanditGame, per_arm
from jaxbandit._protocol.policy import AnyPolicy
from jaxbandit.bandits import Bandit

TEAM = 16  # runs
_WIDTH = 128
_FLOAT64 = np.dtype("f8")


class _Run(NamedTuple):
    """`slopes` has the derivatives of the mind's floats. They and `score` have a row per field."""

    state: State
    slopes: list[Array]
    score: Array


class _Terms(NamedTuple):
    """A step's c, its gradient, e, and how far the arm's own gap was from c."""

    cost: Array
    slope: Array
    score: Array
    surprise: Array


class _Fixed(NamedTuple):
    game: BanditGame
    agent: Player | Late
    streams: Streams
    gaps: Operand


def _floats(tree: PyTree) -> list[Array]:
    return [leaf for leaf in jax.tree.leaves(tree, is_leaf=is_marked) if _is_float(leaf)]


def _is_float(leaf: PyTree) -> bool:
    return jnp.issubdtype((leaf.values if isinstance(leaf, PerRun) else leaf).dtype, jnp.floating)


def _player_of(agent: Player | Late) -> Player:
    return agent.player if isinstance(agent, Late) else agent


def _values_of(agent: Player | Late, names: tuple[str, ...]) -> Array:
    return jnp.array([getattr(_player_of(agent).policy, name) for name in names], float)


def _with_values(agent: Player | Late, names: tuple[str, ...], values: Array) -> Player | Late:
    policy = with_fields(_player_of(agent).policy, **dict(zip(names, values, strict=True)))
    player = dataclasses.replace(_player_of(agent), policy=policy)
    return dataclasses.replace(agent, player=player) if isinstance(agent, Late) else player


def _turn(names: tuple[str, ...], run: _Run, fixed: _Fixed, t: Array) -> tuple[_Run, _Terms]:
    """Only the mind can depend on the fields, once the arms and rewards are fixed."""
    game, world, (leaves, structure) = fixed.game, run.state.world, jax.tree.flatten(run.state.mind)
    luck, noise = noise_at(game, fixed.agent, fixed.streams, t)

    def played(values: Array, floats: list[Array]) -> PyTree:
        agent, given = _with_values(fixed.agent, names, values), iter(floats)
        mind = jax.tree.unflatten(structure, [next(given) if _is_float(x) else x for x in leaves])
        state, move = step(game, agent, State(world, mind), t, luck, noise)
        chances = _player_of(agent).probabilities(policy_state(mind), move.context)
        return (_floats(state.mind), chances), (state, move.action)

    primals, slopes, chance_slopes = (_values_of(fixed.agent, names), _floats(leaves)), [], []
    for i, direction in enumerate(jnp.eye(len(names))):
        tangents = direction, [each[i] for each in run.slopes]
        (_, chances), moved, (state, arm) = jax.jvp(played, primals, tangents, has_aux=True)
        slopes.append(moved[0])
        chance_slopes.append(moved[1])
    chances, changes = unfused((chances, jnp.stack(chance_slopes, axis=1)))
    means = game.means(world, t, luck)
    gaps = fixed.gaps if means is None else means.max() - means
    score = run.score + per_arm(changes, arm) / per_arm(chances, arm)
    cost = gaps @ chances
    surprise = jnp.where(arm == arm % len(gaps), per_arm(gaps, arm) - cost, jnp.nan)
    after = _Run(state, [jnp.stack(each) for each in zip(*slopes, strict=True)], score)
    return after, _Terms(cost, gaps @ changes, run.score, surprise)


@functools.partial(compiled, static_argnames="names")
def _start(names: tuple[str, ...], fixed: _Fixed) -> _Run:
    def first(fixed: _Fixed) -> _Run:
        def floats(values: Array) -> list[Array]:
            agent = _with_values(fixed.agent, names, values)
            return _floats(first_state(fixed.game, agent, fixed.streams).mind)

        slopes = [
            jnp.moveaxis(x, -1, 0) for x in jax.jacfwd(floats)(_values_of(fixed.agent, names))
        ]
        return _Run(
            first_state(fixed.game, fixed.agent, fixed.streams), slopes, jnp.zeros(len(names))
        )

    run, t = across_runs(first, fixed), jnp.zeros((), int)

    def turn(pair: tuple[_Run, _Terms], fixed: _Fixed, t: Array) -> tuple[_Run, _Terms]:
        return _turn(names, pair[0], fixed, t)

    terms = _Terms(jnp.zeros(()), run.score, run.score, jnp.zeros(()))
    return loop_state(turn, lambda pair: pair[1], (run, terms), fixed, t)


@functools.partial(compiled, static_argnames="names")
def _advance(
    names: tuple[str, ...],
    fixed: _Fixed,
    pair: tuple[_Run, _Terms],
    sums: dict[str, Operand],
    first: Array,
    end: Array,
) -> tuple[tuple[_Run, _Terms], dict[str, Array]]:
    width = len(sums["regret"])

    def body(t: Array, place: PyTree) -> PyTree:
        (run, _), sums = place
        pair = across_runs(functools.partial(_turn, names), run, fixed, t, like=place[0])
        cost, slope, score, surprise = spread(pair[1], width)
        team = jnp.tile(cost.reshape(TEAM, -1).sum(axis=0), TEAM)
        terms = {
            "regret": cost,
            "gradient": slope + (cost - (team - cost) / (TEAM - 1)) * score,
            "surprise": surprise,
            "squared_surprise": surprise**2,
        }
        return pair, jax.tree.map(jnp.add, sums, terms)

    return lax.fori_loop(first, end, body, (pair, sums))


class _State(NamedTuple):
    fixed: _Fixed
    pair: tuple[_Run, _Terms]
    sums: dict[str, Operand]
    t: int = 0


@dataclasses.dataclass(frozen=True)
class GradientJob(Job):
    """Each field is the mean over a team, so a "run" of this job is `TEAM` runs of the policy."""

    bandit: Bandit
    policy: AnyPolicy
    names: tuple[str, ...]
    horizon: int
    feedback: Feedback | None

    @property
    def width(self) -> int:
        return _WIDTH // TEAM

    @property
    def bytes_per_run(self) -> int:
        with on_host(), keyed_by(self.code_digest):
            size = self._player.size
        room = self.feedback.room(self.horizon) if self.feedback else 0
        waiting = room * (4 + int(np.prod(self.bandit.traits.context or 0)))
        return 24 * TEAM * (1 + len(self.names)) * (size + waiting)

    @property
    def averaged(self) -> tuple[str, ...]:
        return "regret", "gradient", "surprise", "squared_surprise"

    def trace_code(self) -> str:
        def chances(player: Player, state: PolicyState) -> Array:
            return player.probabilities(state, player.blank_context)

        with on_host():
            is_own = holds_users_code(self.policy)
            own = player_digest(self._player, self.feedback, chances) if is_own else ""
        return own + bandit_digest(self.bandit)

    def start(self, chunk: Chunk) -> _State:
        game, means, _, _ = instances_of(self.bandit, chunk, _FLOAT64)
        gaps = means.max(axis=0) - means
        game, gaps = jax.tree.map(
            _for_each_member,
            (game, PerRun(gaps) if gaps.shape[1] > 1 else gaps[:, 0]),
            is_leaf=is_marked,
        )
        streams = streams_of(Chunk(chunk.seed, chunk.first * TEAM, chunk.width * TEAM))
        agent = with_feedback(self._player, self.feedback)
        fixed, zeros = _Fixed(game, agent, marked(streams), gaps), np.zeros(chunk.width * TEAM)
        sums = dict.fromkeys(self.averaged, zeros) | {
            "gradient": np.tile(zeros, (len(self.names), 1))
        }
        return _State(fixed, _start(self.names, fixed), sums)

    def advance(self, state: _State, effort: int) -> Advance:
        end = min(state.t + effort * STRETCH, self.horizon)
        pair, sums = _advance(self.names, *state, end)
        after = _State(state.fixed, pair, jax.device_get(sums), end)
        return Advance(after, end / self.horizon, -(-(end - state.t) // STRETCH))

    def finish(self, state: _State) -> Mapping[str, AnyArray]:
        return {
            name: values.reshape(*values.shape[:-1], TEAM, -1).mean(axis=-2)
            for name, values in state.sums.items()
        }

    @property
    def _player(self) -> Player:
        policy, bandit = as_traced(self.policy), self.bandit
        return player_of(policy, bandit.n_arms, _FLOAT64, self.horizon, bandit.traits.context)


def _for_each_member(leaf: PyTree) -> PyTree:
    return PerRun(np.tile(leaf.values, TEAM)) if isinstance(leaf, PerRun) else leaf
