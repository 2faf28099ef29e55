"""The arguments that every study shares, checked, and the chunks that follow from them."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from jaxbandit import _checks
from jaxbandit._files import PathLike
from jaxbandit.montecarlo._job import Chunk, Job
from jaxbandit.montecarlo._machine import core_count, device_memory, find_devices

_MAX_RUNS = 2**40  # the positions of a stream
_WIDEST_BATCH = 2**20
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
        self.devices = find_devices(device)
        self.backend: str = self.devices[0].platform
        if workers is None:
            workers = core_count() if self.backend == "cpu" else len(self.devices)
            workers = workers if executor is None else max(workers, _LEAST_FOR_EXECUTOR)
        self.workers = _checks.integer("workers", workers)
        if executor is not None and not isinstance(executor, Executor):
            raise TypeError(f"executor must be a concurrent.futures.Executor, got {executor!r}")
        self.executor = executor
        self.checkpoint = None if checkpoint is None else _folder(checkpoint)
        self.progress = None if progress is None else _checks.flag("progress", progress)

    def width(self, job: Job) -> int:
        """Runs in a chunk: a block that stays in a CPU's cache, or an accelerator's wide batch."""
        if self.backend == "cpu":
            return job.width
        # Powers of two, so that few widths are ever compiled.
        share = -(-self.runs // len(self.devices))
        wanted = max(1 << (share - 1).bit_length(), job.width)
        room = max(device_memory(self.devices[0]) // (4 * job.bytes_per_run), 1)
        return min(wanted, 1 << (room.bit_length() - 1), _WIDEST_BATCH)

    def chunks(self, job: Job) -> Iterator[Chunk]:
        """The last chunk is as wide as the others. Its surplus runs are thrown away."""
        width = self.width(job)
        return (Chunk(np.uint64(self.seed), first, width) for first in range(0, self.runs, width))


def _folder(checkpoint: PathLike) -> Path:
    if not isinstance(checkpoint, str | os.PathLike):
        raise TypeError(f"checkpoint must be the path of a folder, got {checkpoint!r}")
    folder = Path(checkpoint).expanduser()
    if not next(place for place in (folder, *folder.absolute().parents) if place.exists()).is_dir():
        raise ValueError(f"checkpoint must be a folder, but a file is in the way of {folder}")
    return folder
