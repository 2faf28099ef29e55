"""Turn a function of one run into one of many runs. Internal: it may change between releases.

It does what `jax.vmap` does, in the two layouts that are fast: `across_runs` puts the runs on the
last axis of each array, and `LaneProgram` gives each element of each array a vector of its own.
"""

from jaxbandit.batching._cost import operation_count, reads
from jaxbandit.batching._lanes import LaneProgram, NoLanesError
from jaxbandit.batching._per_run import PerRun, alone, is_marked, one_run, per_run, spread
from jaxbandit.batching._resuming import Suspended, resumable
from jaxbandit.batching._runs_last import across_runs, loop_state
from jaxbandit.batching._state import as_dtypes_of, settled_state
from jaxbandit.batching._vectors import Cell, Params, Vectors

__all__ = [
    "Cell",
    "LaneProgram",
    "NoLanesError",
    "Params",
    "PerRun",
    "Suspended",
    "Vectors",
    "across_runs",
    "alone",
    "as_dtypes_of",
    "is_marked",
    "loop_state",
    "one_run",
    "operation_count",
    "per_run",
    "reads",
    "resumable",
    "settled_state",
    "spread",
]
