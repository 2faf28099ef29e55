"""One chunk of one job, from its start to its reduced fields."""

import collections
import dataclasses
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxbandit.montecarlo import _machine
from jaxbandit.montecarlo._compile import editions, holding, pinned_settings
from jaxbandit.montecarlo._job import Chunk, Job
from jaxbandit.montecarlo._moments import Moments

_CALL_SECONDS = 0.2


class Outcome(NamedTuple):
    """A job's `averaged` fields, and its `kept` fields with the runs on the last axis."""

    moments: dict[str, Moments]
    kept: dict[str, np.ndarray]
    backend: str


@dataclasses.dataclass
class Control:
    """What the runner and the tasks of one job tell each other, while they share a process."""

    effort: int = 1
    cancelled: bool = False
    editions: Mapping[str, str] = dataclasses.field(default_factory=dict)
    runs_in_progress: dict[int, float] = dataclasses.field(default_factory=dict)


class Task(NamedTuple):
    """The first `size` runs of `chunk` count. A device travels by name, as it does not pickle."""

    job: Job
    chunk: Chunk
    size: int
    backend: str
    device_id: int
    control: Control


def perform(task: Task) -> Outcome | None:
    """Run a task to its end, or return None as soon as it is cancelled."""
    job, control = task.job, task.control
    device = next(d for d in _machine.devices_of(task.backend) if d.id == task.device_id)
    pieces = _Pieces(task)
    with pinned_settings(device), holding(editions, control.editions):
        state, done = job.start(task.chunk), 0.0
        while done < 1:
            if control.cancelled:
                return None
            effort, began = control.effort, time.perf_counter()
            state, done, spent, rows = job.advance(state, effort)
            control.effort = _next_effort(effort, spent, time.perf_counter() - began)
            control.runs_in_progress[task.chunk.first] = done * task.size
            pieces.add(rows)
        pieces.add(job.finish(state))
    return pieces.outcome()


def _next_effort(effort: int, spent: int, seconds: float) -> int:
    """Aim at `_CALL_SECONDS`, but grow by steps: the first units may be the cheapest."""
    affordable = int(spent * _CALL_SECONDS / max(seconds, 1e-6))
    return max(1, min(affordable, max(effort, 8 * spent)))


class _Pieces:
    """The fields of one chunk, reduced as they arrive."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._moments: dict[str, list[Moments]] = collections.defaultdict(list)
        self._kept: dict[str, list[np.ndarray]] = collections.defaultdict(list)

    def add(self, fields: Mapping[str, Any]) -> None:
        task = self._task
        for name, values in fields.items():
            if task.backend == "cpu":
                values = np.asarray(values)
            if name in task.job.averaged:
                self._moments[name].append(Moments.of(values, task.size))
            if name in task.job.kept:
                limit = task.job.kept[name]
                size = task.size if limit is None else min(task.size, limit - task.chunk.first)
                if size > 0:
                    self._kept[name].append(np.array(values[..., :size]))

    def outcome(self) -> Outcome:
        return Outcome(
            {name: Moments.joined(pieces) for name, pieces in self._moments.items()},
            {name: np.concatenate(pieces) for name, pieces in self._kept.items()},
            self._task.backend,
        )
