"""Arguments that the statements on Gaussian mixtures share."""

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats


def signal(separation: ArrayLike, sigma: float) -> Floats:
    """s = Δ/σ. No risk can be told from 0 beyond the cap, which keeps s⁴ finite."""
    lengths, sigma = _checks.array("separation", separation, 0), _checks.positive("sigma", sigma)
    with np.errstate(over="ignore"):
        return np.minimum(lengths / sigma, 1e30)


def counts(name: str, values: ArrayLike, least: int = 1) -> Floats:
    """Whole numbers as floats, whose products cannot wrap."""
    return _checks.integers(name, values, least).astype(np.float64)


def dimensions(dim: ArrayLike) -> Floats:
    """Beyond 10⁹, rounding would leave the exact laws fewer than six digits."""
    return _checks.integers("dim", dim, most=10**9).astype(np.float64)


def groups(n_groups: int) -> int:
    return _checks.integer("n_groups", n_groups, least=2)


def per_class(n_train: ArrayLike, n_groups: int) -> Floats:
    """m = n/K. With unequal counts the statements on the nearest mean are false."""
    n = counts("n_train", n_train)
    uneven = n % n_groups != 0
    if uneven.any():
        raise ValueError(
            f"the {n_groups} classes need equal counts, got n_train={n[uneven][0]:.0f}: "
            f"give a multiple of {n_groups}"
        )
    return n / n_groups
