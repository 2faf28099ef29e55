"""The arguments that every study shares, checked, and the devices that follow from them."""

import os
from collections.abc import Collection
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from jaxbandit import _checks
from jaxbandit._files import PathLike
from jaxbandit.montecarlo import _machine
from jaxbandit.montecarlo._job import Job
from jaxbandit.montecarlo._placement import Placement, gpus_finish_first

_MAX_RUNS = 2**40  # the positions of a stream
_LEAST_FOR_EXECUTOR = 8  # an executor does not tell its size


class Plan:
    """How many runs to make, from which seed, and where."""

    def __init__(
        self,
        *,
        runs: int,
        seed: int,
        workers: int | None = None,
        device: Any = None,
        executor: Executor | None = None,
        checkpoint: PathLike | None = None,
        progress: bool | None = None,
    ) -> None:
        self.runs = _checks.integer("runs", runs, most=_MAX_RUNS)
        self.seed = _checks.integer("seed", seed, least=0, most=2**64 - 1)
        given = _machine.host_devices() if device is None else _machine.find_devices(device)
        self._devices = {given[0].platform: given}
        # Every study adds up in float64, which other accelerators lack, so they must be asked for.
        if device is None and (gpus := _machine.devices_of("gpu")):
            self._devices["gpu"] = gpus
        if workers is None:
            workers = _machine.core_count() if self.may_use_cpu else len(given)
            workers = workers if executor is None else max(workers, _LEAST_FOR_EXECUTOR)
        self.workers = _checks.integer("workers", workers)
        if executor is not None and not isinstance(executor, Executor):
            raise TypeError(f"executor must be a concurrent.futures.Executor, got {executor!r}")
        self.executor = executor
        self.checkpoint = None if checkpoint is None else _folder(checkpoint)
        self.progress = None if progress is None else _checks.flag("progress", progress)

    @property
    def may_use_cpu(self) -> bool:
        return "cpu" in self._devices

    def place(self, job: Job, begun_on: Collection[str] = ()) -> Placement:
        """On a backend that the job was `begun_on`, or else on the one expected to finish first."""
        backends = [name for name in self._devices if name in begun_on] or list(self._devices)
        backend = backends[0]
        if len(backends) > 1:
            # Not `workers`, unless it counts a cluster's cores: it must not change a run's bits.
            cores = _machine.core_count() if self.executor is None else self.workers
            gpus = len(self._devices["gpu"])
            if gpus_finish_first(job.workload, job.width, self.runs, cores, gpus):
                backend = "gpu"
        return Placement.on(backend, self._devices[backend], job, self.runs)

    def workers_on(self, backend: str) -> int:
        """A GPU that works beside the CPU takes one chunk at a time, which is sized to fill it."""
        is_beside = backend != "cpu" and self.may_use_cpu
        return min(self.workers, len(self._devices[backend])) if is_beside else self.workers


def has_gpu() -> bool:
    return bool(_machine.devices_of("gpu"))


def _folder(checkpoint: PathLike) -> Path:
    if not isinstance(checkpoint, str | os.PathLike):
        raise TypeError(f"checkpoint must be the path of a folder, got {checkpoint!r}")
    folder = Path(checkpoint).expanduser()
    if not next(place for place in (folder, *folder.absolute().parents) if place.exists()).is_dir():
        raise ValueError(f"checkpoint must be a folder, but a file is in the way of {folder}")
    return folder
