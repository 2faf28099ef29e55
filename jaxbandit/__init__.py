"""A JAX Monte Carlo laboratory for sequential decisions."""

import importlib
from typing import TYPE_CHECKING

from jaxbandit._errors import InputError, InputTypeError, JaxbanditWarning
from jaxbandit._version import __version__

if TYPE_CHECKING:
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
    from jaxbandit.regret import Comparison, RegretResult, replay, simulate
    from jaxbandit.results import Result, concat
    from jaxbandit.step import Rollout, rollout
    from jaxbandit.sweeps import SweepResult, sweep
    from jaxbandit.tuning import Tuned, tune

__all__ = [
    "Comparison",
    "InputError",
    "InputTypeError",
    "JaxbanditWarning",
    "RegretResult",
    "Result",
    "Rollout",
    "SweepResult",
    "Tuned",
    "__version__",
    "bandits",
    "classification",
    "clustering",
    "concat",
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

# Each name is imported when it is first used, so that `jaxbandit --help` need not wait for JAX.
_HOMES = {
    "_load": ("load",),
    "_parameters": ("static",),
    "regret": ("Comparison", "RegretResult", "replay", "simulate"),
    "results": ("Result", "concat"),
    "step": ("Rollout", "rollout"),
    "sweeps": ("SweepResult", "sweep"),
    "tuning": ("Tuned", "tune"),
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"jaxbandit.{home}"), name)
                return globals()[name]
        if name in __all__ or name in _HOMES:
            return importlib.import_module(f"jaxbandit.{name}")
        raise AttributeError(f"module 'jaxbandit' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
