"""Tail bounds: subgaussian, for quadratic forms, and Chernoff's, Hoeffding's and Bernstein's."""

import math

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import FloatOrArray
from jaxbandit._families import excess
from jaxbandit.theory._arguments import counts, plain, sample_sizes


def subgaussian_tail_bound(
    epsilon: ArrayLike, n: ArrayLike = 1, sigma: float = 1.0
) -> FloatOrArray:
    """Lemma 8 and Corollary 9: P(mean − μ ≥ ε) ≤ exp(−nε²/(2σ²)), and likewise below.

    The mean is of n independent draws, each σ-subgaussian once centred. `epsilon` and `n`
    broadcast.

    >>> round(subgaussian_tail_bound(1.0, n=8, sigma=2.0), 6)
    0.367879
    """
    scaled = checks.array("epsilon", epsilon, 0) / checks.positive("sigma", sigma)
    return plain(np.exp(-counts("n", n) * scaled**2 / 2))


def bounded_subgaussian_sigma(low: float, high: float) -> float:
    """Lemma 10 (Hoeffding): if X lies in [a, b], then X − EX is (b − a)/2-subgaussian.

    X itself need not be, as the constant 1 shows.

    >>> bounded_subgaussian_sigma(0.0, 1.0)
    0.5
    """
    low, high = checks.real("low", low), checks.real("high", high)
    if high <= low:
        raise InputError(f"high must exceed low, got low={low!r} and high={high!r}")
    return high / 2 - low / 2


def bounded_mean_tail_bound(
    epsilon: ArrayLike, n: ArrayLike = 1, low: float = 0.0, high: float = 1.0
) -> FloatOrArray:
    """Corollary 9 with Lemma 10: P(mean − μ ≥ ε) ≤ exp(−2nε²/(b − a)²), and likewise below.

    The mean is of n independent draws in [a, b]. `epsilon` and `n` broadcast.

    >>> round(bounded_mean_tail_bound(0.1, n=100), 6)
    0.135335
    """
    return subgaussian_tail_bound(epsilon, n, bounded_subgaussian_sigma(low, high))


def chi_square_threshold(dim: ArrayLike, x: ArrayLike) -> FloatOrArray:
    """Lemma 43: χ²(d) reaches d + 2√(dx) + 2x with probability at most exp(−x).

    `dim` and `x` broadcast.

    >>> chi_square_threshold(dim=9, x=4.0)
    29.0
    """
    d, x = counts("dim", dim), checks.array("x", x, 0)
    return plain(d + 2 * np.sqrt(d * x) + 2 * x)


def gaussian_quadratic_form_threshold(matrix: ArrayLike, x: ArrayLike) -> FloatOrArray:
    """Lemma 44: εᵀSε − tr S exceeds max(√(8x) ‖S‖_F, 8x ‖S‖_op) with probability ≤ exp(−x).

    ε is N(0, I), and `matrix` is S, symmetric, of shape (d, d). The printed statement has the
    minimum, with which it is false. The result has the shape of `x`.

    >>> gaussian_quadratic_form_threshold(np.eye(100), x=2.0)
    40.0
    """
    s = _matrix(matrix)
    if s.shape != s.T.shape or np.abs(s - s.T).max() > 1e-9 * np.abs(s).max():
        raise InputError(
            f"matrix, of shape {s.shape}, must be square and symmetric: give (S + S.T)/2, which "
            "has the same quadratic form"
        )
    return _larger_term(s, 8 * checks.array("x", x, 0))


def gaussian_bilinear_form_threshold(matrix: ArrayLike, x: ArrayLike) -> FloatOrArray:
    """Corollary 45: εᵀAε' exceeds max(2√x ‖A‖_F, 4x ‖A‖_op) with probability at most exp(−x).

    ε and ε' are independent N(0, I), and `matrix` is A, of shape (d, d'). The printed statement
    has the minimum, with which it is false. The result has the shape of `x`.

    >>> gaussian_bilinear_form_threshold(np.eye(100), x=4.0)
    40.0
    """
    return _larger_term(_matrix(matrix), 4 * checks.array("x", x, 0))


def _matrix(matrix: ArrayLike) -> Floats:
    values = checks.array("matrix", matrix)
    if values.ndim != 2 or values.size == 0:
        raise InputError(f"matrix has shape {values.shape}: give rows and columns")
    return values


def _larger_term(matrix: Floats, level: Floats) -> FloatOrArray:
    singular = np.linalg.svd(matrix, compute_uv=False)
    frobenius = singular[0] * np.linalg.norm(singular / (singular[0] or 1))
    return plain(np.maximum(np.sqrt(level) * frobenius, level * singular[0]))


def chernoff_upper_tail_bound(
    mean: ArrayLike, delta: ArrayLike, *, simple: bool = False
) -> FloatOrArray:
    """Lemma 46 (1): P(X > (1 + δ)μ) ≤ (e^δ/(1 + δ)^(1 + δ))^μ, for a binomial X of mean μ.

    With `simple`, it is the larger exp(−0.7 μδ log δ) of (3), for δ > 1. That 0.7 is numerical: the
    best constant is 0.7074. `mean` and `delta` broadcast.

    >>> round(chernoff_upper_tail_bound(mean=10, delta=1.0), 6)
    0.021006
    """
    mu, rise = checks.array("mean", mean, 0), checks.array("delta", delta, 0)
    if not checks.flag("simple", simple):
        return plain(np.exp(-mu * _rate(rise)))
    if np.any(rise <= 1):
        raise InputError(f"simple=True needs delta above 1, got {rise.min():g}: leave it out")
    return plain(np.exp(-0.7 * mu * rise * np.log(rise)))


def chernoff_lower_tail_bound(
    mean: ArrayLike, delta: ArrayLike, *, simple: bool = False
) -> FloatOrArray:
    """Lemma 46 (2): P(X < (1 − δ)μ) ≤ (e^−δ/(1 − δ)^(1 − δ))^μ, for 0 < δ < 1.

    X is binomial, of mean μ. With `simple`, it is the larger exp(−δ²μ/2) of (4). `mean` and `delta`
    broadcast.

    >>> round(chernoff_lower_tail_bound(mean=8, delta=0.5, simple=True), 6)
    0.367879
    """
    mu, shortfall = checks.array("mean", mean, 0), checks.array("delta", delta)
    for value in shortfall[(shortfall <= 0) | (shortfall >= 1)]:
        checks.fraction("delta", value)
    rate = shortfall**2 / 2 if checks.flag("simple", simple) else _rate(-shortfall)
    return plain(np.exp(-mu * rate))


def _rate(change: Floats) -> Floats:
    """(1 + δ) log(1 + δ) − δ."""
    return excess(1 + change, np.ones_like(change), -change)


# Hoeffding's and Bernstein's inequalities, and the steps from a tail to a mean.
#
# Numbered statements are those of Rynkiewicz, *Inégalités Oracles pour le hold-out*. A sample size
# `n` and a `deviation` may be arrays, which broadcast.


def exponential_tail_mean_bound(factor: float, rate: float) -> float:
    """(1): if P(V > t) ≤ C exp(−λt) for all t > 0, then E V ≤ (log C + 1)/λ.

    C ≥ 1 is `factor`, and λ is `rate`.

    >>> exponential_tail_mean_bound(factor=1, rate=4)
    0.25
    """
    return (math.log(checks.real("factor", factor, least=1)) + 1) / checks.positive("rate", rate)


def gaussian_tail_mean_bound(factor: float, rate: float) -> float:
    """(2): if P(V > t) ≤ C exp(−λt²) for all t > 0, then E V ≤ √((log C + 1)/λ).

    C ≥ 1 is `factor`, and λ is `rate`.

    >>> gaussian_tail_mean_bound(factor=1, rate=4)
    0.5
    """
    return math.sqrt(exponential_tail_mean_bound(factor, rate))


def union_bound(probabilities: ArrayLike) -> float:
    """(3): one of several events, independent or not, has probability at most 1 ∧ Σ pₖ.

    >>> union_bound([0.25, 0.125])
    0.375
    """
    return min(1.0, float(checks.vector("probabilities", probabilities, 0, 1).sum()))


def hoeffding_tail(n: ArrayLike, deviation: ArrayLike) -> FloatOrArray:
    """Lemma 1: each tail of a mean of n losses in [0, 1], beyond t, is at most exp(−2nt²).

    >>> round(hoeffding_tail(n=100, deviation=0.1), 4)
    0.1353
    """
    return plain(np.exp(-2 * sample_sizes(n) * checks.array("deviation", deviation, 0) ** 2))


def hoeffding_maximum_bound(n: ArrayLike, n_candidates: int) -> FloatOrArray:
    """Lemma 2: E maxₖ (L̂ − L)(fₖ) ≤ √(log N/(2n)) over N candidates, and likewise for L − L̂.

    >>> round(hoeffding_maximum_bound(n=100, n_candidates=10), 4)
    0.1073
    """
    count = checks.integer("n_candidates", n_candidates)
    return plain(np.sqrt(math.log(count) / (2 * sample_sizes(n))))


def bernstein_tail(
    n: ArrayLike, deviation: ArrayLike, variance: float, bound: float = 1.0
) -> FloatOrArray:
    """Lemma 3: each tail of a mean of n draws, beyond t, is at most exp(−nt²/(2v + 2bt/3)).

    One draw has variance at most v, and lies within b (`bound`) of its mean. A loss in [0, 1] of
    risk L has v ≤ L(1 − L) ≤ L, and `variance=L` gives the tails of §4.1.

    >>> round(bernstein_tail(n=100, deviation=0.1, variance=0.09), 4)
    0.0174
    """
    t = checks.array("deviation", deviation, 0)
    scale = 2 * checks.real("variance", variance, 0) + 2 * checks.positive("bound", bound) * t / 3
    return plain(np.exp(-sample_sizes(n) * t * (t / np.where(scale > 0, scale, 1))))


def bernstein_relative_tail(n: ArrayLike, deviation: ArrayLike, a: float) -> FloatOrArray:
    """§4.1: each tail of L̂ − L, beyond aL + ε, is at most exp(−3anε/8), whatever the risk L.

    Here 0 < a < 1, ε is `deviation`, and losses lie in [0, 1].

    >>> round(bernstein_relative_tail(n=100, deviation=0.1, a=0.5), 4)
    0.1534
    """
    epsilon = checks.array("deviation", deviation, 0)
    return plain(np.exp(-3 * checks.fraction("a", a) * sample_sizes(n) * epsilon / 8))


def bernstein_deviation(
    n: ArrayLike, delta: float, variance: float, bound: float = 1.0
) -> FloatOrArray:
    """(12): with probability at least 1 − δ, μ − mean ≤ √(2v log(1/δ)/n) + 2b log(1/δ)/(3n).

    One draw has variance at most v, and lies within b (`bound`) of its mean μ.

    >>> round(bernstein_deviation(n=100, delta=0.05, variance=0.09), 4)
    0.0934
    """
    level = -math.log(checks.fraction("delta", delta)) / sample_sizes(n)
    variance, bound = checks.real("variance", variance, 0), checks.positive("bound", bound)
    return plain(np.sqrt(2 * variance * level) + 2 * bound * level / 3)
