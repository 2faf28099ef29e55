"""Leaping for index policies: many pulls of the leading arm in one draw.

A leap of j + 1 pulls is taken only if the leader would still be strictly ahead after each of its
next j rewards, however bad they are. The policy would then have made just those pulls, so the law
is that of stepping. Each run keeps its own clock, and its noise is addressed by that clock.
"""

import dataclasses
import functools
import math
from typing import NamedTuple, NoReturn, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit._core.errors import InputError
from jaxbandit._core.types import AnyArray, Operand
from jaxbandit._engine.argmax import arm_numbers, best_arm, random_priorities
from jaxbandit._engine.compiling import compiled, on_host, unfused
from jaxbandit._engine.runner import Chunk, Workload
from jaxbandit._engine.step import Streams, streams_of
from jaxbandit._families import Sums
from jaxbandit._protocol.agents import choice_fault
from jaxbandit._protocol.tally import Totals
from jaxbandit._studies.regret.job import RegretJob, Underway, Window, nearest
from jaxbandit._studies.regret.study import Study
from jaxbandit.policies import IndexPolicy, Stats

LEAPS_PER_TIME = 8.0  # what it costs to stop at a recorded time
_ROUND = 32  # leaps between two looks at which runs have reached their stop
_CORE_SECONDS_PER_CELL = 5e-8  # of a leap
_GPU_SECONDS_PER_LEAP = 8e-5


class ArmStats(NamedTuple):
    """In place of `Stats`, some of the arms of a bandit of `n_arms`. The arrays broadcast."""

    counts: Array
    means: Array
    t: Array
    horizon: Array
    n_arms: int

    def index_by(self, policy: IndexPolicy) -> Array:
        return policy.index(cast(Stats, self))

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"A monotone index may read {', '.join(self._fields)}: not {name}")


def check_monotone(policy: IndexPolicy, study: Study) -> None:
    """On a grid, which finds a promise that is plainly false."""
    counts = np.geomspace(1, study.horizon, 16)
    means = np.quantile(study.bandit.means, np.linspace(0, 1, 8))
    t = np.maximum(counts, study.bandit.n_arms)
    values = _on_grid(policy, study, counts[:, None, None], means[:, None], t)
    values = np.where(counts[:, None, None] <= t, values, np.nan)
    slack = 1e-9 * np.nanmax(np.abs(values), where=np.isfinite(values), initial=0)
    faults = ("rises with an arm's count", "falls as an arm's mean rises", "falls as t rises")
    with np.errstate(invalid="ignore"):
        for axis, (sign, fault) in enumerate(zip((1, -1, -1), faults, strict=True)):
            if (sign * np.diff(values, axis=axis) > slack).any():
                raise InputError(f"The index of {policy!r} {fault}: take away its @monotone")


def expected_leaps(policy: IndexPolicy, study: Study) -> float:
    """Roughly. Close arms take turns in short bursts, and equal ones may never stop."""
    bandit, horizon, for_stops = study.bandit, study.horizon, LEAPS_PER_TIME * len(study.times)
    order = np.argsort(bandit.gaps)
    best, rivals = order[0], order[1:]
    if not len(rivals):
        return for_stops
    # A rival is pulled until its index, at its true mean, falls to the best mean.
    counts = np.geomspace(1, horizon, 128)[:, None]
    indices = _on_grid(policy, study, counts, bandit.means, float(horizon))
    pulls = np.where(indices[:, rivals] >= bandit.means[best], counts, 1).max(axis=0)
    # The leader's lead is then about the last fall of its nearest rival's index, gap/pulls. Leaps
    # last while the worst rewards do not use that up, so their number grows as log t.
    gap = bandit.gaps[rivals[0]]
    if gap == 0:
        return math.inf
    wear = max(
        bandit.traits.noise[best], bandit.means[best] if bandit.traits.support.bounded else 0
    )
    crossover = min(pulls[0] * wear / gap, horizon)
    return for_stops + (pulls.sum() + crossover * (1 + math.log(horizon / max(crossover, 1))))


def _on_grid(policy: IndexPolicy, study: Study, *grid: ArrayLike) -> np.ndarray:
    with on_host():
        return np.asarray(_indices(policy, *grid, float(study.horizon), study.bandit.n_arms))


def _broadcast_indices(
    policy: IndexPolicy, counts: Array, means: Array, t: Array, horizon: Array, n_arms: int
) -> Array:
    counts, means, _ = jnp.broadcast_arrays(counts, means, t)
    return jnp.broadcast_to(
        ArmStats(counts, means, t, horizon, n_arms).index_by(policy), counts.shape
    )


_indices = compiled(_broadcast_indices, static_argnames="n_arms")


class _Runs(NamedTuple):
    """`counts` and `sums` are (K, W), and the next four (W,). Float64 counts exactly to 9e15."""

    counts: Operand
    sums: Operand
    t: Operand
    boldness: Operand  # the share of its lead that a run dares to stake on a leap
    retries: Operand
    slots: Operand
    records: dict[str, AnyArray]
    streams: Streams


def _leap(policy: IndexPolicy, law: Sums, horizon: Array, runs: _Runs, stop: Array) -> _Runs:
    counts, sums, t, boldness, retries, _, _, streams = runs
    n_arms, numbers, clock = len(counts), arm_numbers(counts), t.astype(jnp.int64)
    means = sums / counts

    def index(counts: Array, means: Array, t: Array) -> Array:
        return ArmStats(counts, means, t, horizon, n_arms).index_by(policy)

    scores = unfused(jnp.where(t < n_arms, counts == 0, index(counts, means, t)))
    priorities = unfused(random_priorities(streams.ties, clock, numbers, n_arms))
    leader = best_arm(scores, priorities)
    leads = numbers == leader

    def best_rival(values: Array) -> Array:
        return jnp.where(leads, -jnp.inf, values).max(axis=0)

    def of_leader(values: Array) -> Array:
        if values.ndim == 2:
            return jnp.take_along_axis(values, leader[None], axis=0, mode="clip")[0]
        return values.at[leader].get(mode="clip", wrap_negative_indices=False)

    count, total, score = of_leader(counts), of_leader(sums), of_leader(scores)
    drift, slack = law.floor(of_leader)

    def guessed() -> Array:
        """Each pull costs the leader about `wear`/count of index, and noise slack √j/count."""
        stake = jnp.minimum(boldness * (score - best_rival(scores)) * count, 1e150)
        wear = jnp.abs(total / count - drift) + jnp.abs(score - total / count)
        j = (2 * stake / (slack + jnp.sqrt(slack**2 + 4 * wear * stake))) ** 2
        return jnp.where((t >= n_arms) & (j >= 1), jnp.minimum(jnp.floor(j), stop - t - 1), 0)

    # Check the guess. The floor on the mean is monotone along the leap, so it is least at one end.
    j = unfused(guessed())
    low = total - slack * jnp.sqrt(j)
    worst = index(count + j, jnp.minimum(low / count, (low + j * drift) / (count + j)), t)
    safe = worst > best_rival(unfused(index(counts, means, t + j)))
    size = jnp.where(t < stop, 1 + jnp.where(safe, j, 0), 0)

    # A run whose draw is rejected stays as it is, and so tries the same leap again.
    reward, stands = unfused(law.attempt(streams.game.at(clock, retries), of_leader, size))
    adapted = jnp.clip(boldness * jnp.where(safe, 1.01, 0.8), 1e-9, 8)
    return runs._replace(
        counts=counts + jnp.where(leads & stands, size, 0),
        sums=sums + jnp.where(leads & stands, reward, 0),
        t=t + jnp.where(stands, size, 0),
        boldness=jnp.where(stands & (j >= 1), adapted, boldness),
        retries=jnp.where(stands, 0, retries + 1),
    )


@functools.partial(compiled, hoists=False)
def _advance(
    policy: IndexPolicy, law: Sums, horizon: Array, runs: _Runs, window: Window, rounds: Array
) -> tuple[Array, _Runs, Totals]:
    def totals(runs: _Runs) -> Totals:
        return Totals(runs.counts, runs.sums.sum(axis=0))

    def one_round(state: tuple[Array, _Runs]) -> tuple[Array, _Runs]:
        number, runs = state
        slots = runs.slots
        stop = jnp.take(window.stops, slots, mode="clip").astype(jnp.float64)
        _, runs = lax.while_loop(
            lambda inner: (inner[0] < _ROUND) & (inner[1].t < stop).any(),
            lambda inner: (inner[0] + 1, _leap(policy, law, horizon, inner[1], stop)),
            (0, runs),
        )
        # A run's slot is written each round, and left behind once the run has reached its stop.
        places = slots, jnp.arange(len(slots))
        records = jax.tree.map(
            lambda rows, new: rows.at[places].set(new, mode="drop"),
            runs.records,
            window.row(totals(runs), slots),
        )
        slots += (runs.t == stop) & (slots < window.size)
        return number + 1, runs._replace(slots=slots, records=records)

    spent, runs = lax.while_loop(
        lambda state: (state[0] < rounds) & (state[1].slots < window.size).any(),
        one_round,
        (jnp.array(0), runs),
    )
    return spent, runs, totals(runs)


@dataclasses.dataclass(frozen=True)
class IndexLeapingJob(RegretJob):
    """A unit of effort is a round of leaps. A monotone index needs no shuffle: it sees no order."""

    policy: IndexPolicy

    method = "leap"
    _widest = 64  # a chunk lasts as long as its slowest run

    @property
    def workload(self) -> Workload:
        leaps = min(expected_leaps(self.policy, self.study), self.study.horizon)
        cells = leaps * (self.study.bandit.n_arms + 5)  # the draw costs as much as five arms
        return Workload(cells * _CORE_SECONDS_PER_CELL, leaps * _GPU_SECONDS_PER_LEAP)

    def start(self, chunk: Chunk) -> Underway:
        bandit, lanes = self.study.bandit, np.zeros(chunk.width)
        cells, zeros = np.zeros((bandit.n_arms, chunk.width)), lanes.astype(np.int32)
        records, means = self._blank_records(chunk.width), bandit.means[:, None]
        runs = _Runs(cells, cells, lanes, lanes + 0.9, zeros, zeros, records, streams_of(chunk))
        return Underway(means, self._window(means), runs)

    def _work(self, state: Underway, effort: int) -> tuple[Underway, int]:
        horizon, times = self.study.horizon, self.study.times
        inputs = self._traced_policy, self.study.sums(), float(horizon)
        spent, runs, totals = _advance(*inputs, state.runs, state.window, effort)
        # A NaN index names no arm, so a run's clock moves on while its counts stay.
        counts, t = nearest((runs.counts, runs.t))
        if (counts.sum(axis=0) != t).any():
            raise choice_fault(self.policy, len(counts), int(t.max()))
        filled = int(np.min(jax.device_get(runs.slots)))
        if filled == state.window.size:
            runs = runs._replace(slots=np.zeros(runs.slots.shape, np.int32))
        done = (state.recorded + filled) / len(times)
        return state._replace(runs=runs, filled=filled, done=done, totals=totals), int(spent)
