"""The arguments that every study shares, and the devices and widths that follow from them."""

import functools
import os
import uuid
from collections.abc import Collection, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import jax

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError, warn
from jaxbandit._core.files import PathLike
from jaxbandit._core.types import DeviceLike
from jaxbandit._engine import machine
from jaxbandit._engine.compiling import holding
from jaxbandit._engine.machine import device_memory
from jaxbandit._engine.runner.job import Job, Workload

_NARROWEST_BATCH, _WIDEST_BATCH = 128, 2**20
# What float64 costs a card that is slow in it: with every core at work, and for a single run.
_FULL_SLOWDOWN, _NARROW_SLOWDOWN = 16, 2
_MAX_RUNS = 2**40  # the positions of a stream
_UNKNOWN_MEMORY = 2**32
_LEAST_FOR_EXECUTOR = 8  # an executor does not tell its size
_usual_device: ContextVar[DeviceLike] = ContextVar("usual_device", default=None)
_said: set[str] = set()


class Placement(NamedTuple):
    """A device of None is left to the worker, which has its own."""

    backend: str
    devices: Sequence[jax.Device | None]
    width: int

    @classmethod
    def on(
        cls,
        backend: str,
        devices: Sequence[jax.Device | None],
        job: Job,
        runs: int,
        memory: int = 0,
    ) -> "Placement":
        """A chunk is a block that stays in a CPU's cache, or an accelerator's wide batch."""
        if backend == "cpu":
            return cls(backend, devices, job.width)
        room = (memory or device_memory(devices[0])) // 4
        width = width_within(room, job.bytes_per_run, most=_batch(runs, len(devices)))
        return cls(backend, devices, width)


def width_within(room: int, per_run: int, *, least: int = 1, most: int) -> int:
    """How many runs to compute side by side, if each takes `per_run` of `room`, in any one unit.

    It is a power of two, as `least` and `most` must be, so that few widths are ever compiled and a
    narrower block divides a wider chunk. Bits can vary with it: a new cost changes results.
    """
    fitting = max(room // per_run, least)
    return min(1 << (fitting.bit_length() - 1), most)


def gpus_finish_first(workload: Workload, width: int, runs: int, cores: int, gpus: int) -> bool:
    """For a job whose chunks on a CPU have `width` runs. It asks the GPUs nothing."""
    on_cpu = _turns(runs, width, cores) * width * workload.core_seconds
    batch = _batch(runs, gpus)
    busy = batch * workload.core_seconds / workload.cores_per_gpu
    on_gpu = _turns(runs, batch, gpus) * max(workload.gpu_seconds, busy)
    return workload.delay + on_gpu < on_cpu


def on_card(workload: Workload, device: jax.Device | None) -> Workload:
    if not (workload.in_float64 and machine.is_slow_in_float64(device)):
        return workload
    return workload._replace(
        gpu_seconds=workload.gpu_seconds * _NARROW_SLOWDOWN,
        cores_per_gpu=workload.cores_per_gpu / _FULL_SLOWDOWN,
    )


def by_default_on(device: DeviceLike) -> AbstractContextManager[None]:
    """For the studies that are made inside, and that name no device."""
    return holding(_usual_device, device)


def warn_of_gpu(fault: object) -> None:
    """Once in a process, as a sweep would meet the same fault at every point."""
    if not _said:
        _said.add(str(fault))
        warn(f"The GPU cannot be used, so the study goes on with the CPU. {fault}")


def _batch(runs: int, devices: int) -> int:
    """A power of two, so that few widths are ever compiled."""
    share = -(-runs // devices)
    return min(max(1 << (share - 1).bit_length(), _NARROWEST_BATCH), _WIDEST_BATCH)


def _turns(runs: int, width: int, workers: int) -> int:
    return -(-runs // (width * workers))


class Plan:
    """How many runs to make, from which seed, and where."""

    def __init__(
        self,
        runs: int,
        seed: int,
        workers: int | None = None,
        device: DeviceLike = None,
        executor: Executor | None = None,
        checkpoint: PathLike | None = None,
        progress: bool | None = None,
    ) -> None:
        self.runs = checks.integer("runs", runs, most=_MAX_RUNS)
        self.seed = checks.seed(seed)
        if executor is not None and not isinstance(executor, Executor):
            raise InputTypeError(
                f"executor must be a concurrent.futures.Executor, got {executor!r}"
            )
        self.executor = executor
        #: Whether the workers are other processes, whose devices need not be those of this one.
        self.is_remote = executor is not None and not isinstance(executor, ThreadPoolExecutor)
        device = _usual_device.get() if device is None else device
        self._devices = _remote_devices(device) if self.is_remote else _local_devices(device)
        if workers is None:
            first = next(iter(self._devices.values()))
            workers = machine.core_count() if self.may_use_cpu else len(first)
            workers = workers if executor is None else max(workers, _LEAST_FOR_EXECUTOR)
        self.workers = checks.integer("workers", workers)
        self.checkpoint = None if checkpoint is None else _folder(checkpoint)
        self.progress = None if progress is None else checks.flag("progress", progress)

    @property
    def may_use_cpu(self) -> bool:
        return "cpu" in self._devices

    def place(self, job: Job, begun_on: Collection[str] = ()) -> Placement:
        """On a backend that the job was `begun_on`, or else on the one expected to finish first."""
        backends = [name for name in self._devices if name in begun_on] or list(self._devices)
        backend = backends[0]
        if len(backends) > 1:
            # Not `workers`, unless it counts a cluster's cores: it must not change a run's bits.
            cores = machine.core_count() if self.executor is None else self.workers
            gpus = self.workers if self.is_remote else len(self._devices["gpu"])
            workload = on_card(job.workload, self._devices["gpu"][0])
            if gpus_finish_first(workload, job.width, self.runs, cores, gpus):
                backend = "gpu"
        if not self.is_remote or backend == "cpu":
            return self._place_here(job, backend)
        if self.may_use_cpu and not self._workers_gpu_memory:
            return self.place_on_cpu(job)
        memory = self._workers_gpu_memory or _UNKNOWN_MEMORY
        return Placement.on(backend, [None] * self.workers, job, self.runs, memory)

    def place_on_cpu(self, job: Job) -> Placement:
        return Placement.on("cpu", self._devices["cpu"], job, self.runs)

    def _place_here(self, job: Job, backend: str) -> Placement:
        try:
            return Placement.on(backend, self._devices[backend], job, self.runs)
        except jax.errors.JaxRuntimeError as error:  # from asking a broken card for its memory
            if backend == "cpu" or not self.may_use_cpu:
                raise
            warn_of_gpu(error)
            return self.place_on_cpu(job)

    @functools.cached_property
    def _workers_gpu_memory(self) -> int:
        """The least among the workers that answer and have a GPU, or 0."""
        assert self.executor is not None
        asked = [self.executor.submit(_survey, uuid.uuid4().hex) for _ in range(self.workers)]
        try:
            wait(asked)
            found = [each.result() for each in asked if not (each.cancelled() or each.exception())]
        finally:
            for future in asked:
                future.cancel()
        return min(filter(None, found), default=0)

    def workers_on(self, backend: str) -> int:
        """A GPU that works beside the CPU takes one chunk at a time, which is sized to fill it."""
        is_beside = backend != "cpu" and self.may_use_cpu
        return min(self.workers, len(self._devices[backend])) if is_beside else self.workers


def _local_devices(device: DeviceLike) -> dict[str, list[jax.Device | None]]:
    given = machine.host_devices() if device is None else machine.find_devices(device)
    devices = {given[0].platform: given}
    # Every study adds up in float64, which other accelerators lack, so they must be asked for.
    if device is None and (gpus := machine.devices_of("gpu")):
        devices["gpu"] = gpus
    elif device is None and (fault := machine.start_fault()):
        warn_of_gpu(fault)
    return devices


def _remote_devices(device: DeviceLike) -> dict[str, list[jax.Device | None]]:
    if device is None:
        return {"cpu": [None], "gpu": [None]}
    if device in ("gpu", "cuda", "rocm"):
        return {"gpu": [None]}
    return {machine.find_devices(device)[0].platform: [None]}


def _survey(_: str) -> int:
    """The argument keeps Dask from answering many such calls with one."""
    return machine.gpu_memory()


def _folder(checkpoint: PathLike) -> Path:
    if not isinstance(checkpoint, str | os.PathLike):
        raise InputTypeError(f"checkpoint must be the path of a folder, got {checkpoint!r}")
    folder = Path(checkpoint).expanduser()
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise InputError(f"checkpoint must be a folder, but a file is in the way of {folder}")
    return folder
