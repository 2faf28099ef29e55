"""The gradient of regret in a policy's fields, by the score function, as a job for the runner.

Let π be the policy's probabilities at a step and Δ the gaps, so that c = π·Δ is the step's expected
regret. Let e be the sum of ∇log π(arm) over the earlier pulls. Then the gradient of the regret is
E Σ (∇c + (c − b)e), for any baseline b that does not depend on the run's own pulls. Here b is the
mean of c over the other runs of a team, which meet the same instance. Each ∇ holds the arms and
rewards fixed, and goes forward through the policy's state, so memory does not grow with time.
"""

import copy
import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit import step
from jaxbandit._errors import InputError
from jaxbandit._types import AnyArray, Operand, PolicyState, PyTree
from jaxbandit.bandits import Bandit
from jaxbandit.bandits._internal import per_arm
from jaxbandit.batching import PerRun, across_runs, is_marked, loop_state, spread
from jaxbandit.montecarlo import Advance, Chunk, Job, apart, compiled, on_host, under
from jaxbandit.policies._internal import AnyPolicy, seeing
from jaxbandit.step import Carry, Feedback, Game, Rules, Streams

TEAM = 16  # runs
_WIDTH = 128


class _Run(NamedTuple):
    """`slopes` has the derivatives of the carry's floats. They and `score` have a row per field."""

    carry: Carry
    slopes: list[Array]
    score: Array


class _Terms(NamedTuple):
    """A step's c, its gradient, e, and how far the arm's own gap was from c."""

    cost: Array
    slope: Array
    score: Array
    surprise: Array


class _Fixed(NamedTuple):
    rules: Rules
    streams: Streams
    gaps: Operand


def _floats(tree: PyTree) -> list[Array]:
    return [leaf for leaf in jax.tree.leaves(tree, is_leaf=is_marked) if _is_float(leaf)]


def _is_float(leaf: PyTree) -> bool:
    return jnp.issubdtype((leaf.values if isinstance(leaf, PerRun) else leaf).dtype, jnp.floating)


def _with_values(policy: AnyPolicy, names: tuple[str, ...], values: Array) -> AnyPolicy:
    changed = copy.copy(policy)
    vars(changed).update(zip(names, values, strict=True))
    return changed


def _learning(carry: Carry) -> tuple[PolicyState, PyTree]:
    """What can depend on the fields, once the arms and rewards are fixed."""
    return carry.state, carry.mail


def _turn(
    game: Game, names: tuple[str, ...], run: _Run, fixed: _Fixed, t: Array
) -> tuple[_Run, _Terms]:
    rules, (leaves, structure) = fixed.rules, jax.tree.flatten(_learning(run.carry))
    noise = step.noise_at(rules.world, rules.feedback, fixed.streams, t, game.n_arms)

    def played(values: Array, floats: list[Array]) -> PyTree:
        policy, given = _with_values(rules.policy, names, values), iter(floats)
        state, mail = jax.tree.unflatten(
            structure, [next(given) if _is_float(x) else x for x in leaves]
        )
        before = run.carry._replace(state=state, mail=mail)
        carry, pull = step.step(game, rules._replace(policy=policy), before, t, noise)
        view: Any = seeing(policy, pull.context)
        return (_floats(_learning(carry)), jnp.asarray(view.probabilities(state))), (carry, pull)

    values = jnp.array([getattr(rules.policy, name) for name in names], float)
    primals, slopes, chance_slopes = (values, _floats(leaves)), [], []
    for i, direction in enumerate(jnp.eye(len(names))):
        tangents = direction, [each[i] for each in run.slopes]
        (_, chances), moved, (carry, pull) = jax.jvp(played, primals, tangents, has_aux=True)
        slopes.append(moved[0])
        chance_slopes.append(moved[1])
    if chances.shape != (game.n_arms,):
        raise InputError(f"probabilities must return one for each arm, got shape {chances.shape}")
    chances, changes = apart((chances, jnp.stack(chance_slopes, axis=1)))
    gaps = fixed.gaps if pull.means is None else pull.means.max() - pull.means
    score = run.score + per_arm(changes, pull.arm) / per_arm(chances, pull.arm)
    cost = gaps @ chances
    surprise = jnp.where(
        pull.arm == pull.arm % game.n_arms, per_arm(gaps, pull.arm) - cost, jnp.nan
    )
    after = _Run(carry, [jnp.stack(each) for each in zip(*slopes, strict=True)], score)
    return after, _Terms(cost, gaps @ changes, run.score, surprise)


@functools.partial(compiled, static_argnames=("game", "names"))
def _start(game: Game, names: tuple[str, ...], fixed: _Fixed, streams: Streams) -> _Run:
    carry, t = step.first_runs(game, fixed.rules, streams, own_tally=True), jnp.zeros((), int)

    def first(rules: Rules, streams: Streams) -> list[Array]:
        def floats(values: Array) -> list[Array]:
            policy = _with_values(rules.policy, names, values)
            return _floats(_learning(step.first_run(game, rules._replace(policy=policy), streams)))

        values = jnp.array([getattr(rules.policy, name) for name in names], float)
        return [jnp.moveaxis(each, -1, 0) for each in jax.jacfwd(floats)(values)]

    run = _Run(carry, across_runs(first, fixed.rules, fixed.streams), jnp.zeros(len(names)))

    def turn(pair: tuple[_Run, _Terms], fixed: _Fixed, t: Array) -> tuple[_Run, _Terms]:
        return _turn(game, names, pair[0], fixed, t)

    terms = _Terms(jnp.zeros(()), run.score, run.score, jnp.zeros(()))
    return loop_state(turn, lambda pair: pair[1], (run, terms), fixed, t)


@functools.partial(compiled, static_argnames=("game", "names"))
def _advance(
    game: Game,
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
        pair = across_runs(functools.partial(_turn, game, names), run, fixed, t, like=place[0])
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
        with on_host(), under(self.edition):
            policy = self._game.blank_view(step.as_traced(self.policy))
            size = step.state_size(policy, self.bandit.n_arms, self.horizon, self._game.dtype)
        waiting = self._game.room * (4 + int(np.prod(self._game.context or 0)))
        return 24 * TEAM * (1 + len(self.names)) * (size + waiting)

    @property
    def averaged(self) -> tuple[str, ...]:
        return "regret", "gradient", "surprise", "squared_surprise"

    def current_edition(self) -> str:
        with on_host():
            policy = step.as_traced(self.policy)
            own = step.policy_edition(self._game, policy, self.horizon, with_probabilities=True)
        return own + self.bandit._current_edition()

    def start(self, chunk: Chunk) -> _State:
        world, means = self.bandit._instances(chunk, self._game.dtype)
        gaps = means.max(axis=0) - means
        world, gaps = jax.tree.map(
            _for_each_member,
            (world, PerRun(gaps) if gaps.shape[1] > 1 else gaps[:, 0]),
            is_leaf=is_marked,
        )
        streams = step.streams_of(Chunk(chunk.seed, chunk.first * TEAM, chunk.width * TEAM))
        rules = Rules(world, step.as_traced(self.policy), self.horizon, self.feedback)
        fixed, zeros = _Fixed(rules, step.marked(streams), gaps), np.zeros(chunk.width * TEAM)
        sums = dict.fromkeys(self.averaged, zeros) | {
            "gradient": np.tile(zeros, (len(self.names), 1))
        }
        return _State(fixed, _start(self._game, self.names, fixed, streams), sums)

    def advance(self, state: _State, effort: int) -> Advance:
        end = min(state.t + effort * step.STRETCH, self.horizon)
        pair, sums = _advance(self._game, self.names, *state, end)
        after = _State(state.fixed, pair, jax.device_get(sums), end)
        return Advance(after, end / self.horizon, -(-(end - state.t) // step.STRETCH))

    def finish(self, state: _State) -> Mapping[str, AnyArray]:
        return {
            name: values.reshape(*values.shape[:-1], TEAM, -1).mean(axis=-2)
            for name, values in state.sums.items()
        }

    @property
    def _game(self) -> Game:
        room = self.feedback.room(self.horizon) if self.feedback else 0
        return Game(self.bandit.n_arms, np.dtype("f8"), room, context=self.bandit._context_shape)


def _for_each_member(leaf: PyTree) -> PyTree:
    return PerRun(np.tile(leaf.values, TEAM)) if isinstance(leaf, PerRun) else leaf
