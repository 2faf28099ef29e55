"""The oracle inequalities of Rynkiewicz, *Inégalités Oracles pour le hold-out*.

N ≥ 2 candidates are fixed independently of n i.i.d. validation examples. The hold-out choice has
risk ê above the Bayes risk, and the best candidate ẽ (`best_excess`). Each bound is on E ê or,
given `delta`, on ê with probability at least 1 − δ. With ẽ left at 0, the slow and small-risk
bounds are on the excess over the best candidate. The result has the shape of `n`.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.types import FloatOrArray
from jaxbandit.theory._arguments import plain, sample_sizes
from jaxbandit.theory._concentration import hoeffding_maximum_bound


def holdout_excess_tail(n: ArrayLike, n_candidates: int, excess: ArrayLike) -> FloatOrArray:
    """§3.2: P(ê − ẽ > ε) ≤ 1 ∧ (N − 1) exp(−nε²/2), where ε is `excess`.

    The printed 2N exp(−2nε²) is false: a difference of two losses spans [−1, 1].

    >>> round(holdout_excess_tail(n=101, n_candidates=2, excess=0.19), 4)
    0.1615
    """
    exponent = sample_sizes(n) * checks.array("excess", excess, 0) ** 2 / 2
    return plain(np.exp(np.minimum(math.log(_count(n_candidates) - 1) - exponent, 0)))


def holdout_slow_bound(
    n: ArrayLike,
    n_candidates: int,
    *,
    best_excess: float = 0.0,
    delta: float | None = None,
    printed: bool = False,
) -> FloatOrArray:
    """§3.2: E ê ≤ ẽ + √(log N/(2n)). With probability 1 − δ, ê ≤ ẽ + √(2 log((N − 1)/δ)/n).

    `printed=True` gives the source's bound on the mean, which has twice the root. It is true,
    but the best candidate's own deviation is centred, and so costs nothing.

    >>> round(holdout_slow_bound(n=1000, n_candidates=10), 4)
    0.0339
    """
    count, bias = _count(n_candidates), checks.real("best_excess", best_excess, 0, 1)
    factor = 2 if checks.flag("printed", printed) else 1
    if delta is None:
        return plain(bias + factor * hoeffding_maximum_bound(n, count))
    if printed:
        raise InputError("printed=True is for the mean, as the printed tail is false: drop delta")
    return plain(bias + np.sqrt(2 * _level(count - 1, delta) / sample_sizes(n)))


def holdout_small_risk_bound(
    n: ArrayLike,
    n_candidates: int,
    best_risk: float,
    *,
    best_excess: float = 0.0,
    delta: float | None = None,
    a: float | None = None,
) -> FloatOrArray:
    """§4.1: E ê ≤ ẽ + 16(log N + 1)/(3a(1 − a)n) + 2aL/(1 − a²), for the best risk L.

    With probability 1 − δ, ê ≤ ẽ + 16 log(N/δ)/(3a(1 − a)n) + 2aL/(1 − a). By default a is the
    best value in (0, 1).

    >>> round(holdout_small_risk_bound(n=100_000, n_candidates=10, best_risk=0.001), 5)
    0.00147
    """
    risk = checks.real("best_risk", best_risk, 0, 1)
    bias = checks.real("best_excess", best_excess, 0, 1)
    if bias > risk * (1 + 1e-9):
        raise InputError(f"best_excess is {bias!r}, but cannot exceed best_risk, which is {risk!r}")
    cost = 16 * _level(_count(n_candidates), delta) / (3 * sample_sizes(n))
    chosen = _best_a(cost, risk, delta) if a is None else checks.fraction("a", a)
    shrinkage = 1 - chosen**2 if delta is None else 1 - chosen
    return plain(bias + cost / (chosen * (1 - chosen)) + 2 * chosen * risk / shrinkage)


def holdout_noise_bound(
    n: ArrayLike,
    n_candidates: int,
    tau: ArrayLike,
    *,
    best_excess: float = 0.0,
    delta: float | None = None,
    theta: float | None = None,
) -> FloatOrArray:
    """The Theorem: E ê ≤ (1 + θ)[ẽ + (8/(3n) + 4τ*/θ)(log N + 1)].

    With probability 1 − δ it bounds ê, with log(N/δ) for log N + 1. `tau` is τ* for each n, from
    `holdout_tau` or `holdout_tsybakov_tau`. By default the bound is the infimum over 0 < θ < 1.

    >>> tau = holdout_tsybakov_tau(n=10_000, alpha=1.0, scale=0.5)
    >>> round(holdout_noise_bound(10_000, n_candidates=10, tau=tau), 5)
    0.00705
    """
    level, sizes = _level(_count(n_candidates), delta), sample_sizes(n)
    fixed = checks.real("best_excess", best_excess, 0, 1) + 8 * level / (3 * sizes)
    noise = 4 * checks.array("tau", tau, 0) * level
    if theta is None:
        least = (np.sqrt(fixed) + np.sqrt(noise)) ** 2  # at θ = √(noise/fixed), if that is below 1
        return plain(np.where(noise < fixed, least, 2 * (fixed + noise)))
    theta = checks.fraction("theta", theta)
    return plain((1 + theta) * (fixed + noise / theta))


def holdout_tsybakov_tau(n: ArrayLike, alpha: float, scale: float) -> FloatOrArray:
    """The Corollary: if P(f ≠ f*) ≤ (e(f)/H)^α, then τ* = (nH^α)^(−1/(2 − α)). H is `scale`.

    Massart's margin |2η − 1| ≥ h is the case α = 1, H = h. The printed τ* is the inverse of this.

    >>> round(holdout_tsybakov_tau(n=1000, alpha=1.0, scale=0.5), 6)
    0.002
    """
    alpha, scale = checks.share("alpha", alpha), checks.positive("scale", scale)
    return plain((sample_sizes(n) * scale**alpha) ** (-1 / (2 - alpha)))


def holdout_tau(n: ArrayLike, w: Callable[[float], float]) -> FloatOrArray:
    """The τ* > 0 that solves w(τ) = τ√n, for your own noise condition √P(f ≠ f*) ≤ w(e(f)).

    `w` takes and returns a float. It must not decrease, and w(x)/√x must not increase, which is
    checked on a grid. The printed condition, on Var 1{f ≠ f*}, does not give the Theorem.

    >>> round(holdout_tau(n=1000, w=lambda excess: (excess / 0.5) ** 0.5), 6)
    0.002
    """
    from scipy.optimize import brentq

    if not callable(w):
        raise InputTypeError(f"w must be a function of the excess risk, got {w!r}")

    def log_w(log_x: float) -> float:
        x = math.exp(log_x)
        return math.log(checks.positive(f"w({x:.3g})", w(x)))

    def root(size: float) -> float:
        # log w has a slope between 0 and ½, so the root lies between `start` and twice that.
        start = log_w(0) - math.log(size) / 2
        low, high = sorted([start, 2 * start])
        _check_modulus(log_w, min(low, 0) - 3, max(high, 0) + 0.1)
        return brentq(lambda u: log_w(u) - u - math.log(size) / 2, low - 0.1, high + 0.1)

    return plain(np.exp(np.vectorize(root, otypes=[float])(sample_sizes(n))))


def _check_modulus(log_w: Callable[[float], float], low: float, high: float) -> None:
    grid = np.linspace(low, high, 400)
    rises, slack = np.diff([log_w(u) for u in grid]), 1e-6  # w may be computed in float32
    for wrong, fault in (
        (rises < -slack, "w decreases"),
        (rises > np.diff(grid) / 2 + slack, "w(x)/√x increases"),
    ):
        if wrong.any():
            raise InputError(
                f"{fault} near x = {math.exp(grid[wrong.argmax()]):.3g}, which the Theorem "
                "forbids: give a larger w that rises, but no faster than √x"
            )


def _count(n_candidates: int) -> int:
    return checks.integer("n_candidates", n_candidates, least=2)


def _level(events: int, delta: float | None) -> float:
    return math.log(events) + (1 if delta is None else -math.log(checks.fraction("delta", delta)))


def _best_a(cost: Floats, risk: float, delta: float | None) -> Floats:
    if delta is not None:
        odds = np.sqrt(cost / (cost + 2 * risk))
        return odds / (1 + odds)
    from scipy.optimize.elementwise import find_root

    def slope(a: Floats, cost: Floats) -> Floats:
        """Has the sign of the derivative of the bound, which is convex."""
        return 2 * risk / cost * a**2 * (1 + a**2) - (1 - 2 * a) * (1 + a) ** 2

    return find_root(slope, (0.0, 0.75), args=(cost,)).x
