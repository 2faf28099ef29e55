"""Turn a function of one run into one of many runs.

It does what `jax.vmap` does, in the two layouts that are fast: `across_runs` puts the runs on the
last axis of each array, and `LaneProgram` gives each element of each array a vector of its own.
"""

from jaxbandit._engine.batching.lanes import LaneProgram, NoLanesError
from jaxbandit._engine.batching.resuming import Suspended, resumable
from jaxbandit._engine.batching.runs_last import across_runs, loop_state
from jaxbandit._engine.batching.state import (
    PerRun,
    alone,
    as_dtypes_of,
    is_marked,
    one_run,
    per_run,
    settled_state,
    spread,
    where_changed,
    widened_like,
)
from jaxbandit._engine.batching.tracing import for_narrow_caller, operation_count, reads
from jaxbandit._engine.batching.vectors import Cell, Params, Vectors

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
    "for_narrow_caller",
    "is_marked",
    "loop_state",
    "one_run",
    "operation_count",
    "per_run",
    "reads",
    "resumable",
    "settled_state",
    "spread",
    "where_changed",
    "widened_like",
]
