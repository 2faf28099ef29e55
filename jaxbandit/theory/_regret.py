"""Regret: its decomposition, its exact value for ETC, and the upper bounds of Algorithms 1 to 3."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import FloatOrArray
from jaxbandit.theory._arguments import gaps_of, horizons, per_arm, plain

_REACH = 12  # standard deviations beyond which a tail, below 1e-32, is left out


def regret_decomposition(means: ArrayLike, pulls: ArrayLike) -> float:
    """Theorem 4: Rₙ = Σ Δₐ E Tₐ(n), from the means and the expected pulls, both of shape (K,).

    >>> regret_decomposition([1.0, 0.5], pulls=[90, 10])
    5.0
    """
    gaps = gaps_of(means)
    return float(gaps @ per_arm("pulls", pulls, len(gaps)))


def etc_regret(means: ArrayLike, m: int, horizon: ArrayLike, sigma: float = 1.0) -> FloatOrArray:
    """The exact regret of `ETC(m)` on Gaussian arms: Σ Δᵢ [m + (n − mK) pᵢ], for mK ≤ n.

    pᵢ = ∫ φ(z) Πⱼ Φ(z + √m (μᵢ − μⱼ)/σ) dz, over j ≠ i, is the chance of committing to arm i.
    `means` has shape (K,). The result has the shape of `horizon`.

    >>> round(etc_regret([0.5, 0.0], m=20, horizon=1000), 6)
    37.323112
    """
    gaps, m = gaps_of(means), checks.integer("m", m)
    after = _steps_after_exploring(m, len(gaps), horizon)
    lags = gaps * math.sqrt(m) / checks.positive("sigma", sigma)
    # Over the winning mean x, in standard errors from the best arm's. The integrand is smooth, so
    # the trapezoid rule converges geometrically. Arm i wins near x = −lag/2.
    step = 1 / 16
    mean_gap = 0.0
    for x in np.arange(-3 * _REACH, _REACH, step):
        below = special.log_ndtr(x + lags)
        mean_gap += gaps @ np.exp(-((x + lags) ** 2) / 2 - below + below.sum())
    return plain(m * gaps.sum() + after * mean_gap * step / math.sqrt(2 * math.pi))


def etc_regret_bernoulli(means: ArrayLike, m: int, horizon: ArrayLike) -> FloatOrArray:
    """The exact regret of `ETC(m)` on Bernoulli arms: Σ Δᵢ [m + (n − mK) pᵢ], for mK ≤ n.

    With Sᵢ binomial and ties broken uniformly, over j ≠ i,
    pᵢ = Σₛ P(Sᵢ = s) ∫₀¹ Πⱼ [P(Sⱼ < s) + u P(Sⱼ = s)] du. Its cost grows as K²√m.
    `means` has shape (K,). The result has the shape of `horizon`.

    >>> round(etc_regret_bernoulli([0.5, 0.0], m=1, horizon=10), 6)  # a tie in half the runs
    1.5
    """
    means, m = checks.vector("means", means, 0, 1), checks.integer("m", m)
    gaps, best = gaps_of(means), means.max()
    after = _steps_after_exploring(m, len(gaps), horizon)
    reach = _REACH * (math.sqrt(m * best * (1 - best)) + _REACH / 3)
    least, most = max(0, int(m * best - reach)), min(m, int(m * best + reach))
    wins = np.arange(least, most + 2)[:, None]
    # By the beta function, as scipy.stats takes a second to import.
    below = special.betaincc(np.maximum(wins, 1), np.maximum(m - wins + 1, 1), means)
    below = np.select([wins == 0, wins > m], [0, 1], below)
    fewer, equal = below[:-1], np.maximum(np.diff(below, axis=0), 0)
    mean_gap = 0.0
    # The integrand is a polynomial of degree K − 1, for which this rule is exact.
    for u, weight in zip(*special.roots_sh_legendre(len(means) // 2 + 1), strict=True):
        beaten = fewer + u * equal
        share = np.divide(equal, beaten, out=np.zeros_like(equal), where=beaten > 0)
        mean_gap += weight * beaten.prod(axis=1) @ share @ gaps
    return plain(m * gaps.sum() + after * mean_gap)


def etc_bound(means: ArrayLike, m: int, horizon: ArrayLike, sigma: float = 1.0) -> FloatOrArray:
    """Theorem 11: `ETC(m)` has Rₙ ≤ m ΣΔᵢ + (n − mK) ΣΔᵢ exp(−mΔᵢ²/(4σ²)), for mK ≤ n.

    `means` has shape (K,), and the arms are σ-subgaussian. The result has the shape of `horizon`.

    >>> round(etc_bound([0.5, 0.0], m=20, horizon=1000), 2)
    147.52
    """
    gaps, m = gaps_of(means), checks.integer("m", m)
    after = _steps_after_exploring(m, len(gaps), horizon)
    failures = np.exp(-m * (gaps / checks.positive("sigma", sigma)) ** 2 / 4)
    return plain(m * gaps.sum() + after * (gaps @ failures))


def etc_tuned_bound(gap: float, horizon: ArrayLike, sigma: float = 1.0) -> FloatOrArray:
    """Two σ-subgaussian arms under `ETC.tuned`: Rₙ ≤ min(nΔ, 8σ² log(2n)/Δ + Δ + σ).

    The result has the shape of `horizon`.

    >>> round(etc_tuned_bound(0.5, horizon=1000), 2)
    123.11
    """
    gap, sigma = checks.positive("gap", gap), checks.positive("sigma", sigma)
    n = horizons(horizon)
    return plain(np.minimum(n * gap, 8 * sigma**2 * np.log(2 * n) / gap + gap + sigma))


def _steps_after_exploring(m: int, n_arms: int, horizon: ArrayLike) -> Floats:
    n = horizons(horizon)
    if np.any(n < m * n_arms):
        raise InputError(
            f"ETC needs m × arms ≤ horizon, got m={m}, {n_arms} arms and horizon={n.min():.0f}: "
            "lower m or raise the horizon"
        )
    return n - m * n_arms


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
    ratio = checks.positive("sigma", sigma) / checks.positive("epsilon", epsilon)
    return float(1 + 2 * ratio**2 * _g(checks.positive("level", level)))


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
    return gaps_of(means), horizons(horizon), checks.positive("sigma", sigma)


def _hardness(gaps: Floats, sigma: float) -> float:
    return float(np.sum(sigma**2 / gaps[gaps > 0]))


def _g(level: FloatOrArray) -> FloatOrArray:
    return level + np.sqrt(math.pi * level) + 1


def _log_f(n: Floats) -> Floats:
    return np.log1p(n * np.log(n) ** 2)


def _b(n: Floats) -> Floats:
    return 20 + 8 * _g(_log_f(n))
