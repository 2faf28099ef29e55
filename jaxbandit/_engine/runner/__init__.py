"""The Monte Carlo runner that every study shares."""

from jaxbandit._engine.runner.job import Advance, Chunk, Job, Moments, Workload
from jaxbandit._engine.runner.plan import Plan, by_default_on, width_within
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
    "by_default_on",
    "dry_run",
    "part_of",
    "progress_bar",
    "run",
    "width_within",
]
