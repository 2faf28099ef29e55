"""Spread jobs over chunks and workers, and gather the chunks in a fixed order."""

import collections
import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextvars import ContextVar

import numpy as np

from jaxbandit.montecarlo._checkpoint import Shelf
from jaxbandit.montecarlo._compile import holding
from jaxbandit.montecarlo._fingerprint import fingerprint
from jaxbandit.montecarlo._job import Job
from jaxbandit.montecarlo._machine import require_memory
from jaxbandit.montecarlo._plan import Plan
from jaxbandit.montecarlo._progress import progress_bar
from jaxbandit.montecarlo._task import Control, Outcome, Task, perform

_POLL_SECONDS = 0.1
_CHUNKS_PER_WORKER = 4  # in flight: enough to hide a slow chunk, few enough to bound memory

_rehearsing = ContextVar("rehearsing", default=False)


class _RehearsedError(Exception):
    pass


@contextlib.contextmanager
def rehearsal() -> Iterator[None]:
    """A study made inside checks its arguments, and the block ends where it would start to run."""
    with holding(_rehearsing, True), contextlib.suppress(_RehearsedError):
        yield


class _Series:
    """A job's chunks, and the total of those that have been gathered."""

    def __init__(self, job: Job, plan: Plan) -> None:
        self.job, self.runs, self.total = job, plan.runs, Outcome({}, {})
        self.control, self.shelf = Control(), None
        if plan.checkpoint is not None:
            key, self.control.editions = fingerprint(job, plan)
            self.shelf = Shelf(plan.checkpoint, key)

    def absorb(self, task: Task, part: Outcome) -> None:
        first, (moments, kept) = task.chunk.first, self.total
        for name, new in part.moments.items():
            moments[name] = moments[name].merged(new) if first else new
        for name, values in part.kept.items():
            if not first:
                size = min(self.runs, self.job.kept[name] or self.runs)
                kept[name] = np.empty((*values.shape[:-1], size), values.dtype)
            kept[name][..., first : first + values.shape[-1]] = values
        self.control.runs_in_progress.pop(first, None)


@dataclasses.dataclass
class _Flight:
    """A chunk that is under way, or whose `outcome` waits for the chunks before it."""

    series: _Series
    task: Task
    outcome: Outcome | None = None


def run(jobs: Sequence[Job], plan: Plan) -> list[Outcome]:
    """Make `plan.runs` runs of each job. Every job sees the same stream for run r."""
    _require_working_memory(jobs, plan)
    if _rehearsing.get():
        raise _RehearsedError
    every = [_Series(job, plan) for job in jobs]
    upcoming = _flights(every, plan)
    queue: collections.deque[_Flight] = collections.deque()
    running: dict[Future, _Flight] = {}
    gathered, total = 0, plan.runs * len(jobs)
    with _executor(plan) as executor, progress_bar(plan.progress) as report:
        try:
            while gathered < total:
                for flight in itertools.islice(
                    upcoming, _CHUNKS_PER_WORKER * plan.workers - len(queue)
                ):
                    queue.append(flight)
                    if flight.outcome is None:
                        # As a partial, since Dask would take a task apart if it were an argument.
                        running[executor.submit(functools.partial(perform, flight.task))] = flight
                pause = _POLL_SECONDS if queue[0].outcome is None else 0
                for future in wait(running, pause, FIRST_COMPLETED).done:
                    flight = running.pop(future)
                    flight.outcome = outcome = future.result()
                    if flight.series.shelf:
                        flight.series.shelf.save(flight.task, outcome)
                # In order of runs, whichever finished first: sums depend on their order.
                while queue and queue[0].outcome is not None:
                    queue[0].series.absorb(queue[0].task, queue[0].outcome)
                    gathered += queue.popleft().task.size
                under_way = sum(
                    sum(each.control.runs_in_progress.copy().values()) for each in every
                )
                report((gathered + under_way) / total)
        finally:
            for series in every:
                series.control.cancelled = True
            for future in running:
                future.cancel()
    return [series.total for series in every]


def _require_working_memory(jobs: Sequence[Job], plan: Plan) -> None:
    if plan.backend == "cpu" and plan.executor is None:
        chunks = sum(-(-plan.runs // job.width) for job in jobs)
        require_memory(
            min(plan.workers, chunks) * max(job.width * job.bytes_per_run for job in jobs),
            "The runs in progress",
            "lower workers, or the size of the problem",
        )


def _flights(every: Sequence[_Series], plan: Plan) -> Iterator[_Flight]:
    """The jobs take turns, so that they compile side by side and a faulty one fails early."""
    devices = itertools.cycle(plan.devices)
    for turn in itertools.zip_longest(*(plan.chunks(series.job) for series in every)):
        for series, chunk in zip(every, turn, strict=True):
            if chunk is not None:
                size = min(chunk.width, plan.runs - chunk.first)
                task = Task(series.job, chunk, size, plan.backend, next(devices).id, series.control)
                yield _Flight(series, task, series.shelf.load(task) if series.shelf else None)


@contextlib.contextmanager
def _executor(plan: Plan) -> Iterator[Executor]:
    if plan.executor is not None:
        yield plan.executor
        return
    # Compiled calls release the GIL, so threads are enough to use every core.
    pool = ThreadPoolExecutor(plan.workers, thread_name_prefix="jaxbandit")
    try:
        yield pool
    except BaseException:
        pool.shutdown(wait=False)  # a compilation cannot be interrupted, so do not wait for one
        raise
    pool.shutdown()
