"""Bounds on the risk of classifiers, and the separations that make it at most δ."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.types import FloatOrArray
from jaxbandit.theory._arguments import counts, groups, per_class, plain, signal

# Bounds on the risk of classifiers on equally likely classes N(centre, σ²I).
#
# `separation` is Δ, half the least distance between two centres, and s = Δ/σ. The arguments
# `separation`, `n_train` and `dim` broadcast. A bound is given as stated, even above 1.


def negative_inner_product_bound(
    norm: ArrayLike, variance_u: float, variance_v: float, dim: ArrayLike
) -> FloatOrArray:
    """P(⟨U, V⟩ ≤ 0) ≤ exp(−s⁴/(2W)), where W = s²(v₁ + v₂) + d v₁v₂.

    U ~ N(a, v₁I) and V ~ N(a, v₂I) are independent, and s = ‖a‖ is `norm`. This is Chernoff's
    method at λ = s²/W. It lies behind Theorems 32, 34 and 38. `norm` and `dim` broadcast.

    >>> round(negative_inner_product_bound(2.0, 1.0, 1.0, dim=8), 6)
    0.606531
    """
    v1, v2 = checks.positive("variance_u", variance_u), checks.positive("variance_v", variance_v)
    return plain(_chernoff(checks.array("norm", norm, 0), v1, v2, counts("dim", dim)))


def plug_in_risk_bound(
    separation: ArrayLike,
    n_train: ArrayLike,
    dim: ArrayLike,
    sigma: float = 1.0,
    *,
    sharp: bool = False,
) -> FloatOrArray:
    """Theorem 32: `plug_in_risk` ≤ 2 exp(−M), where M = min(s²/8, ns⁴/(16d)).

    With `sharp`, it is `negative_inner_product_bound` at the variances 1 and 1/n, which is at most
    exp(−1.6 M). The first three arguments broadcast.

    >>> round(plug_in_risk_bound(4.0, n_train=100, dim=10), 6)
    0.270671
    """
    s, n, d = signal(separation, sigma), counts("n_train", n_train), counts("dim", dim)
    if checks.flag("sharp", sharp):
        return plain(_chernoff(s, 1.0, 1 / n, d))
    return plain(2 * np.exp(-_exponent(s, n, d)))


def plug_in_risk_lower_bound(
    separation: ArrayLike,
    n_train: ArrayLike,
    dim: ArrayLike,
    sigma: float = 1.0,
    *,
    sharp: bool = False,
) -> FloatOrArray:
    """Theorem 33: `plug_in_risk` ≥ 0.15 exp(−32 M), where M = min(s²/8, ns⁴/(16d)).

    With `sharp`, it is the larger Φ(−s √((1 + ns²)/(d + ns²))), from Jensen's inequality. The first
    three arguments broadcast.

    >>> round(plug_in_risk_lower_bound(1.0, n_train=10, dim=5, sharp=True), 4)
    0.1959
    """
    s, n, d = signal(separation, sigma), counts("n_train", n_train), counts("dim", dim)
    if checks.flag("sharp", sharp):
        return plain(special.ndtr(-s * np.sqrt((1 + n * s**2) / (d + n * s**2))))
    return plain(0.15 * np.exp(-32 * _exponent(s, n, d)))


def nearest_mean_risk_bound(
    separation: ArrayLike, n_train: ArrayLike, dim: ArrayLike, n_groups: int = 2, sigma: float = 1.0
) -> FloatOrArray:
    """Each class's error under the nearest mean, with m = n/K points in each class, is at most

        U_K = (K − 1) exp(−s⁴/(2[s²(1 + 1/m) + d(2m + 1)/(4m²)])).

    This is the sharp form of Theorems 34 and 38. The first three arguments broadcast.

    >>> round(nearest_mean_risk_bound(3.2, n_train=1200, dim=10, n_groups=3), 6)
    0.012181
    """
    k = groups(n_groups)
    v = 1 / (2 * per_class(n_train, k))
    return plain((k - 1) * _chernoff(signal(separation, sigma), 1 + v, v, counts("dim", dim)))


def nearest_mean_two_class_bound(
    separation: ArrayLike, n_train: ArrayLike, dim: ArrayLike, sigma: float = 1.0
) -> FloatOrArray:
    """Theorem 34: `nearest_mean_risk` ≤ exp(−min(s², ns⁴/d)/7), with n/2 points in each class.

    It is false for unequal counts. The first three arguments broadcast.

    >>> round(nearest_mean_two_class_bound(3.0, n_train=10, dim=5), 6)
    0.276453
    """
    s, n = signal(separation, sigma), 2 * per_class(n_train, 2)
    return plain(np.exp(-np.minimum(s**2, n * s**4 / counts("dim", dim)) / 7))


def nearest_mean_simple_bound(
    separation: ArrayLike, n_train: ArrayLike, dim: ArrayLike, n_groups: int = 2, sigma: float = 1.0
) -> FloatOrArray:
    """Theorem 38: `nearest_mean_risk_bound` ≤ K exp(−(2/11) min(s², ns⁴/(Kd))).

    Each class has n/K points. The first three arguments broadcast.

    >>> round(nearest_mean_simple_bound(5.0, n_train=30, dim=5, n_groups=3), 6)
    0.031846
    """
    s, k = signal(separation, sigma), groups(n_groups)
    exponent = np.minimum(s**2, per_class(n_train, k) * s**4 / counts("dim", dim))
    return plain(k * np.exp(-2 / 11 * exponent))


def simplex_bayes_risk_bound(
    separation: ArrayLike, n_groups: int, sigma: float = 1.0
) -> FloatOrArray:
    """Theorem 36: the centres r eₖ, with r = √2 Δ, have Bayes risk ≤ 2K exp(−r²/(8σ²)).

    The result has the shape of `separation`.

    >>> round(simplex_bayes_risk_bound(4.0, n_groups=3), 6)
    0.109894
    """
    return plain(2 * groups(n_groups) * np.exp(-(signal(separation, sigma) ** 2) / 4))


def known_centers_risk_bound(
    separation: ArrayLike, n_groups: int, sigma: float = 1.0
) -> FloatOrArray:
    """Theorem 37: any K known centres have Bayes risk ≤ (K − 1) Φ(−s).

    The result has the shape of `separation`.

    >>> round(known_centers_risk_bound(2.0, n_groups=3), 6)
    0.0455
    """
    return plain((groups(n_groups) - 1) * special.ndtr(-signal(separation, sigma)))


def _exponent(s: Floats, n: Floats, d: Floats) -> Floats:
    return np.minimum(s**2 / 8, n * s**4 / (16 * d))


def _chernoff(s: Floats, v1: float | Floats, v2: float | Floats, d: Floats) -> Floats:
    first, second = s / np.sqrt(v1), s / np.sqrt(v2)  # free of the unit, so nothing overflows
    return np.exp(-((first * second) ** 2) / (2 * (first**2 + second**2 + d)))


def known_centers_separation(n_groups: int, delta: float, sigma: float = 1.0) -> float:
    """Theorem 37: with K known centres, the risk is at most δ once Δ ≥ σ√(2 log(2K/δ)).

    >>> round(known_centers_separation(n_groups=3, delta=0.01), 4)
    3.5769
    """
    level = math.log(2 * groups(n_groups)) - math.log(checks.fraction("delta", delta))
    return checks.positive("sigma", sigma) * math.sqrt(2 * level)


def plug_in_separation(
    n_train: ArrayLike, dim: ArrayLike, delta: float, sigma: float = 1.0
) -> FloatOrArray:
    """The Δ at which the sharp `plug_in_risk_bound` equals δ, so that the risk is at most δ.

    With L = log(1/δ) and b = L(1 + 1/n), s² = b + √(b² + 2Ld/n): s is of order
    max(√L, (Ld/n)^¼). `n_train` and `dim` broadcast.

    >>> round(plug_in_separation(n_train=100, dim=1000, delta=0.01), 4)
    3.9136
    """
    return _solve(1.0, 1 / counts("n_train", n_train), dim, 1, delta, sigma)


def nearest_mean_separation(
    n_train: ArrayLike, dim: ArrayLike, delta: float, n_groups: int = 2, sigma: float = 1.0
) -> FloatOrArray:
    """The Δ at which `nearest_mean_risk_bound` equals δ, so that the risk is at most δ.

    With L = log((K − 1)/δ), s is of order max(√L, (LKd/n)^¼). The remark after Theorem 38 has a
    square root for the fourth root, which is enough but more than needed. `n_train` and `dim`
    broadcast.

    >>> round(nearest_mean_separation(n_train=1200, dim=10, delta=0.01, n_groups=3), 4)
    3.2612
    """
    k = groups(n_groups)
    v = 1 / (2 * per_class(n_train, k))
    return _solve(1 + v, v, dim, k - 1, delta, sigma)


def symmetric_pair_separation(
    n_arms: ArrayLike, dim: ArrayLike, delta: float, sigma: float = 1.0
) -> FloatOrArray:
    """A Δ from which Algorithm 4 labels every arm correctly with probability at least 1 − δ.

    By Lemma 40, it is `plug_in_separation` for n + 1 points and the risk δ/(n − 1). `n_arms` and
    `dim` broadcast.

    >>> round(symmetric_pair_separation(n_arms=100, dim=10, delta=0.05), 4)
    3.928
    """
    n = counts("n_arms", n_arms, least=2)
    return _solve(1.0, 1 / (n + 1), dim, n - 1, delta, sigma)


def _solve(
    v1: float | Floats, v2: Floats, dim: ArrayLike, rivals: ArrayLike, delta: float, sigma: float
) -> FloatOrArray:
    """σ times the root s of rivals × exp(−s⁴/(2[s²(v₁ + v₂) + d v₁v₂])) = δ."""
    level = np.log(rivals) - math.log(checks.fraction("delta", delta))
    half = level * (v1 + v2)
    squared = half + np.sqrt(half**2 + 2 * level * counts("dim", dim) * v1 * v2)
    return plain(checks.positive("sigma", sigma) * np.sqrt(squared))
