"""The Monte Carlo runner that every study shares."""

from jaxbandit._engine.runner.job import Advance, Chunk, Job, Moments, Workload
from jaxbandit._engine.runner.plan import Plan, width_within
from jaxbandit._engine.runner.running import dry_run, part_of, progress_bar, run
from jaxbandit._engine.runner.task import Outcome, all_named_in, backends_of

__all__ = [
    "Advance",
    "Chunk",
    "Job",
    "Moments",
    "Outcome",
    "Plan",
    "Workload",
    "all_named_in",
    "backends_of",
    "dry_run",
    "part_of",
    "progress_bar",
    "run",
    "width_within",
]
