"""Which arm is best, and when may I stop? Procedures at a fixed confidence or a fixed budget."""

from jaxbandit.identification._fixed_budget import (
    APT,
    UCBE,
    EvenBudget,
    FixedBudget,
    SequentialHalving,
    SuccessiveRejects,
)
from jaxbandit.identification._fixed_confidence import FixedConfidence, RoundRobin, Stopped
from jaxbandit.identification._live import Run, run
from jaxbandit.identification._procedure import Goal, Procedure, Status
from jaxbandit.identification._result import IdentificationResult
from jaxbandit.identification._sampling_rules import LUCB, TopTwo, TrackAndStop
from jaxbandit.identification._simulate import simulate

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
