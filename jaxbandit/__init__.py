"""A JAX Monte Carlo laboratory for sequential decisions."""

import importlib
from typing import TYPE_CHECKING

from jaxbandit._core.errors import InputError, InputTypeError, JaxbanditWarning
from jaxbandit._version import __version__

if TYPE_CHECKING:
    from jaxbandit._core.cache import cache_compilations
    from jaxbandit._core.parameters import scale, static
    from jaxbandit._results import Comparison, Result, concat
    from jaxbandit._studies.loading import load
    from jaxbandit._studies.regret import RegretResult, Rollout, replay, rollout, simulate
    from jaxbandit._studies.sweeps import SweepResult, sweep
    from jaxbandit._studies.tuning import Tuned, tune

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
    "cache_compilations",
    "classification",
    "clustering",
    "concat",
    "contextual",
    "experiments",
    "games",
    "holdout",
    "identification",
    "load",
    "policies",
    "replay",
    "rollout",
    "scale",
    "simulate",
    "static",
    "sweep",
    "theory",
    "tune",
]

# Each name is imported when it is first used, so that `jaxbandit --help` need not wait for JAX.
_HOMES = {
    "_core.cache": ("cache_compilations",),
    "_core.parameters": ("scale", "static"),
    "_results": ("Comparison", "Result", "concat"),
    "_studies.loading": ("load",),
    "_studies.regret": ("RegretResult", "Rollout", "replay", "rollout", "simulate"),
    "_studies.sweeps": ("SweepResult", "sweep"),
    "_studies.tuning": ("Tuned", "tune"),
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"jaxbandit.{home}"), name)
                return globals()[name]
        if name in __all__:
            return importlib.import_module(f"jaxbandit.{name}")
        raise AttributeError(f"module 'jaxbandit' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
