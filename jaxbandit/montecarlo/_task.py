"""One chunk of one job, from its start to its reduced fields."""

import collections
import dataclasses
import functools
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from jaxbandit._types import AnyArray
from jaxbandit.montecarlo import _worker
from jaxbandit.montecarlo._compile import pinned_settings
from jaxbandit.montecarlo._edition import under
from jaxbandit.montecarlo._job import Chunk, Job
from jaxbandit.montecarlo._moments import Moments

_CALL_SECONDS = 0.2
_RAISED_BY_JOB = "_jaxbandit_raised_by_job"


class Outcome(NamedTuple):
    """A job's `averaged` fields, and its `kept` fields with the runs on the last axis.

    `backend` is where they were made: "cpu", "gpu", or on a mixed cluster "cpu and gpu".
    """

    moments: dict[str, Moments]
    kept: dict[str, np.ndarray]
    backend: str


def backends_of(outcomes: Iterable[Outcome]) -> str:
    return all_named_in(each.backend for each in outcomes)


def all_named_in(texts: Iterable[str]) -> str:
    """Each name once and in order, from texts such as "cpu" and "cpu and gpu"."""
    return " and ".join(sorted({name for text in texts for name in text.split(" and ") if name}))


@dataclasses.dataclass
class Control:
    """What the runner and the tasks of one job tell each other, while they share a process."""

    effort: int = 1
    cancelled: bool = False
    runs_in_progress: dict[int, float] = dataclasses.field(default_factory=dict)


class Task(NamedTuple):
    """The first `size` runs of `chunk` count.

    A device travels by name, as it does not pickle. With no `device_id` the worker chooses among
    its own, and takes its CPU if it has no such `backend` and the task `may_use_cpu`.
    """

    job: Job
    chunk: Chunk
    size: int
    backend: str
    device_id: int | None
    control: Control
    may_use_cpu: bool = True
    failures: int = 0  # of the executor, so far


def perform(task: Task) -> Outcome | None:
    """Run a task to its end, or return None as soon as it is cancelled."""
    try:
        turn = task.chunk.first // task.chunk.width
        backend, device = _worker.device_for(task.backend, task.device_id, turn, task.may_use_cpu)
        if task.device_id is None:
            _worker.require_same_code(task.job)
        with pinned_settings(device), under(task.job.edition):
            if backend == task.backend:
                return _work(task)
            return _in_narrow_chunks(task._replace(backend=backend))
    except Exception as error:
        setattr(error, _RAISED_BY_JOB, True)
        raise


def is_jobs_own(error: BaseException) -> bool:
    """Whether a task raised it, and so would raise it again, unlike a worker that died."""
    return hasattr(error, _RAISED_BY_JOB)


def _work(task: Task) -> Outcome | None:
    job, control, pieces = task.job, task.control, _Pieces(task)
    state, done = job.without_surplus(job.start(task.chunk), task.size), 0.0
    while done < 1:
        if control.cancelled or _worker.is_cancelled():
            return None
        effort, began = control.effort, time.perf_counter()
        state, done, spent, rows = job.advance(state, effort)
        control.effort = _next_effort(effort, spent, time.perf_counter() - began)
        control.runs_in_progress[task.chunk.first] = done * task.size
        pieces.add(rows)
    pieces.add(job.finish(state))
    return pieces.outcome()


def _in_narrow_chunks(task: Task) -> Outcome | None:
    """A batch that was sized for a GPU, on a CPU."""
    width, end, parts = task.job.width, task.chunk.first + task.size, []
    for first in range(task.chunk.first, end, width):
        chunk, size = Chunk(task.chunk.seed, first, width), min(width, end - first)
        if (part := _work(task._replace(chunk=chunk, size=size, control=Control()))) is None:
            return None
        parts.append(part)
    moments = {
        name: functools.reduce(Moments.merged, (part.moments[name] for part in parts))
        for name in parts[0].moments
    }
    kept = {
        name: np.concatenate([part.kept[name] for part in parts if name in part.kept], axis=-1)
        for name in parts[0].kept
    }
    return Outcome(moments, kept, task.backend)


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

    def add(self, fields: Mapping[str, AnyArray]) -> None:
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
