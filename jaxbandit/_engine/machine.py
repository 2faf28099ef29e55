"""The cores, devices and memory that a study can use."""

import contextlib
import functools
import importlib
import os
import threading
from collections.abc import Iterator, Sequence

import jax
import psutil
from threadpoolctl import ThreadpoolController

from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.types import DeviceLike

_start_faults: list[str] = []
_blas_lock = threading.Lock()


@functools.cache
def _first_process() -> int:
    return os.getpid()


def refuse_forked_process() -> None:
    """A fork copies none of JAX's threads, so the child would wait for them for ever."""
    if _first_process() != os.getpid():
        raise RuntimeError(
            "This process was forked from one that had already used JAX, which cannot run in it. "
            'Start processes with multiprocessing.get_context("spawn"), or simply run the studies '
            "in turn, as each one uses every core."
        )


def core_count() -> int:
    """Within the affinity and the quota that a batch scheduler or a container has set."""
    from dask.system import cpu_count

    return cpu_count()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """A study has a thread for each core, against which those of BLAS would fight.

    The limit holds for the whole process, and only the thread that set it can lift it.
    """
    if not _blas_lock.acquire(blocking=False):
        yield
        return
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _blas_lock.release()


@functools.cache
def _thread_pools() -> ThreadpoolController:
    importlib.import_module("scipy.linalg")  # JAX would load its BLAS only when it first needs it
    return ThreadpoolController()


def devices_of(backend: str | None) -> list[jax.Device]:
    """Empty where JAX has no such backend. Listing a GPU takes none of its memory."""
    try:
        return jax.local_devices(backend=backend)
    except RuntimeError as error:
        if "initialize" in str(error):  # JAX may say this only once
            _start_faults.append(str(error))
        return []


def start_fault() -> str | None:
    """Why a GPU that is installed did not start."""
    devices_of("cuda")
    return _start_faults[0] if _start_faults else None


def is_slow_in_float64(device: jax.Device | None) -> bool:
    """Of NVIDIA's cards, only those with a capability such as 8.0 or 9.0 are quick."""
    return not str(getattr(device, "compute_capability", ".0")).endswith(".0")


def host_devices() -> list[jax.Device]:
    """The CPU, unless JAX_PLATFORMS leaves it out."""
    return devices_of("cpu") or devices_of(None)


def find_devices(device: DeviceLike) -> list[jax.Device]:
    """The devices that a `device` argument other than None means."""
    if isinstance(device, str):
        if found := devices_of(device):
            return found
        if fault := start_fault():
            raise InputError(f'device is {device!r}, which did not start: use "cpu". {fault}')
        raise InputError(
            f"device is {device!r}, but JAX finds no such device here. "
            'Leave it out or use "cpu"; a GPU needs the `cuda` or `cuda12` extra.'
        )
    devices: list[jax.Device] = list(device) if isinstance(device, Sequence) else [device]
    if not devices or not all(isinstance(each, jax.Device) for each in devices):
        raise InputTypeError(f'device must be "cpu", "gpu", a jax.Device or a list, got {device!r}')
    if len({each.platform for each in devices}) > 1:
        raise InputError(f"device mixes platforms: {device!r}. Give devices of one kind.")
    return devices


def device_memory(device: jax.Device) -> int:
    return int((device.memory_stats() or {}).get("bytes_limit", 2**32))


def gpu_memory() -> int:
    """Of the first GPU here, or 0 if there is none."""
    gpus = devices_of("gpu")
    return device_memory(gpus[0]) if gpus else 0


def free_memory() -> int:
    """Within the limit of a container or a batch job, which kills a process that goes over it."""
    from distributed.system import memory_limit

    process = psutil.Process()
    free = min(
        psutil.virtual_memory().available, max(memory_limit() - process.memory_info().rss, 0)
    )
    if hasattr(psutil, "RLIMIT_AS"):
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            free = min(free, max(cap - process.memory_info().vms, 0))
    return int(free)


def require_memory(size: float, what: str, fix: str) -> None:
    """Refuse a request for `size` bytes that cannot be met, before any of it is allocated."""
    if size > 2**24 and size > (free := free_memory()):
        raise InputError(
            f"{what} would need about {size / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free: {fix}"
        )
