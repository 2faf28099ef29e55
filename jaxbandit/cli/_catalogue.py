"""Everything that an experiment file or `--policy` can name. No text is evaluated."""

import ast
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
    bandits,
    classification,
    clustering,
    contextual,
    experiments,
    games,
    holdout,
    identification,
    policies,
)
from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import exported
from jaxbandit._protocol.bandit import family_of, noise_scale
from jaxbandit._results import Result
from jaxbandit._studies.regret import simulate
from jaxbandit.bandits import Bandit
from jaxbandit.policies import Policy

# Their sigma is the width of the rewards' range.
_TAKE_THE_RANGE = policies.SlidingWindowUCB, policies.DiscountedUCB, policies.MonitoredUCB
_WORDS = {"true": True, "false": False, "none": None}


class Part(NamedTuple):
    """An argument of a study that is an object, or `several`, of one of these `types`."""

    types: dict[str, Callable[..., Any]]
    several: bool = False
    inner: dict[str, Callable[..., Any]] | None = None  # of its arguments, if they are not its own


def _types(package: ModuleType, base: type, *more: str) -> dict[str, Callable[..., Any]]:
    """The package's concrete subclasses of `base`, their other constructors, and `more` names."""
    types = {name: getattr(package, name) for name in more}
    for name, kind in exported(package, base).items():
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
    table, steps = checks.array("means", means), checks.vector("times", times, least=0)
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
_GAMES, _AGENTS = _types(games, games.Game), _types(games, games.Agent)
_PROCEDURES = _types(identification, identification.Procedure)

STUDIES: dict[str, tuple[Callable[..., Result], dict[str, Part]]] = {
    "regret": (
        simulate,
        {
            "bandit": Part(_BANDITS | _WORLDS | _GAMES),
            "policies": Part(_POLICIES | _CONTEXTUAL | _AGENTS, True),
        },
    ),
    "identification": (
        identification.simulate,
        {"bandit": Part(_BANDITS), "procedures": Part(_PROCEDURES, True, _POLICIES)},
    ),
    "experiments": (
        experiments.simulate,
        {"bandit": Part(_BANDITS), "designs": Part({"Design": experiments.Design}, True)},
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


def defaults_for(bandit: Bandit) -> dict[str, Any]:
    return {"sigma": noise_scale(bandit), "family": family_of(bandit)}


def parse_policy(spec: str, defaults: dict[str, Any]) -> Policy:
    """`spec` is NAME, NAME(key=value, ...) or NAME:key=value,... `defaults` fill what it omits."""
    opening = min((spec.find(mark) for mark in "(:" if mark in spec), default=len(spec))
    name, rest = spec[:opening].strip(), spec[opening:].strip()
    kinds = exported(policies, Policy)
    kind = next((kinds[known] for known in kinds if _key(known) == _key(name)), None)
    if kind is None:
        raise InputError(f"--policy {name!r} is unknown. {checks.alternatives(name, kinds)}")
    signature = inspect.signature(kind)
    usage = f"{kind.__name__}({', '.join(f'{key}=...' for key in signature.parameters)})"
    try:
        call = ast.parse(f"f{rest}" if rest.startswith("(") else f"f({rest[1:]})", mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            raise SyntaxError
        keywords = {str(keyword.arg): _value(keyword.value, defaults) for keyword in call.keywords}
        if len(keywords) < len(call.keywords):
            raise SyntaxError
        given = signature.bind(
            *(_value(each, defaults) for each in call.args), **keywords
        ).arguments
    except (SyntaxError, RecursionError):
        raise InputError(
            f"Cannot read --policy {spec!r}: write {usage}, with plain values"
        ) from None
    except TypeError as error:
        raise InputError(f"--policy {spec!r}: {error}. Write {usage}") from None
    if kind in _TAKE_THE_RANGE:
        defaults = {} if defaults.get("family") == "bernoulli" else {"sigma": 2 * defaults["sigma"]}
    arguments = {key: defaults[key] for key in defaults.keys() & signature.parameters} | given
    if arguments.get("family", "gaussian") != "gaussian" and "sigma" not in given:
        del arguments["sigma"]
    return kind(**arguments)


def _key(name: str) -> str:
    return name.casefold().replace("-", "").replace("_", "")


def _value(node: ast.expr, defaults: dict[str, Any]) -> Any:
    named = node.func if isinstance(node, ast.Call) else node
    if isinstance(named, ast.Name) and _key(named.id) in map(_key, exported(policies, Policy)):
        return parse_policy(ast.unparse(node), defaults)  # one that a wrapper holds
    if isinstance(node, ast.Name):  # a shell has taken the quotes off a word
        return _WORDS.get(node.id.lower(), node.id)
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise SyntaxError from None
