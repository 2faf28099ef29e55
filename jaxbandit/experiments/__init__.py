"""Adaptive experiments: design one, simulate it, and analyse the real one by the same rules."""

from jaxbandit.experiments._analyse import analyse
from jaxbandit.experiments._analysis import Analysis
from jaxbandit.experiments._design import Calibration, Design, Look, even_looks
from jaxbandit.experiments._result import ExperimentResult
from jaxbandit.experiments._simulate import calibrate, simulate

__all__ = [
    "Analysis",
    "Calibration",
    "Design",
    "ExperimentResult",
    "Look",
    "analyse",
    "calibrate",
    "even_looks",
    "simulate",
]
