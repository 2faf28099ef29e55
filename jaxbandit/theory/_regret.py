"""Gaps, horizons and the decomposition of regret."""

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._types import FloatOrArray


def gaps_of(means: ArrayLike) -> Floats:
    means = _checks.vector("means", means)
    return means.max() - means


def horizons(horizon: ArrayLike, least: int = 1) -> Floats:
    return _checks.integers("horizon", horizon, least).astype(np.float64)


def plain(values: ArrayLike) -> FloatOrArray:
    """A float for a single value, and otherwise an array."""
    values = np.asarray(values, np.float64)
    return values if values.ndim else float(values)


def per_arm(name: str, values: ArrayLike, n_arms: int) -> Floats:
    values = _checks.vector(name, values, least=0)
    if len(values) != n_arms:
        raise ValueError(f"{name} has {len(values)} entries for {n_arms} arms: give one for each")
    return values


def regret_decomposition(means: ArrayLike, pulls: ArrayLike) -> float:
    """Theorem 4: Rₙ = Σ Δₐ E Tₐ(n), from the means and the expected pulls, both of shape (K,).

    >>> regret_decomposition([1.0, 0.5], pulls=[90, 10])
    5.0
    """
    gaps = gaps_of(means)
    return float(gaps @ per_arm("pulls", pulls, len(gaps)))
