"""Handing a job's tasks to an executor, without sending Dask a large table with each of them."""

import functools
from concurrent.futures import Executor, Future

import cloudpickle

from jaxbandit.montecarlo._job import Job
from jaxbandit.montecarlo._task import Outcome, Task, perform

_LARGE = 10**5  # bytes


class Courier:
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
