"""Stepping, as a job: every pull, one after another. A unit of effort is a stretch of steps."""

import math

import numpy as np

from jaxbandit import step
from jaxbandit.bandits._internal import World
from jaxbandit.montecarlo import Chunk, Workload, on_host, width_within
from jaxbandit.regret._job import RegretJob, State, nearest
from jaxbandit.step import STRETCH, Rules, Span, arm_order, shuffled

_MOST_WAITING, _NARROWEST = 2**22, 16  # pulls in a chunk, and its runs


class SteppingJob(RegretJob):
    method = "step"

    @property
    def dtype(self) -> np.dtype:
        return self.study.stepping_dtype

    @property
    def width(self) -> int:
        if step.plays_alone(self.policy, 4 * self._cells):
            return 1
        waiting = max(self._game.room, 1) * (1 + math.prod(self._game.context or (0,)) // 2)
        return width_within(_MOST_WAITING, waiting, least=_NARROWEST, most=super().width)

    @property
    def bytes_per_run(self) -> int:
        """A pull that waits has an arm, a reward, a link and a note, and is copied at a pause."""
        context = math.prod(self._game.context or (0,))
        return super().bytes_per_run + (48 + 24 * context) * self._game.room + 64 * context

    @property
    def workload(self) -> Workload:
        with on_host():
            world = self.study.bandit._instances(Chunk(np.uint64(0), 0, self.width), self.dtype)
            return step.workload(self._game, self._rules(world.sampler), self.study.horizon)

    def start(self, chunk: Chunk) -> State:
        sampler, means = self.study.bandit._instances(chunk, self.dtype)
        order = arm_order(chunk, len(means)) if self._shuffles else None
        if order is not None:
            sampler, means = shuffled(sampler, means, order)
        window, streams = self._window(means), step.streams_of(chunk)
        whole = Span(0, int(window.stops[-1]), 0, window)
        records = self._blank_records(chunk.width)
        play = step.begin(self._game, self._rules(sampler), streams, whole, records)
        return State(means, window, play, order=order)

    def _work(self, state: State, effort: int) -> tuple[State, int]:
        window, t = state.window, state.runs.t
        until = min(int(window.stops[-1]), (t // STRETCH + effort) * STRETCH)
        play, totals = state.runs.advanced(Span(t, until, state.filled, window))
        self._check(nearest(totals), until)
        filled = int(np.searchsorted(window.stops[: window.size], until, side="right"))
        done, stretches = until / self.study.horizon, -(-(until - t) // STRETCH)
        return state._replace(runs=play, filled=filled, done=done, totals=totals), stretches

    def _rules(self, sampler: World) -> Rules:
        return Rules(sampler, self._traced_policy, self.study.horizon, self.study.feedback)
