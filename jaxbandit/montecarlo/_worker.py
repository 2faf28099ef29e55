"""What a task asks of the process that it finds itself in, which may be on another machine."""

import sys

import jax

from jaxbandit._errors import InputError
from jaxbandit.montecarlo import _machine
from jaxbandit.montecarlo._edition import is_opaque
from jaxbandit.montecarlo._job import Job

_confirmed_editions: set[str] = {""}


def device_for(
    backend: str, number: int | None, turn: int, may_use_cpu: bool
) -> tuple[str, jax.Device]:
    """The device of that `number`, or else this worker's own devices in `turn`; and its backend."""
    devices = _machine.devices_of(backend)
    if number is not None:
        return backend, next(device for device in devices if device.id == number)
    if not devices and may_use_cpu:
        backend, devices = "cpu", _machine.devices_of("cpu")
    if not devices:
        raise InputError(
            f"device is {backend!r}, but a worker has none: it has {jax.default_backend()!r}. "
            "Leave device out, or give the executor only workers that have one."
        )
    return backend, devices[turn % len(devices)]


def require_same_code(job: Job) -> None:
    """A module reaches a worker by name, without the changes that the caller made to it."""
    if job.edition in _confirmed_editions or is_opaque(job.edition):
        return
    if job.current_edition() != job.edition:
        raise InputError(
            "Your policy, procedure or sampler does something else on a worker than in the calling "
            "process. Give the workers the same modules, globals and version of JAX (here "
            f"{jax.__version__}), and restart them; or pass the values that vary as fields."
        )
    _confirmed_editions.add(job.edition)


def is_cancelled() -> bool:
    """Dask cannot stop a thread, and only marks its task."""
    distributed = sys.modules.get("distributed.worker")
    try:
        worker = distributed.get_worker()  # type: ignore[union-attr]
        task = worker.state.tasks.get(distributed.thread_state.key)  # type: ignore[union-attr]
    except (AttributeError, ValueError):  # this is no thread of a Dask worker
        return False
    return task is None or task.state == "cancelled"
