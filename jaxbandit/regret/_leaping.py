"""Leaping for index policies: many pulls of the leading arm in one draw.

A leap of j + 1 pulls is taken only if the leader would still be strictly ahead after each of its
next j rewards, however bad they are. The policy would then have made just those pulls, so the law
is that of stepping. Each run keeps its own clock, and its noise is addressed by that clock.
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._checks import Floats
from jaxbandit.bandits._bandit import per_arm
from jaxbandit.montecarlo import Chunk, apart, compiled
from jaxbandit.policies._argmax import best_arm, random_priorities
from jaxbandit.policies._monotone import Arms, MonotoneIndexPolicy
from jaxbandit.policies._stats import arm_numbers
from jaxbandit.regret._job import Progress, RegretJob, State
from jaxbandit.regret._kernel import SLOTS, Records, Streams, Tally, Window, measured
from jaxbandit.regret._totals import Totals, totals_of

_ROUND = 32  # leaps between two looks at which runs have reached their stop


class _Runs(NamedTuple):
    """`counts` and `sums` are (K, W), and the rest (W,). Float64 holds whole numbers to 9e15."""

    t: Any
    counts: Any
    sums: Any
    boldness: Any  # the share of its lead that a run dares to stake on a leap
    retries: Any


class _Carry(NamedTuple):
    runs: _Runs
    slots: Any
    records: Records


def _leap(
    policy: MonotoneIndexPolicy,
    totals: Totals,
    streams: Streams,
    horizon: Array,
    runs: _Runs,
    stop: Array,
) -> _Runs:
    t, counts, sums, boldness, retries = runs
    n_arms, numbers, clock = len(counts), arm_numbers(counts), t.astype(jnp.int64)
    means = sums / counts

    def index(counts: Array, means: Array, t: Array) -> Array:
        return policy._index_of(Arms(counts, means, t, horizon, n_arms))

    scores = apart(jnp.where(t < n_arms, counts == 0, index(counts, means, t)))
    priorities = apart(random_priorities(streams.ties, clock, numbers, n_arms))
    leader = best_arm(scores, priorities)
    leads = numbers == leader

    def best_rival(values: Array) -> Array:
        return jnp.where(leads, -jnp.inf, values).max(axis=0)

    def of_leader(values: Array) -> Array:
        return per_arm(values, leader)

    count, total, score = of_leader(counts), of_leader(sums), of_leader(scores)
    drift, slack = totals.floor(of_leader)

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

    # The draw hashes this key again. On both hashes in one kernel, the vectoriser of JAX 0.11 takes
    # exponential time.
    fresh = apart(streams.rewards.at(clock, retries))
    # A run whose draw is rejected stays as it is, and so tries the same leap again.
    reward, stands = apart(totals.attempt(fresh, of_leader, size))
    adapted = jnp.clip(boldness * jnp.where(safe, 1.01, 0.8), 1e-9, 8)
    return _Runs(
        t + jnp.where(stands, size, 0),
        counts + jnp.where(leads & stands, size, 0),
        sums + jnp.where(leads & stands, reward, 0),
        jnp.where(stands & (j >= 1), adapted, boldness),
        jnp.where(stands, 0, retries + 1),
    )


@compiled
def _advance(
    policy: MonotoneIndexPolicy,
    totals: Totals,
    streams: Streams,
    horizon: Array,
    carry: _Carry,
    window: Window,
    rounds: Array,
) -> tuple[Array, _Carry, Tally]:
    def tally(runs: _Runs) -> Tally:
        return Tally(runs.counts, runs.sums.sum(axis=0))

    def one_round(state: tuple[Array, _Carry]) -> tuple[Array, _Carry]:
        runs, slots, records = state[1]
        stop = per_arm(window.stops, slots).astype(jnp.float64)
        _, runs = lax.while_loop(
            lambda inner: (inner[0] < _ROUND) & (inner[1].t < stop).any(),
            lambda inner: (inner[0] + 1, _leap(policy, totals, streams, horizon, inner[1], stop)),
            (0, runs),
        )
        # A run's slot is written each round, and left behind once the run has reached its stop.
        row = measured(tally(runs), window.gaps, per_arm(window.best[:, 0], slots))
        places = slots, jnp.arange(len(slots))
        records = jax.tree.map(
            lambda rows, new: rows.at[places].set(new, mode="drop"), records, row
        )
        return state[0] + 1, _Carry(
            runs, slots + ((runs.t == stop) & (slots < window.size)), records
        )

    spent, carry = lax.while_loop(
        lambda state: (state[0] < rounds) & (state[1].slots < window.size).any(),
        one_round,
        (jnp.array(0), carry),
    )
    return spent, carry, tally(carry.runs)


@dataclasses.dataclass(frozen=True)
class IndexLeapingJob(RegretJob):
    """A unit of effort is a round of leaps."""

    method = "leap"
    _widest = 64  # a chunk lasts as long as its slowest run

    def _begin(self, chunk: Chunk) -> tuple[Floats, Any]:
        bandit, lanes = self.study.bandit, np.zeros(chunk.width)
        cells, rows = (np.zeros((size, chunk.width)) for size in (bandit.n_arms, SLOTS))
        runs = _Runs(lanes, cells, cells, lanes + 0.9, lanes.astype(np.int32))
        return bandit.means[:, None], _Carry(runs, lanes.astype(np.int32), Records(rows, rows))

    def _work(self, state: State, window: Window, effort: int) -> Progress:
        bandit, horizon, times, _ = self.study
        inputs = self._traced_policy, totals_of(bandit, horizon), state.streams, float(horizon)
        spent, carry, tally = _advance(*inputs, state.runs, window, effort)
        reached = int(np.min(jax.device_get(carry.slots)))
        completed = reached if reached == window.size else 0
        if completed:
            carry = carry._replace(slots=np.zeros(carry.slots.shape, np.int32))
        done = (state.recorded + reached) / len(times)
        return Progress(carry, tally, carry.records, completed, done, int(spent))
