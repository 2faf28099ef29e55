"""The stepping kernel as a job. A unit of effort is a stretch of steps."""

from typing import Any

import numpy as np

from jaxbandit._checks import Floats
from jaxbandit.montecarlo import Chunk
from jaxbandit.policies._scoring import ScoringPolicy
from jaxbandit.regret import _stepping
from jaxbandit.regret._job import Progress, RegretJob, State, nearest
from jaxbandit.regret._kernel import Tally, Window
from jaxbandit.regret._stepping import STRETCH


class SteppingJob(RegretJob):
    method = "step"

    @property
    def dtype(self) -> np.dtype:
        return self.study.stepping_dtype

    def _begin(self, chunk: Chunk) -> tuple[Floats, Any]:
        policy, dtype, bandit = self._traced_policy, self.dtype, self.study.bandit
        sampler, means = bandit._instances(chunk, dtype)
        players = _stepping.start(policy, (bandit.n_arms, chunk.width), self.study.horizon, dtype)
        return means, (policy, sampler, players, 0)

    def _work(self, state: State, window: Window, effort: int) -> Progress:
        policy, sampler, players, t = state.runs
        until = min(int(window.stops[-1]), (t // STRETCH + effort) * STRETCH)
        players, records, tally = _stepping.advance(
            policy, sampler, state.streams, players, t, window, until
        )
        self._check(nearest(tally), until)
        completed = int(np.searchsorted(window.stops[: window.size], until, side="right"))
        runs, spent = (policy, sampler, players, until), -(-(until - t) // STRETCH)
        return Progress(runs, tally, records, completed, until / self.study.horizon, spent)

    def _check(self, tally: Tally, t: int) -> None:
        """A fault leaves its mark on the tally, so the kernel spends nothing on looking for one."""
        when = f"within the first {t:,} steps"
        if not (abs(tally.total_reward) < np.inf).all():
            raise ValueError(f"{self.study.bandit!r} paid a NaN or infinite reward {when}: mend it")
        if (tally.pulls.sum(axis=0) == t).all():
            return
        if type(self.policy).select is ScoringPolicy.select:
            raise ValueError(
                f"{self.policy!r} had a NaN index {when}. "
                "Look for 0/0, or the root or logarithm of a negative number."
            )
        raise ValueError(
            f"{self.policy!r} selected an arm out of range {when}. Its select must return 0 to "
            f"{len(tally.pulls) - 1}; an index policy's returns -1 for a NaN index."
        )
