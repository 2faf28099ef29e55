"""Yardsticks for clustering: where even pulls begin to show the groups, and the fewest pulls."""

import math

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import FloatOrArray
from jaxbandit.theory._arguments import plain
from jaxbandit.theory._identification import identification_lower_bound

_GAP = 1e-9  # between the least total and the one found, as a share of it
_TIGHTENING, _MOST_STEPS = 10, 50


def spectral_threshold(
    n_arms: ArrayLike, n_groups: ArrayLike, dim: ArrayLike, pulls_per_arm: ArrayLike
) -> FloatOrArray:
    """The separation s = Δ/σ below which even pulls hide the groups: s² = K√(d/n)/(2m).

    It is for n arms in K equal groups whose centres are all 2Δ apart, with m pulls of each arm.
    Below it, as n and d grow at a fixed K, the principal axes of the arms' means say nothing of the
    groups. The arguments broadcast. Baik, Ben Arous and Péché, *Phase transition of the largest
    eigenvalue for nonnull complex sample covariance matrices* (2005).

    >>> round(spectral_threshold(1200, 40, 2000, pulls_per_arm=10), 3)
    1.607
    """
    n, k = checks.integers("n_arms", n_arms, 2), checks.integers("n_groups", n_groups, 2)
    d, m = checks.integers("dim", dim), checks.array("pulls_per_arm", pulls_per_arm)
    checks.positive("pulls_per_arm", m.min(initial=1))
    if np.any(k > n):
        raise InputError(f"n_groups is {k.max():,}, more than the arms: lower it, or raise n_arms")
    return plain(np.sqrt(k * np.sqrt(d / n) / (2 * m)))


def clustering_lower_bound(
    centers: ArrayLike, sizes: ArrayLike, delta: float, sigma: float = 1.0
) -> float:
    """The mean pulls that any procedure needs to get every label right with chance 1 − `delta`.

    It is T* kl(δ, 1 − δ), where T* = 2σ² min max (nₖ/Wₖ + 1/Wⱼ)/‖νₖ − νⱼ‖². The least is over the
    groups' shares W of the pulls, and the most over the moves of one arm from a group k of at least
    two to another, j. `centers` ν has shape (K, d), and `sizes` nₖ has shape (K,). For K equal
    groups that are all 2Δ apart, T* = σ²(n + K)/(2Δ²). Yang, Zhong and Tan, *Optimal Clustering
    with Bandit Feedback* (2024).

    >>> round(clustering_lower_bound([[-1.0], [1.0]], [10, 10], delta=0.05), 2)
    29.15
    """
    from scipy.spatial.distance import pdist, squareform

    points, counts = checks.array("centers", centers), checks.integers("sizes", sizes)
    if points.ndim != 2 or not points.size or counts.shape != points.shape[:1]:
        raise InputError(
            f"centers has shape {points.shape} and sizes {counts.shape}: give a row and a size for "
            "each group"
        )
    factor = identification_lower_bound(1.0, delta)
    squares = squareform(pdist(points / checks.positive("sigma", sigma), "sqeuclidean"))
    can_move = (counts > 1)[:, None] & ~np.eye(len(counts), dtype=bool)
    if not (factor and can_move.any()):
        return 0.0
    if not squares[can_move].min() > 0:
        return math.inf
    return factor * 2 * _least_total(counts, np.where(can_move, squares, np.inf))


def _least_total(counts: np.ndarray, limits: Floats) -> float:
    """The least Σ 1/u, if nₖuₖ + uⱼ ≤ limits[k, j] for each pair.

    It is Newton's method on a logarithmic barrier. SciPy's solvers would hold a dense row for each
    of the K² pairs, and take minutes on a hundred groups.
    """
    start = np.minimum((limits / counts[:, None]).min(axis=1), limits.min(axis=0)) / 3
    # In these units each variable starts at 1, and each limit is 1 or is never reached.
    costs, leaving, joining = 1 / start, (counts * start)[:, None] / limits, start / limits
    x, barrier = np.ones(len(counts)), costs.sum() / limits.size
    while limits.size * barrier > _GAP * (costs / x).sum():
        barrier /= _TIGHTENING
        for _ in range(_MOST_STEPS):
            slack = 1 - leaving * x[:, None] - joining * x
            a, b = leaving / slack, joining / slack
            slope = barrier * (a.sum(axis=1) + b.sum(axis=0)) - costs / x**2
            curve = barrier * (a * b + (a * b).T + np.diag((a**2).sum(axis=1) + (b**2).sum(axis=0)))
            step = -np.linalg.solve(curve + np.diag(2 * costs / x**3), slope)
            x += step / max(1, 1.1 * (a * step[:, None] + b * step).max(), -2 * (step / x).min())
            if -slope @ step < _GAP * (costs / x).sum():
                break
    return float((costs / x).sum())
