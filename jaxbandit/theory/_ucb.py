"""Upper bounds on the regret of Algorithms 2 and 3, for σ-subgaussian arms."""

import math

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._types import FloatOrArray
from jaxbandit.theory._arguments import gaps_of, horizons, plain


def ucb_bound(means: ArrayLike, horizon: ArrayLike, sigma: float = 1.0) -> FloatOrArray:
    """Theorem 12: `UCB` with δ = 1/n² has Rₙ ≤ 3 ΣΔᵢ + Σ 16σ² log n/Δᵢ, over Δᵢ > 0.

    `means` has shape (K,). The result has the shape of `horizon`, each with its own δ.

    >>> round(ucb_bound([0.5, 0.0], horizon=1000), 2)
    222.55
    """
    gaps, n, sigma = _arguments(means, horizon, sigma)
    return plain(3 * gaps.sum() + 16 * np.log(n) * _hardness(gaps, sigma))


def ucb_gap_free_bound(means: ArrayLike, horizon: ArrayLike, sigma: float = 1.0) -> FloatOrArray:
    """Theorem 13: `UCB` with δ = 1/n² has Rₙ ≤ 8σ√(nK log n) + 3 ΣΔᵢ.

    `means` has shape (K,). The result has the shape of `horizon`, each with its own δ.

    >>> round(ucb_gap_free_bound([0.5, 0.0], horizon=1000), 2)
    941.82
    """
    gaps, n, sigma = _arguments(means, horizon, sigma)
    return plain(8 * sigma * np.sqrt(n * len(gaps) * np.log(n)) + 3 * gaps.sum())


def exceedance_bound(level: float, epsilon: float, sigma: float = 1.0) -> float:
    """Lemma 14: for centred draws, E #{t: μ̂ₜ + σ√(2a/t) ≥ ε} ≤ 1 + 2σ² g(a)/ε².

    Here a is `level`, and g(a) = a + √(πa) + 1.

    >>> round(exceedance_bound(level=1.0, epsilon=0.5), 2)
    31.18
    """
    ratio = _checks.positive("sigma", sigma) / _checks.positive("epsilon", epsilon)
    return float(1 + 2 * ratio**2 * _g(_checks.positive("level", level)))


def anytime_ucb_bound(means: ArrayLike, horizon: ArrayLike, sigma: float = 1.0) -> FloatOrArray:
    """Theorem 15: `AnytimeUCB` has Rₙ ≤ Σ inf Δᵢ [1 + 5σ²/ε² + 2σ² g(log f(n))/(Δᵢ − ε)²].

    The sum is over Δᵢ > 0 and the infimum over 0 < ε < Δᵢ, with g(a) = a + √(πa) + 1 and
    f(n) = 1 + n log²n. `means` has shape (K,). The result has the shape of `horizon`.

    >>> round(anytime_ucb_bound([0.5, 0.0], horizon=1000), 2)
    248.51
    """
    gaps, n, sigma = _arguments(means, horizon, sigma)
    # The least value of A/ε² + B/(Δ − ε)² is (∛A + ∛B)³/Δ².
    least = (np.cbrt(5) + np.cbrt(2 * _g(_log_f(n)))) ** 3
    return plain(gaps.sum() + least * _hardness(gaps, sigma))


def anytime_ucb_simple_bound(
    means: ArrayLike, horizon: ArrayLike, sigma: float = 1.0
) -> FloatOrArray:
    """Corollary 16: `AnytimeUCB` has Rₙ ≤ Σ (Δᵢ + σ² Bₙ/Δᵢ), over Δᵢ > 0.

    Bₙ = 8 log f(n) + 8√(π log f(n)) + 28, which is at most 65 log n for n ≥ 2. The printed
    statement lacks the π. `means` has shape (K,). The result has the shape of `horizon`.

    >>> round(anytime_ucb_simple_bound([0.5, 0.0], horizon=1000), 2)
    321.95
    """
    gaps, n, sigma = _arguments(means, horizon, sigma)
    return plain(gaps.sum() + _b(n) * _hardness(gaps, sigma))


def anytime_ucb_gap_free_bound(
    means: ArrayLike, horizon: ArrayLike, sigma: float = 1.0
) -> FloatOrArray:
    """Corollary 16: `AnytimeUCB` has Rₙ ≤ ΣΔᵢ + 2σ√(nK Bₙ), with Bₙ as in the simple bound.

    `means` has shape (K,). The result has the shape of `horizon`.

    >>> round(anytime_ucb_gap_free_bound([0.5, 0.0], horizon=1000), 2)
    1134.43
    """
    gaps, n, sigma = _arguments(means, horizon, sigma)
    return plain(gaps.sum() + 2 * sigma * np.sqrt(n * len(gaps) * _b(n)))


def _arguments(means: ArrayLike, horizon: ArrayLike, sigma: float) -> tuple[Floats, Floats, float]:
    return gaps_of(means), horizons(horizon), _checks.positive("sigma", sigma)


def _hardness(gaps: Floats, sigma: float) -> float:
    return float(np.sum(sigma**2 / gaps[gaps > 0]))


def _g(level: FloatOrArray) -> FloatOrArray:
    return level + np.sqrt(math.pi * level) + 1


def _log_f(n: Floats) -> Floats:
    return np.log1p(n * np.log(n) ** 2)


def _b(n: Floats) -> Floats:
    return 20 + 8 * _g(_log_f(n))
