"""Spread jobs over chunks and workers, show their progress, and gather them in a fixed order."""

import contextlib
import contextvars
import heapq
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextvars import ContextVar

import numpy as np
from tqdm import tqdm

from jaxbandit._engine.compiling import holding, keyed_by
from jaxbandit._engine.machine import one_blas_thread, refuse_forked_process, require_memory
from jaxbandit._engine.runner.checkpoint import Checkpoint, fingerprint
from jaxbandit._engine.runner.job import Chunk, Job
from jaxbandit._engine.runner.plan import Plan, warn_of_gpu
from jaxbandit._engine.runner.task import Control, Outcome, Sender, Task, backends_of, is_jobs_own

_QUIET_SECONDS = 2.0
Report = Callable[[float], None]
_POLL_SECONDS = 0.1
_MOST_FAILURES = 3  # of an executor, on one chunk
_CHUNKS_PER_WORKER = 4  # in flight: enough to hide a slow chunk, few enough to bound memory
_is_dry_run = ContextVar("is_dry_run", default=False)

_outer: ContextVar[Report | None] = ContextVar("outer", default=None)


class _Bar(tqdm):
    monitor_interval = 0  # tqdm would otherwise leave a thread behind


@contextlib.contextmanager
def progress_bar(progress: bool | None) -> Iterator[Report]:
    """Gives a function that takes the share of the work done.

    By default the bar appears only on long work, and only where a person is watching.
    """
    if outer := _outer.get():
        yield outer
        return
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    with _Bar(
        total=10_000,
        disable=not (watched if progress is None else progress),
        delay=0 if progress else _QUIET_SECONDS,
        leave=bool(progress),
        miniters=0,
        bar_format="Simulating {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left",
    ) as bar:
        yield lambda done: bar.update(max(int(done * bar.total) - bar.n, 0))


def part_of(report: Report, part: int, parts: int) -> contextlib.AbstractContextManager[None]:
    """Studies made inside show no bar of their own, but move `report` through one of its parts."""
    return holding(_outer, lambda done: report((part + done) / parts))


class _DryRunEndedError(Exception):
    pass


@contextlib.contextmanager
def dry_run() -> Iterator[None]:
    """A study made inside checks its arguments, and the block ends where it would start to run."""
    with holding(_is_dry_run, True), contextlib.suppress(_DryRunEndedError):
        yield


class _Series:
    """A job's chunks: the total of the first `gathered` runs, and later chunks that must wait."""

    def __init__(self, job: Job, plan: Plan) -> None:
        self.job, self.runs, self.gathered, self._plan = job, plan.runs, 0, plan
        self.waiting: dict[int, tuple[Task, Outcome]] = {}
        self.control, self.sender = Control(), Sender(job, plan.executor)
        self.total = Outcome({}, {}, "")
        self._unsent = [(0, plan.runs)]  # a heap of ranges of runs
        self._study = "" if plan.checkpoint is None else fingerprint(job, plan.seed)
        with keyed_by(job.code_digest):
            begun_on = Checkpoint.backends(plan.checkpoint, self._study) if plan.checkpoint else ()
            self._placement = plan.place(job, begun_on)

    def next_task(self) -> Task | None:
        """The last chunk is as wide as the others. Its surplus runs are thrown away."""
        if not self._unsent:
            return None
        (first, end), (backend, devices, width) = heapq.heappop(self._unsent), self._placement
        if first + width < end:
            heapq.heappush(self._unsent, (first + width, end))
        chunk, size = Chunk(np.uint64(self._plan.seed), first, width), min(width, end - first)
        device = getattr(devices[first // width % len(devices)], "id", None)
        return Task(self.job, chunk, size, backend, device, self.control, self._plan.may_use_cpu)

    def move_to_cpu(self, failed: Task) -> None:
        """With the runs of that task, and all that have not been sent."""
        self._placement = self._plan.place_on_cpu(self.job)
        self.control.runs_in_progress.pop(failed.chunk.first, None)
        heapq.heappush(self._unsent, (failed.chunk.first, failed.chunk.first + failed.size))

    def checkpoint(self, task: Task) -> Checkpoint | None:
        if (folder := self._plan.checkpoint) is None:
            return None
        return Checkpoint(folder, self._study, task.backend, task.chunk.width)

    @property
    def runs_done(self) -> float:
        return self.gathered + sum(self.control.runs_in_progress.copy().values())

    def receive(self, task: Task, outcome: Outcome) -> None:
        """Chunks are added in order of runs, whichever finished first, as sums depend on order."""
        self.waiting[task.chunk.first] = task, outcome
        while self.gathered in self.waiting:
            self._absorb(*self.waiting.pop(self.gathered))

    def _absorb(self, task: Task, part: Outcome) -> None:
        first, (moments, kept, _) = task.chunk.first, self.total
        for name, new in part.moments.items():
            moments[name] = moments[name].merged(new) if first else new
        for name, values in part.kept.items():
            if not first:
                size = min(self.runs, self.job.kept[name] or self.runs)
                kept[name] = np.empty((*values.shape[:-1], size), values.dtype)
            kept[name][..., first : first + values.shape[-1]] = values
        self.total = self.total._replace(backend=backends_of([self.total, part]))
        self.control.runs_in_progress.pop(first, None)
        self.gathered += task.size


def run(jobs: Sequence[Job], plan: Plan) -> list[Outcome]:
    """Make `plan.runs` runs of each job. Every job sees the same stream for run r."""
    refuse_forked_process()
    _require_working_memory(jobs, plan)
    if _is_dry_run.get():
        raise _DryRunEndedError
    every = [_Series(job, plan) for job in jobs]
    turns = itertools.cycle(every)
    running: dict[Future, tuple[_Series, Task]] = {}
    sender = ThreadPoolExecutor(1, "jaxbandit")
    if plan.executor is not None:
        sender.submit(int).result()  # its thread must exist first, or `shutdown` may not wait
    with _executors(plan) as executor_on, progress_bar(plan.progress) as report, one_blas_thread():

        def send(series: _Series, task: Task) -> None:
            running[series.sender.submit(executor_on(task.backend), task)] = series, task

        def submit(series: _Series, task: Task) -> None:
            if checkpoint := series.checkpoint(task):
                checkpoint.prepare(task)
            if plan.executor is None:
                send(series, task)
            else:  # Ctrl-C in mid-sending would leave a task with no future to cancel it by
                sender.submit(contextvars.copy_context().run, send, series, task).result()

        try:
            while any(series.gathered < plan.runs for series in every):
                in_flight = len(running) + sum(len(series.waiting) for series in every)
                room, pause = _CHUNKS_PER_WORKER * plan.workers - in_flight, _POLL_SECONDS
                for series, task in itertools.islice(_tasks(turns, len(every)), max(room, 0)):
                    if (checkpoint := series.checkpoint(task)) and (saved := checkpoint.load(task)):
                        series.receive(task, saved)
                        pause = 0
                    else:
                        submit(series, task)
                for future in wait(running, pause, FIRST_COMPLETED).done:
                    series, task = running.pop(future)
                    if fault := _fault_of_spare_gpu(future, task):
                        warn_of_gpu(f"{type(fault).__name__}: {fault}")
                        series.move_to_cpu(task)
                        continue
                    if (outcome := _outcome_unless_lost(future, task)) is None:
                        submit(series, task._replace(failures=task.failures + 1))
                        continue
                    if checkpoint := series.checkpoint(task):
                        checkpoint.save(task, outcome)
                    series.receive(task, outcome)
                report(sum(series.runs_done for series in every) / (plan.runs * len(every)))
        finally:
            for series in every:
                series.control.cancelled = True
            sender.shutdown()
            for future in running:
                future.cancel()
    return [series.total for series in every]


def _fault_of_spare_gpu(future: Future, task: Task) -> BaseException | None:
    """One that nobody asked for. If the fault is in the study itself, the CPU meets it too."""
    if task.backend == "cpu" or not task.may_use_cpu or future.cancelled():
        return None
    return error if (error := future.exception()) and is_jobs_own(error) else None


def _outcome_unless_lost(future: Future, task: Task) -> Outcome | None:
    """When a worker dies, Dask may cancel its tasks or fail them with errors of any type."""
    error = None if future.cancelled() else future.exception()
    if error is None and not future.cancelled() and future.result() is not None:
        return future.result()
    if error is not None and (is_jobs_own(error) or not isinstance(error, Exception)):
        raise error
    if task.failures < _MOST_FAILURES:
        return None
    raise error or OSError(
        f"The executor lost the same runs {task.failures + 1} times. See that its workers are "
        "alive and have enough memory, and run again: a checkpoint keeps what was finished."
    )


def _require_working_memory(jobs: Sequence[Job], plan: Plan) -> None:
    """An accelerator's chunks are sized to its memory, so they need no such check."""
    if plan.may_use_cpu and plan.executor is None:
        chunks = sum(-(-plan.runs // job.width) for job in jobs)
        require_memory(
            min(plan.workers, chunks) * max(job.width * job.bytes_per_run for job in jobs),
            "The runs in progress",
            "lower workers, or the size of the problem",
        )


def _tasks(turns: Iterator[_Series], n_series: int) -> Iterator[tuple[_Series, Task]]:
    """The jobs take turns, so that they compile side by side and a faulty one fails early."""
    idle = 0
    while idle < n_series:
        series = next(turns)
        if (task := series.next_task()) is None:
            idle += 1
        else:
            idle = 0
            yield series, task


@contextlib.contextmanager
def _executors(plan: Plan) -> Iterator[Callable[[str], Executor]]:
    """Gives the executor for each backend."""
    pools: dict[str, Executor] = {}

    def executor_on(backend: str) -> Executor:
        if plan.executor is not None:
            return plan.executor
        if backend not in pools:  # compiled calls release the GIL, so threads can use every core
            pools[backend] = ThreadPoolExecutor(plan.workers_on(backend), "jaxbandit")
        return pools[backend]

    finished = False
    try:
        yield executor_on
        finished = True
    finally:
        for pool in pools.values():
            pool.shutdown(wait=finished)  # a compilation cannot be interrupted: do not wait for one
