"""Hoeffding's and Bernstein's inequalities, and the steps from a tail to a mean.

Numbered statements are those of Rynkiewicz, *Inégalités Oracles pour le hold-out*. A sample size
`n` and a `deviation` may be arrays, which broadcast.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._types import FloatOrArray
from jaxbandit.theory._arguments import plain, sample_sizes


def exponential_tail_mean_bound(factor: float, rate: float) -> float:
    """(1): if P(V > t) ≤ C exp(−λt) for all t > 0, then E V ≤ (log C + 1)/λ.

    C ≥ 1 is `factor`, and λ is `rate`.

    >>> exponential_tail_mean_bound(factor=1, rate=4)
    0.25
    """
    return (math.log(_checks.real("factor", factor, least=1)) + 1) / _checks.positive("rate", rate)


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
    return min(1.0, float(_checks.vector("probabilities", probabilities, 0, 1).sum()))


def hoeffding_tail(n: ArrayLike, deviation: ArrayLike) -> FloatOrArray:
    """Lemma 1: each tail of a mean of n losses in [0, 1], beyond t, is at most exp(−2nt²).

    >>> round(hoeffding_tail(n=100, deviation=0.1), 4)
    0.1353
    """
    return plain(np.exp(-2 * sample_sizes(n) * _checks.array("deviation", deviation, 0) ** 2))


def hoeffding_maximum_bound(n: ArrayLike, n_candidates: int) -> FloatOrArray:
    """Lemma 2: E maxₖ (L̂ − L)(fₖ) ≤ √(log N/(2n)) over N candidates, and likewise for L − L̂.

    >>> round(hoeffding_maximum_bound(n=100, n_candidates=10), 4)
    0.1073
    """
    count = _checks.integer("n_candidates", n_candidates)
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
    t = _checks.array("deviation", deviation, 0)
    scale = 2 * _checks.real("variance", variance, 0) + 2 * _checks.positive("bound", bound) * t / 3
    return plain(np.exp(-sample_sizes(n) * t * (t / np.where(scale > 0, scale, 1))))


def bernstein_relative_tail(n: ArrayLike, deviation: ArrayLike, a: float) -> FloatOrArray:
    """§4.1: each tail of L̂ − L, beyond aL + ε, is at most exp(−3anε/8), whatever the risk L.

    Here 0 < a < 1, ε is `deviation`, and losses lie in [0, 1].

    >>> round(bernstein_relative_tail(n=100, deviation=0.1, a=0.5), 4)
    0.1534
    """
    epsilon = _checks.array("deviation", deviation, 0)
    return plain(np.exp(-3 * _checks.fraction("a", a) * sample_sizes(n) * epsilon / 8))


def bernstein_deviation(
    n: ArrayLike, delta: float, variance: float, bound: float = 1.0
) -> FloatOrArray:
    """(12): with probability at least 1 − δ, μ − mean ≤ √(2v log(1/δ)/n) + 2b log(1/δ)/(3n).

    One draw has variance at most v, and lies within b (`bound`) of its mean μ.

    >>> round(bernstein_deviation(n=100, delta=0.05, variance=0.09), 4)
    0.0934
    """
    level = -math.log(_checks.fraction("delta", delta)) / sample_sizes(n)
    variance, bound = _checks.real("variance", variance, 0), _checks.positive("bound", bound)
    return plain(np.sqrt(2 * variance * level) + 2 * bound * level / 3)
