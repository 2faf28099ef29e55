"""Replay: learning policies on a uniform log, as a job for the runner."""

import copy
import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jax import Array, lax

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, warn
from jaxbandit._core.parameters import static
from jaxbandit._core.types import AnyArray, Operand, PolicyState, PyTree
from jaxbandit._core.users_code import digest_of_arrays
from jaxbandit._engine import runner
from jaxbandit._engine.batching import PerRun, across_runs, alone, loop_state, spread
from jaxbandit._engine.compiling import compiled, keyed_by, on_host
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import Advance, Chunk, Job, Plan
from jaxbandit._engine.step import (
    Agent,
    Game,
    Match,
    Meter,
    Noise,
    State,
    Streams,
    marked,
    streams_of,
)
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.agents import Player, as_traced, choice_fault, player_of
from jaxbandit._protocol.feedback import player_digest
from jaxbandit._protocol.policy import AnyPolicy, ContextualPolicy
from jaxbandit._results import provenance, scale_fields
from jaxbandit._studies.logs.estimates import design_effect
from jaxbandit._studies.logs.result import ReplayResult
from jaxbandit._studies.logs.rows import Rows
from jaxbandit.bandits import Empirical

ORDERS = 128
_ROWS_PER_EFFORT = 64
_MOST_ROWS = 2**31  # so that a row's number times a stride fits in 64 bits
_FLOAT64 = np.dtype("f8")


class _Kept(NamedTuple):
    pulls: Array
    reward: Array
    squares: Array  # of the rewards' distances from the first row's, which keeps their digits
    rows_read: Array
    is_faulty: Array


class _Row(NamedTuple):
    is_kept: Array
    arm: Array
    reward: Array


class _Tape(Game):
    """A log, as a game that keeps a row if its arm is chosen, until it has kept `limit` of them.

    A run's row number i is the log's row `first` + i × `stride`, modulo their number.
    """

    arms: Operand
    rewards: Operand
    features: Operand | None
    n_arms: int = static()
    limit: Operand
    first: Operand = 0
    stride: Operand = 1

    def init(self, stream: Stream) -> _Kept:
        zero = jnp.zeros(())
        return _Kept(jnp.zeros(self.n_arms, int), zero, zero, zero.astype(int), jnp.array(False))

    def noise(self, stream: Stream, steps: Array) -> Array:
        return (self.first + steps * self.stride) % len(self.arms)

    def context(self, world: _Kept, t: Array, row: Array) -> Array | None:
        return None if self.features is None else self.features[row]

    def play(self, world: _Kept, arm: Array, t: Array, row: Array) -> tuple[_Kept, _Row]:
        logged, reward, goes_on = self.arms[row], self.rewards[row], world.pulls.sum() < self.limit
        is_kept = goes_on & (arm == logged)
        world = _Kept(
            world.pulls.at[logged].add(is_kept.astype(int)),
            world.reward + jnp.where(is_kept, reward, 0),
            world.squares + jnp.where(is_kept, (reward - self.rewards[0]) ** 2, 0),
            world.rows_read + goes_on,
            world.is_faulty | (goes_on & ((arm < 0) | (arm >= self.n_arms))),
        )
        return world, _Row(is_kept, logged, reward)


class _Replaying(Agent):
    """A player that learns only from the rows that are kept."""

    player: Player

    def init(self, stream: Stream) -> PolicyState:
        return self.player.init(stream)

    def act(
        self, mind: PolicyState, context: PyTree, t: Array, noise: Noise
    ) -> tuple[PolicyState, Array]:
        return self.player.act(mind, context, t, noise)

    def learn(
        self, mind: PolicyState, context: PyTree, arm: Array, row: _Row, t: Array, noise: Noise
    ) -> PolicyState:
        def learnt(mind: PolicyState) -> PolicyState:
            return self.player.learn(mind, context, row.arm, row.reward, t)

        return lax.cond(row.is_kept, learnt, lambda mind: mind, mind)


class _ByWorld(Meter):
    def read(self, state: State) -> _Kept:
        return state.world


@functools.partial(compiled, static_argnames="width")
def _start(match: Match, streams: Streams, width: int) -> State:
    def turn(state: State, match: Match, streams: Streams, t: Array) -> State:
        return match.after(streams, state, t)

    match, streams = alone((match, streams), width)
    first = across_runs(Match.init, match, streams)
    return loop_state(turn, match.outcome, first, match, streams, jnp.zeros((), int))


@functools.partial(compiled, static_argnames="width")
def _advance(
    match: Match, streams: Streams, state: State, first: Array, end: Array, width: int
) -> tuple[State, _Kept]:
    match, streams = alone((match, streams), width)

    def body(i: Array, state: State) -> State:
        return across_runs(Match.after, match, streams, state, i, like=state)

    state = lax.fori_loop(first, end, body, state)
    return state, spread(state.world, width)


class _Runs(NamedTuple):
    match: Match
    streams: Streams
    state: State
    width: int
    read: int = 0
    totals: PyTree = None


@dataclasses.dataclass(frozen=True)
class _ReplayJob(Job):
    player: Player
    tape: _Tape
    shuffle: bool = False

    @functools.cached_property
    def _size(self) -> int:
        with on_host(), keyed_by(self.code_digest):
            return self.player.size

    @property
    def width(self) -> int:
        return 1 if self.player.plays_alone(self._size) else 64

    @property
    def bytes_per_run(self) -> int:
        return 40 * self._size

    @property
    def averaged(self) -> tuple[str, ...]:
        return ("pulls",)

    @property
    def kept(self) -> Mapping[str, int | None]:
        return dict.fromkeys(("total_reward", "reward_variance", "kept", "rows_read"))

    def shuffled(self, seed: int) -> "_ReplayJob":
        """A run's stride alone would keep some of the pattern of a sorted log."""
        order = np.random.default_rng(seed).permutation(len(self.tape.arms))
        tape = jax.tree.map(lambda column: column[order] if np.ndim(column) else column, self.tape)
        return dataclasses.replace(self, tape=tape, shuffle=True)

    def trace_code(self) -> str:
        with on_host():
            return player_digest(self.player, None)

    def start(self, chunk: Chunk) -> _Runs:
        streams, tape, player = streams_of(chunk), jax.device_put(self.tape), self.player
        if self.shuffle:
            first, stride = _orders(streams.game, len(tape.arms))
            tape = dataclasses.replace(tape, first=PerRun(first), stride=PerRun(stride))
        agent = _Replaying(player.n_arms, player.dtype, player.horizon, player)
        fixed = Match(tape, agent, _ByWorld()), marked(streams)
        return _Runs(*fixed, _start(*fixed, chunk.width), chunk.width)

    def advance(self, runs: _Runs, effort: int) -> Advance:
        rows = len(self.tape.arms)
        end = min(runs.read + effort * _ROWS_PER_EFFORT, rows)
        state, totals = _advance(runs.match, runs.streams, runs.state, runs.read, end, runs.width)
        totals = jax.device_get(totals)
        if totals.is_faulty.any():
            raise choice_fault(self.player.policy, self.player.n_arms, end)
        done = 1.0 if (totals.rows_read < end).all() else end / rows
        spent = -(-(end - runs.read) // _ROWS_PER_EFFORT)
        return Advance(runs._replace(state=state, read=end, totals=totals), done, spent)

    def finish(self, runs: _Runs) -> Mapping[str, AnyArray]:
        pulls, reward, squares, rows_read, _ = runs.totals
        kept = pulls.sum(axis=0)
        size = np.maximum(kept, 1)
        variance = np.maximum(squares / size - (reward / size - self.tape.rewards[0]) ** 2, 0)
        fields = {"total_reward": reward, "kept": kept, "rows_read": rows_read}
        return fields | {"pulls": pulls.astype(float), "reward_variance": variance}


def _orders(stream: Stream, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """A stride that has no factor in common with the number of rows visits each of them once."""
    first, stride = (np.asarray(word, np.int64) % rows for word in stream)
    while (shares := np.gcd(stride, rows) != 1).any():
        stride = stride + shares
    return first, stride


def replayed(
    rows: Rows,
    features: Floats | None,
    policies: Mapping[str, AnyPolicy],
    plan: Plan,
    horizon: int | None,
    shuffle: bool,
) -> ReplayResult:
    size, n_arms = (
        checks.integer("The log's rows", len(rows.places), most=_MOST_ROWS),
        len(rows.arms),
    )
    limit = size if horizon is None else checks.horizon(horizon)
    told = math.ceil(size / n_arms) if horizon is None else limit
    require_memory(64 * len(policies) * plan.runs, "The result", "lower runs")
    bandit, jobs = _Logged(rows, features), []
    arms, rewards = rows.places.astype(np.int32), rows.rewards
    given, policies = policies, {name: each.scaled_to(bandit) for name, each in policies.items()}
    for policy in policies.values():
        policy.check_study(bandit, told)
        shown = features if isinstance(policy, ContextualPolicy) else None
        ready = as_traced(policy.for_study(bandit, told))
        player = player_of(ready, n_arms, _FLOAT64, told, bandit.traits.context)
        player = dataclasses.replace(player, counts_steps=False)
        jobs.append(_ReplayJob(player, _Tape(arms, rewards, shown, n_arms, limit)))
    outcomes = runner.run([job.shuffled(plan.seed) for job in jobs] if shuffle else jobs, plan)

    fields = {name: np.stack([each.kept[name] for each in outcomes]) for name in jobs[0].kept}
    if not fields["kept"].all():
        raise InputError(f"A run kept none of the {size:,} rows, so the log is too short to replay")
    if horizon is not None and (fewest := fields["kept"].min()) < limit:
        warn(f"The log ran out before the horizon of {limit:,}: a run kept only {fewest:,} rows")
    inflation, units = design_effect(rows, rewards - bandit.means[arms])
    data = xr.Dataset(
        {name: (("policy", "run"), values) for name, values in fields.items()},
        {"policy": list(policies), "run": np.arange(plan.runs), "arm": rows.arms},
    ).assign(
        mean_reward=(("policy", "run"), fields["total_reward"] / fields["kept"]),
        pulls=(("policy", "arm"), np.stack([each.moments["pulls"].mean for each in outcomes])),
        device=("policy", [each.backend for each in outcomes]),
        arm_mean=("arm", bandit.means),
        design_effect=("policy", np.full(len(jobs), inflation)),
        effective_groups=("policy", np.full(len(jobs), units)),
        **scale_fields("policy", given, policies),
    )
    if not shuffle:
        data["shuffled_reward"] = ("policy", "order"), _in_other_orders(jobs, plan)
        data.coords["order"] = np.arange(ORDERS)
    parameters = {"policies": policies, "rows": size, "horizon": horizon, "shuffle": shuffle}
    parameters["reward_range"] = rows.reward_range
    digests = {"the log": digest_of_arrays(rows.places, rows.rewards)}
    digests |= {} if features is None else {"the log's context": digest_of_arrays(features)}
    data.attrs = provenance(ReplayResult._study, plan, outcomes, "replay", parameters, digests)
    return ReplayResult(data)


def _in_other_orders(jobs: list[_ReplayJob], plan: Plan) -> Floats:
    """Shape (policies, orders): the mean rewards of runs that each shuffle the rows."""
    fewer = copy.copy(plan)
    fewer.runs = ORDERS
    outcomes = runner.run([job.shuffled(plan.seed) for job in jobs], fewer)
    return np.stack([x.kept["total_reward"] / np.maximum(x.kept["kept"], 1) for x in outcomes])


class _Logged(Empirical):
    """The log's arms, against which the policies' assumptions are checked."""

    def __init__(self, rows: Rows, features: Floats | None) -> None:
        super().__init__(
            {arm: rows.rewards[at] for arm, at in zip(rows.arms, rows.of_each_arm, strict=True)}
        )
        self._traits = self._traits._replace(
            context=None if features is None else features.shape[1:]
        )
