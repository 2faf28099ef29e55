"""A job for the runner's tests."""

import dataclasses
import time

import numpy as np

from jaxbandit._engine.runner.job import Advance, Job


@dataclasses.dataclass(frozen=True)
class Counting(Job):
    """Run r has the value r, and the curve r, 2r, 3r. Early chunks are the slowest."""

    width = 4
    bytes_per_run = 8
    averaged = ("curve", "value")
    kept = {"value": None, "curve": 6}  # noqa: RUF012

    def start(self, chunk):
        time.sleep(0.02 / (1 + chunk.first))
        return np.arange(chunk.first, chunk.first + chunk.width), 0

    def advance(self, state, effort):
        runs, step = state[0], state[1] + 1
        return Advance((runs, step), step / 3, rows={"curve": step * runs[None]})

    def finish(self, state):
        return {"value": state[0]}
