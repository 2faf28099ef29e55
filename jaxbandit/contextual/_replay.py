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

from jaxbandit import _checks, montecarlo, step
from jaxbandit._checks import Floats
from jaxbandit._digests import digest_of_arrays
from jaxbandit._errors import InputError, warn
from jaxbandit._types import AnyArray, Operand, PolicyState, PyTree
from jaxbandit.bandits import Bandit, Empirical
from jaxbandit.batching import PerRun, across_runs, alone, loop_state, spread
from jaxbandit.contextual._replay_result import ReplayResult
from jaxbandit.contextual._rows import Rows
from jaxbandit.montecarlo import Advance, Chunk, Job, Stream, compiled, on_host, under
from jaxbandit.policies._internal import AnyPolicy, ContextualPolicy, quick_priorities, seeing
from jaxbandit.results import provenance, scale_fields
from jaxbandit.step import Game, Noise, Streams, player

_ORDERS = 128
_ROWS_PER_EFFORT = 64
_MOST_ROWS = 2**31  # so that a row's number times a stride fits in 64 bits
_FLOAT64 = np.dtype("f8")


class _Tape(NamedTuple):
    """The log. A run's row number i is its row `first` + i × `stride`, modulo their number."""

    arms: Operand
    rewards: Operand
    features: Operand | None
    first: Operand = 0
    stride: Operand = 1


class _Run(NamedTuple):
    state: PolicyState
    pulls: Array
    reward: Array
    squares: Array  # of the rewards' distances from the first row's, which keeps their digits
    rows_read: Array
    is_faulty: Array


class _Fixed(NamedTuple):
    policy: AnyPolicy
    tape: _Tape
    streams: Streams
    limit: Operand  # of the rows kept


def _turn(game: Game, run: _Run, fixed: _Fixed, i: Array) -> _Run:
    """The policy's part in the one step, whose effects count only if it picks the logged arm."""
    tape, streams, kept = fixed.tape, fixed.streams, run.pulls.sum()
    row = (tape.first + i * tape.stride) % len(tape.arms)
    policy = seeing(fixed.policy, None if tape.features is None else tape.features[row])
    noise = Noise(None, streams.policy.at(i), quick_priorities(streams.ties, i, game.n_arms))
    arm = montecarlo.apart(player.choose(policy, run.state, None, noise, game.n_arms))
    logged, reward, goes_on = tape.arms[row], tape.rewards[row], kept < fixed.limit

    def keep(run: _Run) -> _Run:
        state = player.learn(policy, run.state, kept, logged, reward)
        pulls, squares = run.pulls.at[logged].add(1), run.squares + (reward - tape.rewards[0]) ** 2
        return run._replace(state=state, pulls=pulls, reward=run.reward + reward, squares=squares)

    run = lax.cond(goes_on & (arm == logged), keep, lambda run: run, run)
    is_faulty = run.is_faulty | (goes_on & ((arm < 0) | (arm >= game.n_arms)))
    return run._replace(rows_read=run.rows_read + goes_on, is_faulty=is_faulty)


@functools.partial(compiled, static_argnames=("game", "width"))
def _start(game: Game, fixed: _Fixed, horizon: Array, width: int) -> _Run:
    fixed = alone(fixed, width)
    blank = player.first_state(
        game.blank_view(fixed.policy), game.n_arms, horizon, game.dtype, False
    )
    state = across_runs(step.seeded, fixed.policy, blank, fixed.streams)
    zero = jnp.zeros((), int)
    run = _Run(
        state, jnp.zeros(game.n_arms, int), jnp.zeros(()), jnp.zeros(()), zero, jnp.array(False)
    )
    return loop_state(functools.partial(_turn, game), lambda run: run[1:], run, fixed, zero)


@functools.partial(compiled, static_argnames=("game", "width"))
def _advance(
    game: Game, fixed: _Fixed, run: _Run, first: Array, end: Array, width: int
) -> tuple[_Run, _Run]:
    """Also gives the runs' totals, as plain arrays."""
    fixed = alone(fixed, width)

    def body(i: Array, run: _Run) -> _Run:
        return across_runs(functools.partial(_turn, game), run, fixed, i, like=run)

    run = lax.fori_loop(first, end, body, run)
    return run, spread(run._replace(state=None), width)


class _State(NamedTuple):
    fixed: _Fixed
    run: _Run
    width: int
    read: int = 0
    totals: PyTree = None


@dataclasses.dataclass(frozen=True)
class _ReplayJob(Job):
    policy: AnyPolicy
    game: Game
    tape: _Tape
    horizon: int
    limit: int
    shuffle: bool

    @functools.cached_property
    def _size(self) -> int:
        with on_host(), under(self.edition):
            policy = self.game.blank_view(step.as_traced(self.policy))
            return step.state_size(policy, self.game.n_arms, self.horizon, self.game.dtype)

    @property
    def width(self) -> int:
        return 1 if step.plays_alone(self.policy, self._size) else 64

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
        columns = (None if column is None else column[order] for column in self.tape[:3])
        return dataclasses.replace(self, tape=_Tape(*columns), shuffle=True)

    def current_edition(self) -> str:
        with on_host():
            return step.policy_edition(self.game, step.as_traced(self.policy), self.horizon)

    def start(self, chunk: Chunk) -> _State:
        streams, tape = step.streams_of(chunk), jax.device_put(self.tape)
        if self.shuffle:
            first, stride = _orders(streams.rewards, len(tape.arms))
            tape = tape._replace(first=PerRun(first), stride=PerRun(stride))
        fixed = _Fixed(step.as_traced(self.policy), tape, step.marked(streams), self.limit)
        return _State(fixed, _start(self.game, fixed, self.horizon, chunk.width), chunk.width)

    def advance(self, state: _State, effort: int) -> Advance:
        rows = len(self.tape.arms)
        end = min(state.read + effort * _ROWS_PER_EFFORT, rows)
        run, totals = _advance(self.game, state.fixed, state.run, state.read, end, state.width)
        totals = jax.device_get(totals)
        if totals.is_faulty.any():
            raise step.choice_fault(self.policy, self.game.n_arms, end)
        done = 1.0 if (totals.rows_read < end).all() else end / rows
        spent = -(-(end - state.read) // _ROWS_PER_EFFORT)
        return Advance(state._replace(run=run, read=end, totals=totals), done, spent)

    def finish(self, state: _State) -> Mapping[str, AnyArray]:
        _, pulls, reward, squares, rows_read, _ = state.totals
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
    plan: montecarlo.Plan,
    horizon: int | None,
    shuffle: bool,
) -> ReplayResult:
    size, n_arms = (
        _checks.integer("The log's rows", len(rows.places), most=_MOST_ROWS),
        len(rows.arms),
    )
    limit = size if horizon is None else _checks.horizon(horizon)
    told = math.ceil(size / n_arms) if horizon is None else limit
    montecarlo.require_memory(64 * len(policies) * plan.runs, "The result", "lower runs")
    bandit, jobs = _as_bandit(rows, features), []
    arms, rewards = rows.places.astype(np.int32), rows.rewards
    given, policies = policies, {name: each._scaled_to(bandit) for name, each in policies.items()}
    for policy in policies.values():
        policy.check_study(bandit, told)
        shown = features if isinstance(policy, ContextualPolicy) else None
        game = Game(n_arms, _FLOAT64, context=None if shown is None else shown.shape[1:])
        tape = _Tape(arms, rewards, shown)
        jobs.append(_ReplayJob(policy._facing(bandit, told), game, tape, told, limit, False))
    outcomes = montecarlo.run([job.shuffled(plan.seed) for job in jobs] if shuffle else jobs, plan)

    fields = {name: np.stack([each.kept[name] for each in outcomes]) for name in jobs[0].kept}
    if not fields["kept"].all():
        raise InputError(f"A run kept none of the {size:,} rows, so the log is too short to replay")
    if horizon is not None and (fewest := fields["kept"].min()) < limit:
        warn(f"The log ran out before the horizon of {limit:,}: a run kept only {fewest:,} rows")
    data = xr.Dataset(
        {name: (("policy", "run"), values) for name, values in fields.items()},
        {"policy": list(policies), "run": np.arange(plan.runs), "arm": rows.arms},
    ).assign(
        mean_reward=(("policy", "run"), fields["total_reward"] / fields["kept"]),
        pulls=(("policy", "arm"), np.stack([each.moments["pulls"].mean for each in outcomes])),
        arm_mean=("arm", bandit.means),
        **scale_fields("policy", given, policies),
    )
    if not shuffle:
        data["shuffled_reward"] = ("policy", "order"), _in_other_orders(jobs, plan)
        data.coords["order"] = np.arange(_ORDERS)
    parameters = {"policies": policies, "rows": size, "horizon": horizon, "shuffle": shuffle}
    parameters["reward_range"] = rows.reward_range
    digests = {"the log": digest_of_arrays(rows.places, rows.rewards)}
    digests |= {} if features is None else {"the log's context": digest_of_arrays(features)}
    data.attrs = provenance(ReplayResult._study, plan, outcomes, "replay", parameters, digests)
    return ReplayResult(data)


def _in_other_orders(jobs: list[_ReplayJob], plan: montecarlo.Plan) -> Floats:
    """Shape (policies, orders): the mean rewards of runs that each shuffle the rows."""
    fewer = copy.copy(plan)
    fewer.runs = _ORDERS
    outcomes = montecarlo.run([job.shuffled(plan.seed) for job in jobs], fewer)
    return np.stack([x.kept["total_reward"] / np.maximum(x.kept["kept"], 1) for x in outcomes])


def _as_bandit(rows: Rows, features: Floats | None) -> Bandit:
    """Against which the policies' assumptions are checked."""
    bandit = Empirical(
        {arm: rows.rewards[at] for arm, at in zip(rows.arms, rows.of_each_arm, strict=True)}
    )
    bandit._context_shape = None if features is None else features.shape[1:]
    return bandit
