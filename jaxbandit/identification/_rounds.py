"""Elimination on many arms, a round at a time.

A step costs as much as all the arms, but these procedures know their pulls for a whole round. So
only the rewards are drawn by a kernel, and the work on the host shrinks with the survivors.
"""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxbandit._core.checks import Floats
from jaxbandit._core.types import AnyArray
from jaxbandit._engine.runner import Advance, Chunk, width_within
from jaxbandit._engine.step import Streams, streams_of
from jaxbandit._engine.streams import scattered
from jaxbandit._protocol.bandit import Instances, reward_fault
from jaxbandit._protocol.games import rewards_of
from jaxbandit._protocol.stopping import STOPPED
from jaxbandit.identification._fixed_budget import Elimination, Schedule
from jaxbandit.identification._job import IdentificationJob

FEWEST_ARMS = 33  # for which this is quicker than stepping
_PIECE = 256  # steps in one call of the kernel
_MOST_CELLS = 2**20  # arms × runs


class _Runs(NamedTuple):
    """`alive` has the survivors' numbers, shape (W, survivors), and `sums` their rewards.

    `pulls`, shape (W, K), counts the finished rounds. The present one has had `made` steps.
    """

    instances: Instances
    streams: Streams
    alive: NDArray[np.int32]
    sums: Floats
    pulls: Floats
    size: int
    round: int = 0
    made: int = 0
    t: int = 0


class RoundsJob(IdentificationJob):
    """A unit of effort is a piece of a round. Its arrays are changed in place."""

    procedure: Elimination

    @property
    def width(self) -> int:
        return width_within(_MOST_CELLS, self.bandit.n_arms, most=128)

    @property
    def bytes_per_run(self) -> int:
        return 160 * self.bandit.n_arms

    def start(self, chunk: Chunk) -> _Runs:
        shape = chunk.width, self.bandit.n_arms
        alive = np.broadcast_to(np.arange(shape[1], dtype=np.int32), shape)
        instances, streams = self._instances(chunk), streams_of(chunk)
        return _Runs(instances, streams, alive, np.zeros(shape), np.zeros(shape), chunk.width)

    def without_surplus(self, state: _Runs, size: int) -> _Runs:
        return state._replace(size=size)

    def advance(self, state: _Runs, effort: int) -> Advance:
        pulls, kept, total = self._schedule
        for _ in range(effort):
            steps = int(pulls[state.round]) * state.alive.shape[1]
            state = self._pulled(state, min(_PIECE, steps - state.made))
            if state.made == steps:
                state = self._dropped(state, pulls[state.round], kept[state.round])
            if state.t == total:
                break
        return Advance(state, state.t / total, effort)

    def finish(self, state: _Runs) -> Mapping[str, AnyArray]:
        size = state.size
        ends = state.pulls[:size].T, state.alive[:size, 0], np.full(size, STOPPED)
        return self._fields(state.instances, *ends, "rounds")

    @functools.cached_property
    def _schedule(self) -> Schedule:
        return self.procedure._schedule(self.bandit.n_arms)

    def _pulled(self, state: _Runs, steps: int) -> _Runs:
        """The survivors take turns."""
        places = (state.made + np.arange(_PIECE)) % state.alive.shape[1]
        arms, times = state.alive[:, places].T, state.t + np.arange(_PIECE)
        rewards = np.asarray(rewards_of(state.instances.game, state.streams.game, times, arms))
        if not np.isfinite(rewards[:steps, : state.size]).all():
            raise reward_fault(self.bandit, self._limits, state.t + steps)
        for first in range(0, steps, state.alive.shape[1]):
            turn = slice(first, min(first + state.alive.shape[1], steps))
            state.sums[:, places[turn]] += rewards[turn].T
        return state._replace(made=state.made + steps, t=state.t + steps)

    def _dropped(self, state: _Runs, pulls: int, kept: int) -> _Runs:
        """All but the `kept` best survivors go. Ties are broken uniformly."""
        alive, sums, runs = state.alive, state.sums, np.arange(len(state.alive))[:, None]
        state.pulls[runs, alive] += pulls
        word = jax.device_get(state.streams.ties).cheap_bits(np.array([state.round]))
        lots = scattered(word[:, None], alive).astype(np.int64)
        least = np.partition(sums, -kept, axis=1)[:, [-kept]]
        ranks = np.where(sums == least, lots, np.where(sums > least, 2**32, -1))
        best = np.argpartition(ranks, -kept, axis=1)[:, -kept:]
        sums = sums[runs, best] * self.procedure._keeps_pulls
        return state._replace(alive=alive[runs, best], sums=sums, round=state.round + 1, made=0)
