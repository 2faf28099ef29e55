"""The Monte Carlo runner that every study shares. Internal: it may change between releases."""

from jaxbandit.montecarlo._binomial import binomial, binomial_attempt
from jaxbandit.montecarlo._compile import apart, compiled, pinned_settings
from jaxbandit.montecarlo._gamma import chi_square, gamma, log_gamma
from jaxbandit.montecarlo._job import Advance, Chunk, Job
from jaxbandit.montecarlo._machine import require_memory
from jaxbandit.montecarlo._moments import Moments
from jaxbandit.montecarlo._plan import Plan
from jaxbandit.montecarlo._progress import part_of, progress_bar
from jaxbandit.montecarlo._random import Stream, uniform_from
from jaxbandit.montecarlo._runner import rehearsal, run
from jaxbandit.montecarlo._task import Outcome

__all__ = [
    "Advance",
    "Chunk",
    "Job",
    "Moments",
    "Outcome",
    "Plan",
    "Stream",
    "apart",
    "binomial",
    "binomial_attempt",
    "chi_square",
    "compiled",
    "gamma",
    "log_gamma",
    "part_of",
    "pinned_settings",
    "progress_bar",
    "rehearsal",
    "require_memory",
    "run",
    "uniform_from",
]
