"""The Monte Carlo runner that every study shares. Internal: it may change between releases."""

from jaxbandit.montecarlo._compile import compiled, pinned_settings
from jaxbandit.montecarlo._job import Advance, Chunk, Job
from jaxbandit.montecarlo._machine import require_memory
from jaxbandit.montecarlo._moments import Moments
from jaxbandit.montecarlo._plan import Plan
from jaxbandit.montecarlo._random import Stream
from jaxbandit.montecarlo._runner import Outcome, run

__all__ = [
    "Advance",
    "Chunk",
    "Job",
    "Moments",
    "Outcome",
    "Plan",
    "Stream",
    "compiled",
    "pinned_settings",
    "require_memory",
    "run",
]
