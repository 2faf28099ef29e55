"""Separations Δ, half the least distance between centres, that make an error at most δ."""

import math

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._types import FloatOrArray
from jaxbandit.theory._arguments import counts, groups, per_class, plain


def known_centers_separation(n_groups: int, delta: float, sigma: float = 1.0) -> float:
    """Theorem 37: with K known centres, the risk is at most δ once Δ ≥ σ√(2 log(2K/δ)).

    >>> round(known_centers_separation(n_groups=3, delta=0.01), 4)
    3.5769
    """
    level = math.log(2 * groups(n_groups)) - math.log(_checks.fraction("delta", delta))
    return _checks.positive("sigma", sigma) * math.sqrt(2 * level)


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
    level = np.log(rivals) - math.log(_checks.fraction("delta", delta))
    half = level * (v1 + v2)
    squared = half + np.sqrt(half**2 + 2 * level * counts("dim", dim) * v1 * v2)
    return plain(_checks.positive("sigma", sigma) * np.sqrt(squared))
