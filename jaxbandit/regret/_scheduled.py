"""Leaping for `Uniform` and `ETC`, whose pulls follow a schedule: K draws for each recorded time.

`Uniform` takes the arms in turn for ever, in a fresh order each round. `ETC` takes them in their
own order, and then one of them for good.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._checks import Floats
from jaxbandit.montecarlo import Chunk, Stream, compiled
from jaxbandit.policies import ETC
from jaxbandit.policies._argmax import best_arm, random_priorities
from jaxbandit.policies._stats import arm_numbers
from jaxbandit.regret._job import Progress, RegretJob, State
from jaxbandit.regret._kernel import (
    Records,
    Streams,
    Tally,
    Window,
    blank_records,
    measured,
    written,
)
from jaxbandit.regret._totals import Totals, totals_of


class _Runs(NamedTuple):
    """`counts` and `sums` are (K, W). `chosen`, shape (W,), is the arm that would be kept."""

    t: Any
    counts: Any
    sums: Any
    chosen: Any


def _in_turn(stream: Stream, t: Array, numbers: Array, shuffled: Array) -> Array:
    """Each arm's pulls after t steps of taking turns."""
    rounds, begun = jnp.divmod(t, len(numbers))

    def first_in_random_order() -> Array:
        keys = random_priorities(stream, rounds, numbers, len(numbers))
        return keys < lax.dynamic_index_in_dim(jnp.sort(keys, axis=0), begun)

    extra = lax.cond(shuffled & (begun > 0), first_in_random_order, lambda: numbers < begun)
    return (rounds + extra).astype(jnp.float64)


@compiled
def _advance(
    totals: Totals,
    streams: Streams,
    commit_at: Array,
    shuffled: Array,
    runs: _Runs,
    window: Window,
    slots: Array,
) -> tuple[_Runs, Records, Tally]:
    numbers = arm_numbers(runs.counts)

    def tally(runs: _Runs) -> Tally:
        return Tally(runs.counts, runs.sums.sum(axis=0))

    def leap(carry: tuple[_Runs, Array, Records]) -> tuple[_Runs, Array, Records]:
        runs, slot, records = carry
        stop, exploring = window.stops[slot], runs.t < commit_at
        t = jnp.where(exploring, jnp.minimum(stop, commit_at), stop)
        kept = runs.counts + jnp.where(numbers == runs.chosen, t - runs.t, 0)
        counts = lax.cond(
            exploring, lambda: _in_turn(streams.policy, t, numbers, shuffled), lambda: kept
        )
        fresh = streams.rewards.at(runs.t, channel=numbers)
        sums = runs.sums + totals.draw(fresh, lambda values: values[:, None], counts - runs.counts)
        chosen = lax.cond(
            t == commit_at,
            lambda: best_arm(sums, random_priorities(streams.ties, 0, numbers, len(numbers))),
            lambda: runs.chosen,
        )
        runs = _Runs(t, counts, sums, chosen)
        row = measured(tally(runs), window.gaps, window.best[slot])
        return runs, slot + (t == stop), written(records, slot, row)

    start = runs, jnp.int32(0), blank_records(streams)
    runs, _, records = lax.while_loop(lambda carry: carry[1] < slots, leap, start)
    return runs, records, tally(runs)


class ScheduledLeapingJob(RegretJob):
    """A unit of effort is a recorded time."""

    method = "leap"

    def _begin(self, chunk: Chunk) -> tuple[Floats, Any]:
        bandit = self.study.bandit
        cells = np.zeros((bandit.n_arms, chunk.width))
        return bandit.means[:, None], _Runs(np.int64(0), cells, cells, cells[0].astype(np.int32))

    def _work(self, state: State, window: Window, effort: int) -> Progress:
        (bandit, horizon, times, _), policy = self.study, self.policy
        commit_at = int(policy.m) * bandit.n_arms if isinstance(policy, ETC) else horizon + 1
        schedule, slots = (commit_at, not isinstance(policy, ETC)), min(effort, window.size)
        runs, records, tally = jax.block_until_ready(
            _advance(
                totals_of(bandit, horizon), state.streams, *schedule, state.runs, window, slots
            )
        )
        return Progress(runs, tally, records, slots, (state.recorded + slots) / len(times), slots)
