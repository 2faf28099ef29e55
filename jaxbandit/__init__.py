"""A JAX Monte Carlo laboratory for sequential decisions."""

from jaxbandit import bandits, classification, clustering, holdout, policies, theory
from jaxbandit._load import load
from jaxbandit._parameters import static
from jaxbandit._version import __version__
from jaxbandit.regret import Comparison, RegretResult, replay, simulate
from jaxbandit.results import Result

__all__ = [
    "Comparison",
    "RegretResult",
    "Result",
    "__version__",
    "bandits",
    "classification",
    "clustering",
    "holdout",
    "load",
    "policies",
    "replay",
    "simulate",
    "static",
    "theory",
]
