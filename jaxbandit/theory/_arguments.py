"""The arguments that the statements share, checked, and the form of their answers."""

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import FloatOrArray


def plain(values: ArrayLike) -> FloatOrArray:
    """A float for a single value, and otherwise an array."""
    values = np.asarray(values, np.float64)
    return values if values.ndim else float(values)


def counts(name: str, values: ArrayLike, least: int = 1) -> Floats:
    """Whole numbers as floats, whose products cannot wrap."""
    return checks.integers(name, values, least).astype(np.float64)


def horizons(horizon: ArrayLike, least: int = 1) -> Floats:
    return counts("horizon", horizon, least)


def sample_sizes(n: ArrayLike) -> Floats:
    return counts("n", n)


def gaps_of(means: ArrayLike) -> Floats:
    means = checks.vector("means", means)
    return means.max() - means


def per_arm(name: str, values: ArrayLike, n_arms: int) -> Floats:
    values = checks.vector(name, values, least=0)
    if len(values) != n_arms:
        raise InputError(f"{name} has {len(values)} entries for {n_arms} arms: give one for each")
    return values


def signal(separation: ArrayLike, sigma: float) -> Floats:
    """s = Δ/σ. No risk can be told from 0 beyond the cap, which keeps s⁴ finite."""
    lengths, sigma = checks.array("separation", separation, 0), checks.positive("sigma", sigma)
    with np.errstate(over="ignore"):
        return np.minimum(lengths / sigma, 1e30)


def dimensions(dim: ArrayLike) -> Floats:
    """Beyond 10⁹, rounding would leave the exact laws fewer than six digits."""
    return checks.integers("dim", dim, most=10**9).astype(np.float64)


def groups(n_groups: int) -> int:
    return checks.integer("n_groups", n_groups, least=2)


def per_class(n_train: ArrayLike, n_groups: int) -> Floats:
    """m = n/K. With unequal counts the statements on the nearest mean are false."""
    n = counts("n_train", n_train)
    uneven = n % n_groups != 0
    if uneven.any():
        raise InputError(
            f"the {n_groups} classes need equal counts, got n_train={n[uneven][0]:.0f}: "
            f"give a multiple of {n_groups}"
        )
    return n / n_groups
