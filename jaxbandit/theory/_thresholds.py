"""A hold-out problem whose every quantity is known, and the exact law of the choice in it."""

import math
from typing import NamedTuple

import numpy as np
import scipy  # which imports `fft` when it is first used
from numpy.typing import ArrayLike, NDArray

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import FloatOrArray
from jaxbandit.theory._arguments import plain
from jaxbandit.theory._oracle import holdout_tsybakov_tau

_CELLS_AT_ONCE = 2**16
_ROUNDING = 1e-12


# A hold-out problem whose every quantity is known.
#
# X is uniform on [0, 1], and 2 P(Y = 1 | x) − 1 = h sign(2x − 1)|2x − 1|^(1/α − 1), where h is
# `margin` and both h and α lie in (0, 1]. The candidates are the rules 1{x > t}. The Bayes rule has
# t = ½, and the noise condition holds with H = hα.


def threshold_bayes_risk(margin: float, alpha: float = 1.0) -> float:
    """The Bayes risk (1 − hα)/2 of the model of `holdout.Thresholds`.

    >>> threshold_bayes_risk(margin=0.5)
    0.25
    """
    return (1 - checks.share("margin", margin) * checks.share("alpha", alpha)) / 2


def threshold_excess_risk(thresholds: ArrayLike, margin: float, alpha: float = 1.0) -> FloatOrArray:
    """The excess risk e(t) = (hα/2)|2t − 1|^(1/α) of each rule 1{x > t}, in `holdout.Thresholds`.

    >>> threshold_excess_risk([0.5, 0.75], margin=0.5)
    array([0.   , 0.125])
    """
    margin, alpha = checks.share("margin", margin), checks.share("alpha", alpha)
    t = checks.array("thresholds", thresholds, 0, 1)
    return plain(margin * alpha / 2 * np.abs(2 * t - 1) ** (1 / alpha))


def shrinking_thresholds(n: int, margin: float, alpha: float = 1.0) -> Floats:
    """Nine thresholds ½ + ju/4, j = −4, …, 4, whose outermost have excess risk τ*.

    That is u = ½(2τ*/(hα))^α. On this grid E ê/τ* is nearly constant in n, so it shows the rate
    n^(−1/(2 − α)). On a fixed grid, E ê − ẽ falls exponentially.

    >>> shrinking_thresholds(1000, margin=0.5)[[0, 4, 8]]
    array([0.496, 0.5  , 0.504])
    """
    scale = checks.share("margin", margin) * checks.share("alpha", alpha)
    tau = holdout_tsybakov_tau(checks.integer("n", n), alpha, scale)
    if 2 * tau > scale * (1 + 1e-12):
        raise InputError(
            f"A validation size of {n:,} is too small for a shrinking grid, which would leave "
            f"[0, 1]: take at least {np.ceil(2 ** (2 - alpha) / scale**2):,.0f}"
        )
    return 0.5 + np.arange(-4, 5) * min(2 * tau / scale, 1) ** alpha / 8


def threshold_cell_masses(
    thresholds: ArrayLike, margin: float, alpha: float = 1.0
) -> tuple[Floats, float]:
    """The chance of a 1 and of a 0 in each (tⱼ, tⱼ₊₁], shape (N − 1, 2), and of a point outside.

    >>> masses, outside = threshold_cell_masses([0.5, 0.75], margin=0.5)
    >>> masses.tolist(), outside
    ([[0.1875, 0.0625]], 0.75)
    """
    t = checks.rising_thresholds(thresholds)
    widths, drifts = np.diff(t), np.diff(threshold_excess_risk(t, margin, alpha))
    masses = np.stack([widths + drifts, widths - drifts], axis=1) / 2
    return masses.clip(min=0), float(t[0] + (1 - t[-1]))


# The exact law of the hold-out choice among thresholds.
#
# The empirical risks are a walk S, whose step over a cell is its count of 1s minus its count of 0s,
# and the choice is the walk's first minimum. Were the number of points Poisson, the steps would be
# independent, and so would be the events "S is lower here than anywhere before" and "no higher than
# anywhere after". The number of points is tracked by its generating function, at points z of the
# unit circle, and a Fourier sum then picks out a total of n.


class Grid(NamedTuple):
    """Where the sums are cut off: whatever is left out has probability under 1e-17."""

    circle: int  # points on the unit circle
    angles: int  # how many of them count, from z = 1 on: the others are conjugates, or negligible
    heights: int  # of the walk above its minimum
    depths: int  # of one step below that minimum
    cells: int

    @classmethod
    def of(cls, masses: Floats, outside: float, n: int) -> "Grid":
        circle = _reach(n) | 1
        # The points that fall outside every cell damp each term by exp(−n outside (1 − cos θ)).
        widest = 2 * math.asin(math.sqrt(20 / max(n * outside, 20)))
        angles = min(int(widest / (2 * math.pi) * circle), circle // 2) + 1
        drifts = n * np.abs(masses[:, 0] - masses[:, 1])
        heights = int(drifts.sum()) + _reach(n * masses.sum())
        depths = int(drifts.max(initial=0)) + _reach(n * masses.sum(axis=1).max(initial=0))
        return cls(circle, angles, heights, depths, len(masses))

    @property
    def work(self) -> float:
        return float(self.angles) * (self.heights + self.depths) * self.cells


def threshold_choice_law(
    thresholds: ArrayLike, n: int, margin: float, alpha: float = 1.0, *, most_work: float = 2e8
) -> Floats:
    """The probability that hold-out on n examples picks each candidate of `holdout.Thresholds`.

    `thresholds` and the result have shape (N,). Ties go to the smallest threshold. Probabilities
    below 1e-12, the size of the rounding error, are given as 0. A law that would take more
    than `most_work` operations is refused.

    >>> threshold_choice_law([0.5, 0.6], n=50, margin=0.5).round(4)
    array([0.9207, 0.0793])
    """
    masses, outside = threshold_cell_masses(thresholds, margin, alpha)
    n = checks.integer("n", n, most=checks.MAX_HORIZON)
    grid = Grid.of(masses, outside, n)
    if grid.work > most_work:
        raise InputError(
            f"The exact law for n={n:,} and {len(masses) + 1:,} thresholds would take too long: "
            "lower n, or use holdout.simulate"
        )
    law = np.zeros(len(masses) + 1)
    at_once = max(_CELLS_AT_ONCE // (grid.heights + grid.depths), 1)
    for first in range(0, grid.angles, at_once):
        angles = 2 * np.pi / grid.circle * np.arange(first, min(first + at_once, grid.angles))
        before = _records(n * masses, angles, grid, strict=True)
        after = _records(n * masses[::-1, ::-1], angles, grid, strict=False)[::-1]
        weights = np.exp(n * outside * np.expm1(1j * angles) - 1j * n * angles)
        law += ((before * after) @ (weights * np.where(angles > 0, 2, 1))).real
    law = np.where(law > _ROUNDING * law.sum(), law, 0)
    return law / law.sum()


def threshold_holdout_excess(
    thresholds: ArrayLike, n: ArrayLike, margin: float, alpha: float = 1.0
) -> FloatOrArray:
    """The exact E ê = Σ e(tₖ) P(k̂ = k) of `holdout.Thresholds`, in the shape of `n`.

    >>> round(threshold_holdout_excess([0.3, 0.45, 0.6, 0.8], n=30, margin=0.4), 7)
    0.0433114
    """
    sizes, excess = checks.integers("n", n), threshold_excess_risk(thresholds, margin, alpha)
    laws = (threshold_choice_law(thresholds, int(size), margin, alpha) for size in sizes.flat)
    return plain(np.reshape([law @ excess for law in laws], sizes.shape))


def threshold_pair_excess(offset: float, n: int, margin: float, alpha: float = 1.0) -> float:
    """The exact E ê for the two thresholds ½ and ½ + u, where u is `offset`.

    It is e Σ P(Bin(n, u) = c) P(Bin(c, ½ + e/(2u)) < c/2), with e = e(½ + u). Unlike
    `threshold_holdout_excess`, it keeps its digits when it is tiny.

    >>> round(threshold_pair_excess(0.1, n=50, margin=0.5), 8)
    0.00396725
    """
    from scipy.stats import binom

    u = checks.real("offset", checks.positive("offset", offset), 0, 0.5)
    n, excess = checks.integer("n", n, most=10**9), threshold_excess_risk(0.5 + u, margin, alpha)
    reach = 5 * _reach(n * u)  # beyond which the weights underflow
    counts = np.arange(max(int(n * u) - reach, 0), min(int(n * u) + reach, n) + 1)
    misled = binom.cdf((counts - 1) // 2, counts, min(0.5 + excess / (2 * u), 1))
    return float(excess * (binom.pmf(counts, n, u) @ misled))


def _reach(variance: float) -> int:
    """How far a sum of Poisson counts can stray from its mean, by Bernstein's inequality."""
    return int(9 * math.sqrt(variance)) + 30


def _records(rates: Floats, angles: np.ndarray, grid: Grid, strict: bool) -> NDArray[np.complex128]:
    """E z^(points so far) 1{the walk is at a record low}, shape (thresholds, angles)."""
    size = scipy.fft.next_fast_len(grid.heights + grid.depths)
    turns = 2 * np.pi * scipy.fft.fftfreq(size)
    up, down = (np.expm1(1j * (angles[:, None] + sign * turns)) for sign in (-1, 1))
    height = np.zeros((len(angles), size), complex)  # negative heights wrap round to the end
    height[:, 0] = 1
    records = [np.ones(len(angles), complex)]
    for rate_up, rate_down in rates:
        height = scipy.fft.ifft(scipy.fft.fft(height) * np.exp(rate_up * up + rate_down * down))
        below = height[:, grid.heights :].sum(axis=1)
        height[:, grid.heights :] = 0
        height[:, 0] += below
        records.append(below if strict else height[:, 0].copy())
    return np.array(records)
