"""Algorithm 4, on n arms with means ±Δ: the exact law of its error, and Lemma 40.

Given the first arm's average, each other arm is wrong with probability p = Φ(−s C(s√(n + 1))),
with C as in `plug_in_risk`. So J ~ Binomial(n − 1, p) are, and the error is min(J, n − J)/n.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._types import FloatOrArray
from jaxbandit.theory._arguments import counts, dimensions, plain, signal
from jaxbandit.theory._cosine import cosine_rule
from jaxbandit.theory._risk_bounds import plug_in_risk_bound
from jaxbandit.theory._risks import plug_in_risk

_CERTAIN = 1e5  # an s beyond which no mistake has a probability that a float can hold


def symmetric_pair_error(
    separation: ArrayLike, n_arms: ArrayLike, dim: ArrayLike, sigma: float = 1.0
) -> FloatOrArray:
    """The exact mean share of arms that Algorithm 4 misplaces: E min(J, n − J)/n.

    J ~ Binomial(n − 1, p), p = Φ(−s C(s√(n + 1))). The first three arguments broadcast.

    >>> round(symmetric_pair_error(1.0, n_arms=20, dim=5), 7)
    0.1724174
    """
    return _elementwise(_mean_error, separation, n_arms, dim, sigma)


def symmetric_pair_recovery(
    separation: ArrayLike, n_arms: ArrayLike, dim: ArrayLike, sigma: float = 1.0
) -> FloatOrArray:
    """The exact probability that Algorithm 4 misplaces no arm: E (1 − p)ⁿ⁻¹.

    p = Φ(−s C(s√(n + 1))). The first three arguments broadcast.

    >>> round(symmetric_pair_recovery(1.0, n_arms=20, dim=5), 7)
    0.0238246
    """
    return _elementwise(_recovery, separation, n_arms, dim, sigma)


def symmetric_pair_error_law(
    separation: float, n_arms: int, dim: int, sigma: float = 1.0
) -> Floats:
    """The probability that Algorithm 4 misplaces j arms, for j = 0, …, n // 2.

    It is E[P(J = j) + P(J = n − j)], each value of J counted once, to about 10⁻¹² absolutely.

    >>> symmetric_pair_error_law(0.3, n_arms=7, dim=3).round(4)[0].item()
    0.0318
    """
    from scipy.stats import binom  # slow to import

    s = min(float(signal(_checks.real("separation", separation), sigma)), _CERTAIN)
    n = _checks.integer("n_arms", n_arms, least=2, most=10**6)
    d = int(dimensions(_checks.integer("dim", dim)))
    wrong, law = np.arange(n), np.zeros(n)
    for cosine, weight in zip(*cosine_rule(s * np.sqrt(n + 1), d, np.zeros_like), strict=True):
        p = special.ndtr(-s * cosine)
        law += weight * binom.pmf(wrong, n - 1, p if p > 1e-200 else 0.0)  # SciPy overflows there
    return np.bincount(np.minimum(wrong, n - wrong), law).astype(np.float64)


def symmetric_pair_error_bound(
    separation: ArrayLike,
    n_arms: ArrayLike,
    dim: ArrayLike,
    sigma: float = 1.0,
    *,
    sharp: bool = False,
) -> FloatOrArray:
    """Lemma 40: Algorithm 4 has E err ≤ 2 exp(−M), where M = min(s²/8, ns⁴/(16d)).

    With `sharp`, it is the smaller (1 − 1/n) R(s, n + 1, d). The first three arguments broadcast.

    >>> round(symmetric_pair_error_bound(1.0, n_arms=20, dim=5, sharp=True), 3)
    0.172
    """
    n = counts("n_arms", n_arms, least=2)
    if _checks.flag("sharp", sharp):
        return plain((1 - 1 / n) * plug_in_risk(separation, n + 1, dim, sigma))
    return plug_in_risk_bound(separation, n, dim, sigma)


def symmetric_pair_recovery_bound(
    separation: ArrayLike,
    n_arms: ArrayLike,
    dim: ArrayLike,
    sigma: float = 1.0,
    *,
    sharp: bool = False,
) -> FloatOrArray:
    """Lemma 40: P(err = 0) ≥ 1 − n × `symmetric_pair_error_bound`, which may be negative.

    That is 1 − 2n exp(−M), or with `sharp` 1 − (n − 1) R(s, n + 1, d). The first three arguments
    broadcast.

    >>> round(symmetric_pair_recovery_bound(8.0, n_arms=20, dim=5), 4)
    0.9866
    """
    each = symmetric_pair_error_bound(separation, n_arms, dim, sigma, sharp=sharp)
    return plain(1 - counts("n_arms", n_arms) * each)


def _elementwise(
    function: Callable[[float, float, float], float],
    separation: ArrayLike,
    n_arms: ArrayLike,
    dim: ArrayLike,
    sigma: float,
) -> FloatOrArray:
    s, n = np.minimum(signal(separation, sigma), _CERTAIN), counts("n_arms", n_arms, least=2)
    return plain(np.vectorize(function, otypes=[float])(s, n, dimensions(dim)))


def _mean_error(s: float, n: float, d: float) -> float:
    cosines, weights = cosine_rule(s * np.sqrt(n + 1), int(d), lambda c: special.log_ndtr(-s * c))
    p, half = np.maximum(special.ndtr(-s * cosines), 1e-300), n // 2
    # min(J, n − J) = J − (2J − n) 1{J > half}, and E[J f(J)] = (n − 1) p E f(1 + Bin(n − 2, p)).
    # The weights hold the factor p.
    mistakes = (n - 1) * (1 - 2 * _above(half - 1, n - 2, p)) + n * _above(half, n - 1, p) / p
    return float(weights @ mistakes / n)


def _above(count: float, trials: float, p: Floats) -> Floats:
    """P(Binomial(trials, p) > count)."""
    return special.betainc(count + 1, trials - count, p) if count < trials else np.zeros_like(p)


def _recovery(s: float, n: float, d: float) -> float:
    _, weights = cosine_rule(
        s * np.sqrt(n + 1), int(d), lambda c: (n - 1) * special.log_ndtr(s * c)
    )
    return min(float(weights.sum()), 1.0)
