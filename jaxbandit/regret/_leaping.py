"""Leaping for index policies: many pulls of the leading arm in one draw.

A leap of j + 1 pulls is taken only if the leader would still be strictly ahead after each of its
next j rewards, however bad they are. The policy would then have made just those pulls, so the law
is that of stepping. Each run keeps its own clock, and its noise is addressed by that clock.
"""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._types import AnyArray, Operand
from jaxbandit.montecarlo import Chunk, Workload, apart, compiled
from jaxbandit.policies import IndexPolicy
from jaxbandit.policies._internal import arm_numbers, best_arm, random_priorities
from jaxbandit.regret._job import RegretJob, State, nearest
from jaxbandit.regret._monotone import Arms, expected_leaps
from jaxbandit.regret._sums import Sums, sums_of
from jaxbandit.regret._window import Window
from jaxbandit.step import Streams, Totals, choice_fault, streams_of

_ROUND = 32  # leaps between two looks at which runs have reached their stop
_CORE_SECONDS_PER_CELL = 5e-8  # of a leap
_GPU_SECONDS_PER_LEAP = 8e-5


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
        return Arms(counts, means, t, horizon, n_arms).index_by(policy)

    scores = apart(jnp.where(t < n_arms, counts == 0, index(counts, means, t)))
    priorities = apart(random_priorities(streams.ties, clock, numbers, n_arms))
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
    j = apart(guessed())
    low = total - slack * jnp.sqrt(j)
    worst = index(count + j, jnp.minimum(low / count, (low + j * drift) / (count + j)), t)
    safe = worst > best_rival(apart(index(counts, means, t + j)))
    size = jnp.where(t < stop, 1 + jnp.where(safe, j, 0), 0)

    # A run whose draw is rejected stays as it is, and so tries the same leap again.
    reward, stands = apart(law.attempt(streams.rewards.at(clock, retries), of_leader, size))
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

    def start(self, chunk: Chunk) -> State:
        bandit, lanes = self.study.bandit, np.zeros(chunk.width)
        cells, zeros = np.zeros((bandit.n_arms, chunk.width)), lanes.astype(np.int32)
        records, means = self._blank_records(chunk.width), bandit.means[:, None]
        runs = _Runs(cells, cells, lanes, lanes + 0.9, zeros, zeros, records, streams_of(chunk))
        return State(means, self._window(means), runs)

    def _work(self, state: State, effort: int) -> tuple[State, int]:
        horizon, times = self.study.horizon, self.study.times
        inputs = self._traced_policy, sums_of(self.study.bandit, horizon), float(horizon)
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
