"""Everything that an experiment file can name."""

import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from jaxbandit import bandits, classification, clustering, holdout, policies
from jaxbandit.regret import simulate
from jaxbandit.results import Result


class Part(NamedTuple):
    """An argument of a study that is an object, or `several`, of one of these `types`."""

    types: dict[str, Callable[..., Any]]
    several: bool = False


def _types(package: ModuleType, base: type, *more: str) -> dict[str, Callable[..., Any]]:
    """The package's concrete subclasses of `base`, their other constructors, and `more` names."""
    types = {name: getattr(package, name) for name in more}
    for name in package.__all__:
        kind = getattr(package, name)
        if inspect.isclass(kind) and issubclass(kind, base) and not inspect.isabstract(kind):
            types[name] = kind
            for method, value in vars(kind).items():
                if isinstance(value, classmethod) and not method.startswith("_"):
                    types[f"{name}.{method}"] = getattr(kind, method)
    return types


_BANDITS = _types(bandits, bandits.Bandit, "from_table")
del _BANDITS["Custom"], _BANDITS["FromPrior"]  # they take functions

STUDIES: dict[str, tuple[Callable[..., Result], dict[str, Part]]] = {
    "regret": (
        simulate,
        {"bandit": Part(_BANDITS), "policies": Part(_types(policies, policies.Policy), True)},
    ),
    "classification": (
        classification.simulate,
        {
            "mixture": Part(_types(classification, classification.Mixture)),
            "classifiers": Part(_types(classification, classification.Classifier), True),
        },
    ),
    "clustering": (
        clustering.simulate,
        {
            "arms": Part(_types(clustering, clustering.GaussianArms, "from_table")),
            "procedures": Part(_types(clustering, clustering.Procedure), True),
        },
    ),
    "holdout": (
        holdout.simulate,
        {
            "problem": Part(
                {
                    kind.__name__: kind
                    for kind in (holdout.Thresholds, holdout.ShrinkingThresholds, holdout.Resampled)
                }
            )
        },
    ),
}
