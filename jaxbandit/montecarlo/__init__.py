"""The Monte Carlo runner that every study shares. Internal: it may change between releases."""

from jaxbandit.montecarlo._binomial import binomial, binomial_attempt, multinomial
from jaxbandit.montecarlo._compile import apart, compiled, on_host, pinned_settings, runs_on_cpu
from jaxbandit.montecarlo._edition import edition_in_force, edition_of, under
from jaxbandit.montecarlo._gamma import chi_square, gamma, log_gamma
from jaxbandit.montecarlo._job import Advance, Chunk, Job, Workload
from jaxbandit.montecarlo._machine import require_memory
from jaxbandit.montecarlo._moments import Moments
from jaxbandit.montecarlo._placement import width_within
from jaxbandit.montecarlo._plan import Plan, has_gpu
from jaxbandit.montecarlo._progress import part_of, progress_bar
from jaxbandit.montecarlo._random import Stream, float32_depth, scattered, threefry, uniform_from
from jaxbandit.montecarlo._ring import Ring
from jaxbandit.montecarlo._runner import rehearsal, run
from jaxbandit.montecarlo._task import Outcome, all_named_in, backends_of

__all__ = [
    "Advance",
    "Chunk",
    "Job",
    "Moments",
    "Outcome",
    "Plan",
    "Ring",
    "Stream",
    "Workload",
    "all_named_in",
    "apart",
    "backends_of",
    "binomial",
    "binomial_attempt",
    "chi_square",
    "compiled",
    "edition_in_force",
    "edition_of",
    "float32_depth",
    "gamma",
    "has_gpu",
    "log_gamma",
    "multinomial",
    "on_host",
    "part_of",
    "pinned_settings",
    "progress_bar",
    "rehearsal",
    "require_memory",
    "run",
    "runs_on_cpu",
    "scattered",
    "threefry",
    "under",
    "uniform_from",
    "width_within",
]
