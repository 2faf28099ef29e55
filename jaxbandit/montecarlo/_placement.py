"""Where a job runs, and in how wide chunks. It follows from the job and the hardware alone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxbandit.montecarlo._job import Chunk, Job, Workload
from jaxbandit.montecarlo._machine import device_memory

_NARROWEST_BATCH, _WIDEST_BATCH = 128, 2**20
# What starting a GPU and compiling for it take, beyond compiling for a CPU. On an H100, first
# calls took 3 to 7 s, against 1 s on its machine's CPU.
_GPU_DELAY_SECONDS = 4.0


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

    def chunks(self, seed: int, runs: int) -> Iterator[Chunk]:
        """The last chunk is as wide as the others. Its surplus runs are thrown away."""
        return (Chunk(np.uint64(seed), first, self.width) for first in range(0, runs, self.width))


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
    return _GPU_DELAY_SECONDS + on_gpu < on_cpu


def _batch(runs: int, devices: int) -> int:
    """A power of two, so that few widths are ever compiled."""
    share = -(-runs // devices)
    return min(max(1 << (share - 1).bit_length(), _NARROWEST_BATCH), _WIDEST_BATCH)


def _turns(runs: int, width: int, workers: int) -> int:
    return -(-runs // (width * workers))
