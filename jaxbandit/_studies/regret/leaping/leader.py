"""Leaping over the pulls of a leading arm: what index policies and Thompson sampling share.

A *turn* takes one run over as many pulls as its `Leaper` can vouch for, and at least one. Each run
keeps its own clock, and its noise is addressed by that clock.
"""

import abc
import dataclasses
import functools
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._core.checks import Floats
from jaxbandit._core.parameters import Pytree
from jaxbandit._core.types import AnyArray, Operand, PyTree
from jaxbandit._engine.argmax import arm_numbers
from jaxbandit._engine.batching import PerRun, across_runs, per_run, spread
from jaxbandit._engine.compiling import compiled, keyed_by, on_host, unfused
from jaxbandit._engine.runner import Chunk, Workload
from jaxbandit._engine.step import Streams, marked, streams_of
from jaxbandit._families import Sums
from jaxbandit._protocol.agents import choice_fault
from jaxbandit._protocol.bandit import PILOT, instances_of
from jaxbandit._protocol.tally import Totals
from jaxbandit._studies.regret.job import RegretJob, Underway, Window, nearest

_PILOT_RUNS = 256
_CORE_SECONDS_PER_CELL = 3e-8  # of a turn
_GPU_SECONDS_PER_TURN = 8e-5


class Run(NamedTuple):
    """`counts` and `sums` have shape (K,). Float64 counts exactly to 9e15.

    `guide` is what a leaper has learnt of how far to leap. It sets the speed, and never the law.
    """

    counts: Operand
    sums: Operand
    t: Operand
    retries: Operand
    guide: PyTree

    @property
    def clock(self) -> Array:
        return self.t.astype(jnp.int64)

    def after(self, arm: Array, pulls: Operand, reward: Array) -> "Run":
        is_pulled = arm_numbers(self.counts) == arm
        return self._replace(
            counts=self.counts + jnp.where(is_pulled, pulls, 0),
            sums=self.sums + jnp.where(is_pulled, reward, 0),
            t=self.t + pulls,
        )


class Leaper(Pytree):
    """A policy's way of leaping, for one run."""

    law: Sums

    @abc.abstractmethod
    def turn(self, run: Run, stop: Array, streams: Streams) -> Run:
        """It must not pass `stop`. A run that is there already stays as it is."""

    def leapt(self, run: Run, arm: Array, pulls: Array, streams: Streams) -> tuple[Run, Array]:
        """And whether the draw stands. If not, the next turn must try the very same leap again."""
        stream = unfused(streams.game.at(run.clock, run.retries))
        reward, stands = unfused(self.law.attempt(stream, entry_of(arm), pulls))
        after = run.after(arm, jnp.where(stands, pulls, 0), jnp.where(stands, reward, 0))
        return after._replace(retries=jnp.where(stands, 0, run.retries + 1)), stands


def entry_of(arm: Array) -> Callable[[Array], Array]:
    return lambda values: unfused(values.at[arm].get(mode="clip", wrap_negative_indices=False))


class _Runs(NamedTuple):
    """With the runs on the last axis. Each fills its own `slots` of the `records`."""

    runs: Run
    slots: Operand
    records: dict[str, AnyArray]
    streams: Streams


@functools.partial(compiled, hoists=False)
def _advance(
    leaper: Leaper, chunk: _Runs, window: Window, turns: Array
) -> tuple[Array, _Runs, Totals]:
    def totals(runs: Run) -> Totals:
        return Totals(runs.counts, runs.sums.sum(axis=0))

    def to_a_stop(state: tuple[Array, _Runs]) -> tuple[Array, _Runs]:
        """Take turns until some run has something to record."""
        number, (runs, slots, records, streams) = state
        stop, is_open = (
            jnp.take(window.stops, slots, mode="clip").astype(float),
            slots < window.size,
        )

        def turn(inner: tuple[Array, Run]) -> tuple[Array, Run]:
            inputs = leaper, per_run(inner[1]), PerRun(stop), marked(streams)
            return inner[0] + 1, spread(across_runs(type(leaper).turn, *inputs), len(slots))

        def goes_on(inner: tuple[Array, Run]) -> Array:
            return (inner[0] < turns) & ~((inner[1].t == stop) & is_open).any()

        number, runs = lax.while_loop(goes_on, turn, (number, runs))
        # Every run's slot is written, and left behind if the run has reached its stop.
        places = slots, jnp.arange(len(slots))
        records = jax.tree.map(
            lambda rows, new: rows.at[places].set(new, mode="drop", wrap_negative_indices=False),
            records,
            window.row(totals(runs), slots),
        )
        return number, _Runs(runs, slots + ((runs.t == stop) & is_open), records, streams)

    spent, chunk = lax.while_loop(
        lambda state: (state[0] < turns) & (state[1].slots < window.size).any(),
        to_a_stop,
        (jnp.array(0), chunk),
    )
    return spent, chunk, totals(chunk.runs)


@dataclasses.dataclass(frozen=True)
class LeaderLeapingJob(RegretJob):
    """A unit of effort is a turn. These policies need no shuffle, as they see no order."""

    method = "leap"
    _widest = 64  # a chunk lasts as long as its slowest run
    _first_guide: ClassVar[PyTree]

    @property
    @abc.abstractmethod
    def steps_per_turn(self) -> float:
        """What a turn costs."""

    @abc.abstractmethod
    def _leaper(self, law: Sums) -> Leaper: ...

    @abc.abstractmethod
    def _turns(self, means: Floats, noise: Floats) -> Floats:
        """Roughly those of a run, shape (N,), on each of N bandits, shape (K, N)."""

    @functools.cached_property
    def turns(self) -> float:
        """Roughly those of a chunk's slowest run."""
        study = self.study
        with on_host(), keyed_by(self.code_digest):
            means = self._means(Chunk(PILOT, 0, _PILOT_RUNS))
            turns = self._turns(means, study.noise_at(means)) if len(means) > 1 else np.zeros(1)
        chances = np.diff(np.linspace(0, 1, len(turns) + 1) ** self.width)  # of being the slowest
        return len(study.times) + float(chances @ np.sort(np.fmin(turns, study.horizon)))

    @property
    def workload(self) -> Workload:
        cells = self.turns * (self.study.bandit.n_arms + 10)  # the draw costs as much as ten arms
        return Workload(cells * _CORE_SECONDS_PER_CELL, self.turns * _GPU_SECONDS_PER_TURN)

    def start(self, chunk: Chunk) -> Underway:
        means, lanes, law = self._means(chunk), np.zeros(chunk.width), self.study.sums()
        assert law is not None
        cells, zeros = np.zeros((len(means), chunk.width)), lanes.astype(np.int32)
        each = PerRun(means + cells), PerRun(self.study.noise_at(means) + cells)
        leaper = self._leaper(dataclasses.replace(law, means=each[0], stds=each[1]))
        guide = jax.tree.map(lambda first: np.full(chunk.width, first), self._first_guide)
        runs = Run(cells, cells, lanes, zeros, guide)
        first = _Runs(runs, zeros, self._blank_records(chunk.width), streams_of(chunk))
        return Underway(means, self._window(means), first, fixed=leaper)

    def _work(self, state: Underway, effort: int) -> tuple[Underway, int]:
        spent, chunk, totals = _advance(state.fixed, state.runs, state.window, effort)
        # A NaN index names no arm, so a run's clock moves on while its counts stay.
        counts, t = nearest((chunk.runs.counts, chunk.runs.t))
        if (counts.sum(axis=0) != t).any():
            raise choice_fault(self.policy, len(counts), int(t.max()))
        filled = int(np.min(jax.device_get(chunk.slots)))
        if filled == state.window.size:
            chunk = chunk._replace(slots=np.zeros(chunk.slots.shape, np.int32))
        done = (state.recorded + filled) / len(self.study.times)
        return state._replace(runs=chunk, filled=filled, done=done, totals=totals), int(spent)

    def _means(self, chunk: Chunk) -> Floats:
        return instances_of(self.study.bandit, chunk, self.dtype).means
