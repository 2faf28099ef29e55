"""Which arm is best, and when may I stop? Procedures at a fixed confidence or a fixed budget."""

from jaxbandit.identification._elimination import SequentialHalving, SuccessiveRejects
from jaxbandit.identification._fixed_budget import APT, UCBE, EvenBudget, FixedBudget
from jaxbandit.identification._fixed_confidence import FixedConfidence, RoundRobin
from jaxbandit.identification._goal import Goal
from jaxbandit.identification._live import Run, run
from jaxbandit.identification._lucb import LUCB
from jaxbandit.identification._procedure import Procedure, Status
from jaxbandit.identification._result import IdentificationResult
from jaxbandit.identification._simulate import simulate
from jaxbandit.identification._stopped import Stopped
from jaxbandit.identification._top_two import TopTwo
from jaxbandit.identification._track_and_stop import TrackAndStop

__all__ = [
    "APT",
    "LUCB",
    "UCBE",
    "EvenBudget",
    "FixedBudget",
    "FixedConfidence",
    "Goal",
    "IdentificationResult",
    "Procedure",
    "RoundRobin",
    "Run",
    "SequentialHalving",
    "Status",
    "Stopped",
    "SuccessiveRejects",
    "TopTwo",
    "TrackAndStop",
    "run",
    "simulate",
]
