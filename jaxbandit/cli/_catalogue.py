"""Everything that an experiment file can name."""

import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from numpy.typing import ArrayLike

from jaxbandit import (
    _checks,
    bandits,
    classification,
    clustering,
    contextual,
    holdout,
    identification,
    policies,
)
from jaxbandit._errors import InputError
from jaxbandit.regret import simulate
from jaxbandit.results import Result


class Part(NamedTuple):
    """An argument of a study that is an object, or `several`, of one of these `types`."""

    types: dict[str, Callable[..., Any]]
    several: bool = False
    inner: dict[str, Callable[..., Any]] | None = None  # of its arguments, if they are not its own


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


def _drifting(
    means: ArrayLike,
    times: ArrayLike,
    family: str = "bernoulli",
    sigma: ArrayLike = 1.0,
    names: list[Any] | None = None,
) -> bandits.Drifting:
    """A file holds no function, so the means move in straight lines between their `times`."""
    table, steps = _checks.array("means", means), _checks.vector("times", times, least=0)
    if table.ndim != 2 or len(table) != len(steps) or (np.diff(steps) <= 0).any():
        raise InputError("means must have a row for each of times, and times must increase")
    return bandits.Drifting(Partial(_between, steps, table), family, sigma, names=names)


def _between(steps: Array, table: Array, t: Array) -> Array:
    return jax.vmap(jnp.interp, (None, None, 1))(t, steps, table)


_BANDITS = _types(bandits, bandits.Bandit, "from_table")
del _BANDITS["Custom"], _BANDITS["FromPrior"]  # they take functions
_BANDITS["Drifting"] = _drifting
_POLICIES = _types(policies, policies.Policy)
_WORLDS = _types(contextual, bandits.Bandit) | {"contextual.from_table": contextual.from_table}
_CONTEXTUAL = _types(contextual, contextual.ContextualPolicy)
_PROCEDURES = _types(identification, identification.Procedure)

STUDIES: dict[str, tuple[Callable[..., Result], dict[str, Part]]] = {
    "regret": (
        simulate,
        {"bandit": Part(_BANDITS | _WORLDS), "policies": Part(_POLICIES | _CONTEXTUAL, True)},
    ),
    "identification": (
        identification.simulate,
        {"bandit": Part(_BANDITS), "procedures": Part(_PROCEDURES, True, _POLICIES)},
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
