"""A hold-out problem whose every quantity is known.

X is uniform on [0, 1], and 2 P(Y = 1 | x) − 1 = h sign(2x − 1)|2x − 1|^(1/α − 1), where h is
`margin` and both h and α lie in (0, 1]. The candidates are the rules 1{x > t}. The Bayes rule has
t = ½, and the noise condition holds with H = hα.
"""

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit._types import FloatOrArray
from jaxbandit.theory._arguments import plain
from jaxbandit.theory._oracle import holdout_tsybakov_tau


def threshold_bayes_risk(margin: float, alpha: float = 1.0) -> float:
    """The Bayes risk (1 − hα)/2 of the model of `holdout.Thresholds`.

    >>> threshold_bayes_risk(margin=0.5)
    0.25
    """
    return (1 - _checks.share("margin", margin) * _checks.share("alpha", alpha)) / 2


def threshold_excess_risk(thresholds: ArrayLike, margin: float, alpha: float = 1.0) -> FloatOrArray:
    """The excess risk e(t) = (hα/2)|2t − 1|^(1/α) of each rule 1{x > t}, in `holdout.Thresholds`.

    >>> threshold_excess_risk([0.5, 0.75], margin=0.5)
    array([0.   , 0.125])
    """
    margin, alpha = _checks.share("margin", margin), _checks.share("alpha", alpha)
    t = _checks.array("thresholds", thresholds, 0, 1)
    return plain(margin * alpha / 2 * np.abs(2 * t - 1) ** (1 / alpha))


def shrinking_thresholds(n: int, margin: float, alpha: float = 1.0) -> Floats:
    """Nine thresholds ½ + ju/4, j = −4, …, 4, whose outermost have excess risk τ*.

    That is u = ½(2τ*/(hα))^α. On this grid E ê/τ* is nearly constant in n, so it shows the rate
    n^(−1/(2 − α)). On a fixed grid, E ê − ẽ falls exponentially.

    >>> shrinking_thresholds(1000, margin=0.5)[[0, 4, 8]]
    array([0.496, 0.5  , 0.504])
    """
    scale = _checks.share("margin", margin) * _checks.share("alpha", alpha)
    tau = holdout_tsybakov_tau(_checks.integer("n", n), alpha, scale)
    if 2 * tau > scale * (1 + 1e-12):
        raise InputError(
            f"A validation size of {n:,} is too small for a shrinking grid, which would leave "
            f"[0, 1]: take at least {np.ceil(2 ** (2 - alpha) / scale**2):,.0f}"
        )
    return 0.5 + np.arange(-4, 5) * min(2 * tau / scale, 1) ** alpha / 8


def rising_thresholds(thresholds: ArrayLike) -> Floats:
    t = _checks.vector("thresholds", thresholds, 0, 1)
    if (wrong := np.diff(t) <= 0).any():
        first, second = t[wrong.argmax() :][:2].tolist()
        raise InputError(
            f"thresholds must increase, but {second!r} follows {first!r}: sort them, with no repeat"
        )
    return t


def cell_masses(thresholds: ArrayLike, margin: float, alpha: float) -> tuple[Floats, float]:
    """The chance of a 1 and of a 0 in each (tⱼ, tⱼ₊₁], shape (N − 1, 2), and of a point outside."""
    t = rising_thresholds(thresholds)
    widths, drifts = np.diff(t), np.diff(threshold_excess_risk(t, margin, alpha))
    masses = np.stack([widths + drifts, widths - drifts], axis=1) / 2
    return masses.clip(min=0), float(t[0] + (1 - t[-1]))
