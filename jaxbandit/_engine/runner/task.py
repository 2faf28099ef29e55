"""One chunk of one job, from its sending to its reduced fields, in any process."""

import collections
import dataclasses
import functools
import sys
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, Future
from typing import NamedTuple

import cloudpickle
import jax
import numpy as np

from jaxbandit._core.errors import InputError
from jaxbandit._core.types import AnyArray
from jaxbandit._engine import machine
from jaxbandit._engine.compiling import is_opaque, keyed_by, pinned_settings
from jaxbandit._engine.runner.job import Chunk, Job, Moments

_confirmed_digests: set[str] = {""}
_CALL_SECONDS = 0.2
_RAISED_BY_JOB = "_jaxbandit_raised_by_job"
_LARGE = 10**5  # bytes


def device_for(
    backend: str, number: int | None, turn: int, may_use_cpu: bool
) -> tuple[str, jax.Device]:
    """The device of that `number`, or else this worker's own devices in `turn`; and its backend."""
    devices = machine.devices_of(backend)
    if number is not None:
        return backend, next(device for device in devices if device.id == number)
    if not devices and may_use_cpu:
        backend, devices = "cpu", machine.devices_of("cpu")
    if not devices:
        raise InputError(
            f"device is {backend!r}, but a worker has none: it has {jax.default_backend()!r}. "
            "Leave device out, or give the executor only workers that have one."
        )
    return backend, devices[turn % len(devices)]


def require_same_code(job: Job) -> None:
    """A module reaches a worker by name, without the changes that the caller made to it."""
    if job.code_digest in _confirmed_digests or is_opaque(job.code_digest):
        return
    if job.trace_code() != job.code_digest:
        raise InputError(
            "Your policy, procedure or sampler does something else on a worker than in the calling "
            "process. Give the workers the same modules, globals and version of JAX (here "
            f"{jax.__version__}), and restart them; or pass the values that vary as fields."
        )
    _confirmed_digests.add(job.code_digest)


def is_cancelled() -> bool:
    """Dask cannot stop a thread, and only marks its task."""
    distributed = sys.modules.get("distributed.worker")
    try:
        worker = distributed.get_worker()  # type: ignore[union-attr]
        task = worker.state.tasks.get(distributed.thread_state.key)  # type: ignore[union-attr]
    except (AttributeError, ValueError):  # this is no thread of a Dask worker
        return False
    return task is None or task.state == "cancelled"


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
        backend, device = device_for(task.backend, task.device_id, turn, task.may_use_cpu)
        if task.device_id is None:
            require_same_code(task.job)
        with pinned_settings(device), keyed_by(task.job.code_digest), machine.one_blas_thread():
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
        if control.cancelled or is_cancelled():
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


class Sender:
    def __init__(self, job: Job, executor: Executor | None) -> None:
        self._job, self._executor = job, executor

    def submit(self, executor: Executor, task: Task) -> Future:
        # As a partial, since Dask would take a task apart if it were an argument.
        if self._sent_ahead is None:
            return executor.submit(functools.partial(perform, task))
        return executor.submit(functools.partial(_perform, task[1:]), self._sent_ahead)

    @functools.cached_property
    def _sent_ahead(self) -> object:
        """Dask's future of the job. Unlike scattered data, it outlives the worker that holds it."""
        if self._executor is None:
            return None
        from distributed.cfexecutor import ClientExecutor

        if not isinstance(self._executor, ClientExecutor):
            return None
        packed = cloudpickle.dumps(self._job)
        if len(packed) < _LARGE:
            return None
        return self._executor._client.submit(
            bytes, packed, **self._executor._kwargs | {"pure": False}
        )


def _perform(rest: tuple, packed_job: bytes) -> Outcome | None:
    return perform(Task(cloudpickle.loads(packed_job), *rest))
