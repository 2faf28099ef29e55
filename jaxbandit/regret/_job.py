"""One policy on one bandit, as a job for the runner: what the methods have in common."""

import abc
import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import jax
import numpy as np

from jaxbandit._checks import Floats
from jaxbandit.bandits import RewardTable
from jaxbandit.montecarlo import Advance, Chunk, Job
from jaxbandit.policies import Policy
from jaxbandit.regret._kernel import SLOTS, Records, Streams, Tally, Window, streams_of
from jaxbandit.regret._study import Study

_CELLS_IN_CACHE = 4096  # arms × runs


class State(NamedTuple):
    """`runs` is the kernel's own state. The first `recorded` times have been handed over."""

    streams: Streams
    means: Floats
    runs: Any
    recorded: int = 0
    tally: Any = None
    last_regret: Any = None


class Progress(NamedTuple):
    """What a kernel has done: the first `completed` rows of `records` are new."""

    runs: Any
    tally: Tally
    records: Records
    completed: int
    done: float
    spent: int


@dataclasses.dataclass(frozen=True)
class RegretJob(Job):
    policy: Policy
    study: Study

    method: ClassVar[str]
    _widest: ClassVar[int] = 256

    @abc.abstractmethod
    def _begin(self, chunk: Chunk) -> tuple[Floats, Any]:
        """The runs' means, (K, 1) or (K, W), and the kernel's first state."""

    @abc.abstractmethod
    def _work(self, state: State, window: Window, effort: int) -> Progress: ...

    @property
    def dtype(self) -> np.dtype:
        return np.dtype("f8")

    @property
    def width(self) -> int:
        fitting = max(_CELLS_IN_CACHE // self._cells, 32)
        return min(self._widest, 1 << (fitting.bit_length() - 1))

    @property
    def bytes_per_run(self) -> int:
        return 160 * self._cells + 80 * SLOTS

    @property
    def averaged(self) -> tuple[str, ...]:
        return "regret", "realised_regret", "pulls", "best_arm_rate", "total_reward", "arm_mean"

    @property
    def kept(self) -> Mapping[str, int | None]:
        return {"final_regret": None, "regret": self.study.curves}

    def start(self, chunk: Chunk) -> State:
        return State(streams_of(chunk), *self._begin(chunk))

    def advance(self, state: State, effort: int) -> Advance:
        progress = self._work(state, self._window(state), effort)
        count = progress.completed
        state = state._replace(runs=progress.runs, tally=progress.tally)
        if not count:
            return Advance(state, progress.done, progress.spent)
        regret, realised = (rows[:count] for rows in nearest(progress.records))
        regret = realised if self._in_hindsight else regret
        state = state._replace(recorded=state.recorded + count, last_regret=regret[-1])
        rows = {"regret": regret, "realised_regret": realised}
        return Advance(state, progress.done, progress.spent, rows)

    def finish(self, state: State) -> Mapping[str, Any]:
        (pulls, total), means = jax.device_get(state.tally), state.means
        most_pulled, is_best = pulls == pulls.max(axis=0), means == means.max(axis=0)
        return {
            "final_regret": state.last_regret,
            "pulls": pulls,
            # A tie for the most pulls counts as a uniform choice among the tied arms.
            "best_arm_rate": (most_pulled & is_best).sum(axis=0) / most_pulled.sum(axis=0),
            "total_reward": total if self._in_hindsight else (means * pulls).sum(axis=0),
            "arm_mean": np.broadcast_to(means, pulls.shape),
        }

    @property
    def _cells(self) -> int:
        return self.study.bandit.n_arms * self.policy._cells_per_arm

    @property
    def _in_hindsight(self) -> bool:
        return isinstance(self.study.bandit, RewardTable)

    @property
    def _traced_policy(self) -> Any:
        """Python numbers are weakly typed: they keep 64 bits, but do not widen a float32 index."""
        return jax.tree.map(
            lambda x: x.item() if getattr(x, "shape", None) == () else x, self.policy
        )

    def _window(self, state: State) -> Window:
        times = self.study.times
        stops = times.take(np.arange(state.recorded, state.recorded + SLOTS), mode="clip")
        best = self.study.bandit._best_total(stops, state.means)
        size = min(SLOTS, len(times) - state.recorded)
        return Window(stops, size, best, state.means.max(axis=0) - state.means)


def nearest(arrays: Any) -> Any:
    """A CPU's arrays as NumPy, which costs no copy. An accelerator's stay where they are."""
    return jax.tree.map(lambda x: np.asarray(x) if x.device.platform == "cpu" else x, arrays)
