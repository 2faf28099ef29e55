"""Spread jobs over chunks and workers, and gather the chunks in a fixed order."""

import collections
import contextlib
import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait

import numpy as np

from jaxbandit.montecarlo._job import Job
from jaxbandit.montecarlo._machine import require_memory
from jaxbandit.montecarlo._plan import Plan
from jaxbandit.montecarlo._progress import progress_bar
from jaxbandit.montecarlo._task import Control, Outcome, Task, perform

_POLL_SECONDS = 0.1
_CHUNKS_PER_WORKER = 4  # in flight: enough to hide a slow chunk, few enough to bound memory


def run(jobs: Sequence[Job], plan: Plan) -> list[Outcome]:
    """Make `plan.runs` runs of each job. Every job sees the same stream for run r."""
    _require_working_memory(jobs, plan)
    controls = [Control() for _ in jobs]
    outcomes = [Outcome({}, {}) for _ in jobs]
    tasks = _tasks(jobs, controls, plan)
    in_flight: collections.deque[tuple[int, Task, Future]] = collections.deque()
    finished = 0
    with _executor(plan) as executor, progress_bar(plan.runs * len(jobs), plan.progress) as bar:
        try:
            while True:
                room = _CHUNKS_PER_WORKER * plan.workers - len(in_flight)
                for number, task in itertools.islice(tasks, room):
                    in_flight.append((number, task, executor.submit(perform, task)))
                if not in_flight:
                    return outcomes
                number, task, future = in_flight[0]
                if wait([future], timeout=_POLL_SECONDS).done:
                    # In order of runs, whichever finished first: sums depend on their order.
                    _absorb(outcomes[number], future.result(), task, plan.runs)
                    in_flight.popleft()
                    task.control.runs_in_progress.pop(task.chunk.first, None)
                    finished += task.size
                under_way = sum(sum(each.runs_in_progress.copy().values()) for each in controls)
                bar.update(int(finished + under_way) - bar.n)
        finally:
            for control in controls:
                control.cancelled = True
            for _, _, future in in_flight:
                future.cancel()


def _require_working_memory(jobs: Sequence[Job], plan: Plan) -> None:
    if plan.backend == "cpu" and plan.executor is None:
        chunks = sum(-(-plan.runs // job.width) for job in jobs)
        require_memory(
            min(plan.workers, chunks) * max(job.width * job.bytes_per_run for job in jobs),
            "The runs in progress",
            "lower workers, or the size of the problem",
        )


def _tasks(
    jobs: Sequence[Job], controls: Sequence[Control], plan: Plan
) -> Iterator[tuple[int, Task]]:
    """The jobs take turns, so that they compile side by side and a faulty one fails early."""
    devices = itertools.cycle(plan.devices)
    for turn in itertools.zip_longest(*(plan.chunks(job) for job in jobs)):
        for number, chunk in enumerate(turn):
            if chunk is not None:
                size = min(chunk.width, plan.runs - chunk.first)
                where = plan.backend, next(devices).id
                yield number, Task(jobs[number], chunk, size, *where, controls[number])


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


def _absorb(total: Outcome, part: Outcome, task: Task, runs: int) -> None:
    first = task.chunk.first
    for name, moments in part.moments.items():
        total.moments[name] = total.moments[name].merged(moments) if first else moments
    for name, values in part.kept.items():
        if not first:
            size = min(runs, task.job.kept[name] or runs)
            total.kept[name] = np.empty((*values.shape[:-1], size), values.dtype)
        total.kept[name][..., first : first + values.shape[-1]] = values
