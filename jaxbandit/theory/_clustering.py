"""The errors of Thuot's Algorithms 4 and 5, which cluster arms."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import FloatOrArray
from jaxbandit.theory._arguments import counts, dimensions, groups, plain, signal
from jaxbandit.theory._risk_bounds import nearest_mean_risk_bound, plug_in_risk_bound
from jaxbandit.theory._risks import cosine_rule, plug_in_risk

_MOST_OTHERS = 18
_CERTAIN = 1e5  # an s beyond which no mistake has a probability that a float can hold


def symmetric_pair_posterior(
    first_pulls: ArrayLike, other_pulls: ArrayLike, separation: float, sigma: float = 1.0
) -> Floats:
    """Lemma 41, corrected: each other arm's probability of being in the first arm's group.

    The means are ±Δ by independent fair signs, and Δ is uniform on the sphere of radius
    `separation`. Given all the pulls, the signs eⱼ = YⱼY₁ have a law proportional to the mean over
    the sphere of exp(⟨S + Σ eⱼXⱼ, Δ⟩/σ²), where S is the sum of the first arm's pulls. That mean is
    a Bessel function, and every choice of signs is added up.

    `first_pulls` has shape (m, d). `other_pulls` has shape (k, d), one pull an arm, with k ≤ 18.
    The result has shape (k,). With k = 1 it exceeds ½ just when Algorithm 4 says so. With more, the
    other arms can overturn that, as the last three do here for the first:

    >>> others = [[0.1, -2.0], [2.0, 2.0], [2.0, 2.0], [2.0, 2.0]]
    >>> (symmetric_pair_posterior([[1.0, 0.0]], others, separation=2.0) > 0.5).tolist()
    [False, True, True, True]
    """
    first = checks.array("first_pulls", first_pulls)
    others = checks.array("other_pulls", other_pulls)
    if first.ndim != 2 or first.shape[1:] != others.shape[1:] or 0 in (first.size, others.size):
        raise InputError(
            f"first_pulls has shape {first.shape} and other_pulls {others.shape}: give both a row "
            "for each pull, and the same columns"
        )
    k, dim = others.shape
    if k > _MOST_OTHERS:
        raise InputError(f"other_pulls has {k} arms, so 2^{k} cases: give at most {_MOST_OTHERS}")
    sigma = checks.positive("sigma", sigma)
    s = checks.real("separation", separation, 0) / sigma
    # Only lengths matter, so k + 1 coordinates are enough.
    vectors = np.linalg.qr(np.vstack([first.sum(axis=0), others]).T / sigma).R.T
    same = (np.arange(2**k)[:, None] >> np.arange(k)) & 1
    lengths = np.linalg.norm(vectors[0] + (2 * same - 1) @ vectors[1:], axis=1)
    likelihoods = _log_sphere_mean(s * lengths, dim)
    if not np.isfinite(likelihoods).all():
        raise InputError(f"separation/sigma = {s:g} overflows on these pulls: give a smaller case")
    return np.minimum(special.softmax(likelihoods) @ same, 1)


def _log_sphere_mean(z: Floats, dim: int) -> Floats:
    """log E exp(z u₁), for u uniform on the unit sphere: log ₀F₁(; d/2; z²/4)."""
    order = dim / 2 - 1
    with np.errstate(all="ignore"):  # each form fails where the other is used
        scaled = special.ive(order, z)
        bessel = np.log(scaled) + z + special.gammaln(dim / 2) - order * np.log(z / 2)
        series = np.log(special.hyp0f1(dim / 2, z**2 / 4))
    return np.where((z > 1) & (scaled > 1e-290), bessel, series)


# Algorithm 4, on n arms with means ±Δ: the exact law of its error, and Lemma 40.
#
# Given the first arm's average, each other arm is wrong with probability p = Φ(−s C(s√(n + 1))),
# with C as in `plug_in_risk`. So J ~ Binomial(n − 1, p) are, and the error is min(J, n − J)/n.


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

    s = min(float(signal(checks.real("separation", separation), sigma)), _CERTAIN)
    n = checks.integer("n_arms", n_arms, least=2, most=10**6)
    d = int(dimensions(checks.integer("dim", dim)))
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
    if checks.flag("sharp", sharp):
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


class RepresentativesSizes(NamedTuple):
    """How Algorithm 5 spends its first 2n pulls."""

    n_candidates: int
    """N, the arms drawn in search of one from each group."""
    candidate_pulls: int
    """T_δ, the pulls of each of them."""
    representative_pulls: int
    """m, the fresh pulls of each representative."""


def representatives_sizes(n_arms: int, n_groups: int, delta: float) -> RepresentativesSizes:
    """Algorithm 5's N = ⌈(32/9) K log(K/δ)⌉, T_δ = ⌊n/N⌋ and m = ⌊n/K⌋, for N ≤ n.

    >>> tuple(representatives_sizes(n_arms=1200, n_groups=3, delta=0.01))
    (61, 19, 400)
    """
    n, k = checks.integer("n_arms", n_arms), groups(n_groups)
    drawn = math.ceil(32 / 9 * k * (math.log(k) - math.log(checks.fraction("delta", delta))))
    if drawn > n:
        raise InputError(
            f"with n_groups={k} and delta={delta:g}, Algorithm 5 draws {drawn} distinct arms, but "
            f"n_arms={n}: raise delta or n_arms"
        )
    return RepresentativesSizes(drawn, n // drawn, n // k)


def representatives_separation(
    n_arms: int, dim: int, delta: float, n_groups: int = 2, sigma: float = 1.0
) -> float:
    """The least Δ that Theorem 42 covers: s² = 4(d + 2√(dℓ) + 2ℓ)/T_δ, where ℓ = log(N/δ).

    >>> round(representatives_separation(n_arms=1200, dim=10, delta=0.01, n_groups=3), 6)
    3.115464
    """
    sizes, d = representatives_sizes(n_arms, n_groups, delta), checks.integer("dim", dim)
    level = math.log(sizes.n_candidates) - math.log(delta)
    squared = 4 * (d + 2 * math.sqrt(d * level) + 2 * level) / sizes.candidate_pulls
    return checks.positive("sigma", sigma) * math.sqrt(squared)


def representatives_error_bound(
    separation: ArrayLike,
    n_arms: int,
    dim: int,
    delta: float,
    n_groups: int = 2,
    sigma: float = 1.0,
) -> FloatOrArray:
    """Theorem 42: on balanced groups, Algorithm 5 has E err ≤ 2δ + U_K(s, ⌊n/K⌋, d).

    U_K is `nearest_mean_risk_bound`. It needs Δ ≥ `representatives_separation`. The result has the
    shape of `separation`.

    >>> round(representatives_error_bound(3.2, n_arms=1200, dim=10, delta=0.01, n_groups=3), 6)
    0.032181
    """
    lengths = checks.array("separation", separation, 0)
    least = representatives_separation(n_arms, dim, delta, n_groups, sigma)
    if np.any(lengths < least):
        raise InputError(
            f"Theorem 42 needs a separation of at least {least:.7g} here, got "
            f"separation={lengths.min():.7g}: raise it, or raise n_arms"
        )
    n_train = n_groups * representatives_sizes(n_arms, n_groups, delta).representative_pulls
    return 2 * float(delta) + nearest_mean_risk_bound(lengths, n_train, dim, n_groups, sigma)
