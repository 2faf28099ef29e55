"""The regret of explore-then-commit: exact, and bounded."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit._types import FloatOrArray
from jaxbandit.theory._arguments import gaps_of, horizons, plain

_REACH = 12  # standard deviations beyond which a tail, below 1e-32, is left out


def etc_regret(means: ArrayLike, m: int, horizon: ArrayLike, sigma: float = 1.0) -> FloatOrArray:
    """The exact regret of `ETC(m)` on Gaussian arms: Σ Δᵢ [m + (n − mK) pᵢ], for mK ≤ n.

    pᵢ = ∫ φ(z) Πⱼ Φ(z + √m (μᵢ − μⱼ)/σ) dz, over j ≠ i, is the chance of committing to arm i.
    `means` has shape (K,). The result has the shape of `horizon`.

    >>> round(etc_regret([0.5, 0.0], m=20, horizon=1000), 6)
    37.323112
    """
    gaps, m = gaps_of(means), _checks.integer("m", m)
    after = _steps_after_exploring(m, len(gaps), horizon)
    lags = gaps * math.sqrt(m) / _checks.positive("sigma", sigma)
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
    means, m = _checks.vector("means", means, 0, 1), _checks.integer("m", m)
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
    gaps, m = gaps_of(means), _checks.integer("m", m)
    after = _steps_after_exploring(m, len(gaps), horizon)
    failures = np.exp(-m * (gaps / _checks.positive("sigma", sigma)) ** 2 / 4)
    return plain(m * gaps.sum() + after * (gaps @ failures))


def etc_tuned_bound(gap: float, horizon: ArrayLike, sigma: float = 1.0) -> FloatOrArray:
    """Two σ-subgaussian arms under `ETC.tuned`: Rₙ ≤ min(nΔ, 8σ² log(2n)/Δ + Δ + σ).

    The result has the shape of `horizon`.

    >>> round(etc_tuned_bound(0.5, horizon=1000), 2)
    123.11
    """
    gap, sigma = _checks.positive("gap", gap), _checks.positive("sigma", sigma)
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
