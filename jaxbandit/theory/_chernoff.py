"""Lemma 46: Chernoff's bounds on a binomial X of mean μ."""

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit._types import FloatOrArray
from jaxbandit.theory._arguments import plain
from jaxbandit.theory._divergence import excess


def chernoff_upper_tail_bound(
    mean: ArrayLike, delta: ArrayLike, *, simple: bool = False
) -> FloatOrArray:
    """Lemma 46 (1): P(X > (1 + δ)μ) ≤ (e^δ/(1 + δ)^(1 + δ))^μ, for a binomial X of mean μ.

    With `simple`, it is the larger exp(−0.7 μδ log δ) of (3), for δ > 1. That 0.7 is numerical: the
    best constant is 0.7074. `mean` and `delta` broadcast.

    >>> round(chernoff_upper_tail_bound(mean=10, delta=1.0), 6)
    0.021006
    """
    mu, rise = _checks.array("mean", mean, 0), _checks.array("delta", delta, 0)
    if not _checks.flag("simple", simple):
        return plain(np.exp(-mu * _rate(rise)))
    if np.any(rise <= 1):
        raise InputError(f"simple=True needs delta above 1, got {rise.min():g}: leave it out")
    return plain(np.exp(-0.7 * mu * rise * np.log(rise)))


def chernoff_lower_tail_bound(
    mean: ArrayLike, delta: ArrayLike, *, simple: bool = False
) -> FloatOrArray:
    """Lemma 46 (2): P(X < (1 − δ)μ) ≤ (e^−δ/(1 − δ)^(1 − δ))^μ, for 0 < δ < 1.

    X is binomial, of mean μ. With `simple`, it is the larger exp(−δ²μ/2) of (4). `mean` and `delta`
    broadcast.

    >>> round(chernoff_lower_tail_bound(mean=8, delta=0.5, simple=True), 6)
    0.367879
    """
    mu, shortfall = _checks.array("mean", mean, 0), _checks.array("delta", delta)
    for value in shortfall[(shortfall <= 0) | (shortfall >= 1)]:
        _checks.fraction("delta", value)
    rate = shortfall**2 / 2 if _checks.flag("simple", simple) else _rate(-shortfall)
    return plain(np.exp(-mu * rate))


def _rate(change: Floats) -> Floats:
    """(1 + δ) log(1 + δ) − δ."""
    return excess(1 + change, np.ones_like(change), -change)
