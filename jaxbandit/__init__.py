"""A JAX Monte Carlo laboratory for sequential decisions."""

from jaxbandit import (
    bandits,
    classification,
    clustering,
    contextual,
    holdout,
    identification,
    policies,
    theory,
)
from jaxbandit._load import load
from jaxbandit._parameters import static
from jaxbandit._version import __version__
from jaxbandit.regret import Comparison, RegretResult, replay, simulate
from jaxbandit.results import Result
from jaxbandit.step import Rollout, rollout
from jaxbandit.sweeps import SweepResult, sweep
from jaxbandit.tuning import Tuned, tune

__all__ = [
    "Comparison",
    "RegretResult",
    "Result",
    "Rollout",
    "SweepResult",
    "Tuned",
    "__version__",
    "bandits",
    "classification",
    "clustering",
    "contextual",
    "holdout",
    "identification",
    "load",
    "policies",
    "replay",
    "rollout",
    "simulate",
    "static",
    "sweep",
    "theory",
    "tune",
]
