"""Leaping for a policy whose pulls follow a schedule: K draws for each recorded time.

It takes the arms in turn for ever, in a fresh order each round, as `Uniform` does. Or it takes them
in their own order, and then one of them for good, as `ETC` does.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._core.types import AnyArray, Operand
from jaxbandit._engine.argmax import arm_numbers, best_arm, random_priorities
from jaxbandit._engine.compiling import compiled
from jaxbandit._engine.drivers import written
from jaxbandit._engine.runner import Chunk, Workload
from jaxbandit._engine.step import Streams, streams_of
from jaxbandit._engine.streams import Stream
from jaxbandit._families import Sums
from jaxbandit._protocol.capabilities import capabilities
from jaxbandit._protocol.tally import Totals
from jaxbandit._studies.regret.job import RegretJob, Underway, Window

_CORE_SECONDS_PER_DRAW = 2e-7
_GPU_SECONDS_PER_LEAP = 3e-4


class _Runs(NamedTuple):
    """`counts` and `sums` are (K, W). `chosen`, shape (W,), is the arm that would be kept."""

    t: Operand
    counts: Operand
    sums: Operand
    chosen: Operand
    records: dict[str, AnyArray]
    streams: Streams


class Turns(NamedTuple):
    """Whether the arms take turns in a random order, and whether each round draws it afresh."""

    shuffled: bool
    afresh: bool


def in_turn(stream: Stream, t: Array, numbers: Array, turns: Turns) -> Array:
    """Each arm's pulls after t steps of taking turns."""
    rounds, begun = jnp.divmod(t, len(numbers))

    def first_in_random_order() -> Array:
        keys = random_priorities(stream, rounds * turns.afresh, numbers, len(numbers))
        return keys < lax.dynamic_index_in_dim(jnp.sort(keys, axis=0), begun)

    extra = lax.cond(turns.shuffled & (begun > 0), first_in_random_order, lambda: numbers < begun)
    return (rounds + extra).astype(jnp.float64)


@functools.partial(compiled, hoists=False)
def _advance(
    law: Sums,
    commit_at: Array,
    turns: Turns,
    runs: _Runs,
    window: Window,
    slots: tuple[Array, Array],
) -> tuple[_Runs, Totals]:
    """Fill the window from the first of `slots` up to the second."""
    numbers, streams = arm_numbers(runs.counts), runs.streams

    def leap(carry: tuple[_Runs, Array]) -> tuple[_Runs, Array]:
        runs, slot = carry
        stop, exploring = window.stops[slot], runs.t < commit_at
        t = jnp.where(exploring, jnp.minimum(stop, commit_at), stop)
        kept = runs.counts + jnp.where(numbers == runs.chosen, t - runs.t, 0)
        counts = lax.cond(
            exploring, lambda: in_turn(streams.agent, t, numbers, turns), lambda: kept
        )
        fresh = streams.game.at(runs.t, channel=numbers)
        sums = runs.sums + law.draw(fresh, lambda values: values[:, None], counts - runs.counts)
        chosen = lax.cond(
            t == commit_at,
            lambda: best_arm(sums, random_priorities(streams.ties, 0, numbers, len(numbers))),
            lambda: runs.chosen,
        )
        records = written(runs.records, slot, window.row(Totals(counts, sums.sum(axis=0)), slot))
        return _Runs(t, counts, sums, chosen, records, streams), slot + (t == stop)

    runs, _ = lax.while_loop(lambda carry: carry[1] < slots[1], leap, (runs, slots[0]))
    return runs, Totals(runs.counts, runs.sums.sum(axis=0))


class ScheduledLeapingJob(RegretJob):
    """A unit of effort is a recorded time."""

    method = "leap"

    @property
    def workload(self) -> Workload:
        leaps = len(self.study.times)
        draws = leaps * self.study.bandit.n_arms
        return Workload(draws * _CORE_SECONDS_PER_DRAW, leaps * _GPU_SECONDS_PER_LEAP)

    def start(self, chunk: Chunk) -> Underway:
        means = self.study.bandit.means[:, None]
        cells, records = np.zeros((len(means), chunk.width)), self._blank_records(chunk.width)
        runs = _Runs(
            np.int64(0), cells, cells, cells[0].astype(np.int32), records, streams_of(chunk)
        )
        return Underway(means, self._window(means), runs)

    def _work(self, state: Underway, effort: int) -> tuple[Underway, int]:
        rounds = capabilities(self.policy).shortcuts.rounds
        assert rounds is not None
        is_endless = rounds == math.inf
        commit_at = self.study.horizon + 1 if is_endless else int(rounds) * self.study.bandit.n_arms
        inputs = self.study.sums(), commit_at, Turns(is_endless or self.study.shuffle, is_endless)
        filled = min(state.filled + effort, state.window.size)
        runs, totals = jax.block_until_ready(
            _advance(*inputs, state.runs, state.window, (state.filled, filled))
        )
        done, spent = (state.recorded + filled) / len(self.study.times), filled - state.filled
        return state._replace(runs=runs, filled=filled, done=done, totals=totals), spent
