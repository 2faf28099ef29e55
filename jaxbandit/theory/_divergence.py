"""Kullback–Leibler divergences, in nats, and the two tools of the lower bounds."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit._types import FloatOrArray
from jaxbandit.theory._arguments import per_arm, plain, probabilities


def kl_gaussian(p: ArrayLike, q: ArrayLike, sigma: float = 1.0) -> FloatOrArray:
    """D(N(p, σ²), N(q, σ²)) = (p − q)²/(2σ²). The means `p` and `q` broadcast.

    >>> kl_gaussian(1.0, 0.0, sigma=2.0)
    0.125
    """
    distance = _checks.array("p", p) - _checks.array("q", q)
    return plain((distance / _checks.positive("sigma", sigma)) ** 2 / 2)


def kl_bernoulli(p: ArrayLike, q: ArrayLike) -> FloatOrArray:
    """p log(p/q) + (1 − p) log((1 − p)/(1 − q)), with 0 log 0 = 0. `p` and `q` broadcast.

    >>> round(kl_bernoulli(0.0, 0.5), 6), kl_bernoulli(0.5, 1.0)
    (0.693147, inf)
    """
    p, q = _checks.array("p", p, 0, 1), _checks.array("q", q, 0, 1)
    return plain(excess(p, q, q - p) + excess(1 - p, 1 - q, p - q))


def kl_poisson(p: ArrayLike, q: ArrayLike) -> FloatOrArray:
    """p log(p/q) + q − p, between the Poisson laws of means `p` and `q`, which broadcast.

    >>> kl_poisson(0.0, 2.0)
    2.0
    """
    p, q = _checks.array("p", p, least=0), _checks.array("q", q, least=0)
    return plain(excess(p, q, q - p))


def kl_exponential(p: ArrayLike, q: ArrayLike) -> FloatOrArray:
    """p/q − 1 − log(p/q), between the exponential laws of means `p` and `q`, which broadcast.

    >>> round(kl_exponential(1.0, 2.0), 6)
    0.193147
    """
    tiny = np.finfo(np.float64).tiny
    p, q = _checks.array("p", p, least=tiny), _checks.array("q", q, least=tiny)
    return plain(excess(q, p, p - q) / q)


def kl_discrete(p: ArrayLike, q: ArrayLike) -> float:
    """Definition 17 on a finite set: Σ pᵢ log(pᵢ/qᵢ), for two laws of shape (N,).

    >>> round(kl_discrete([0.5, 0.5, 0.0], [0.25, 0.25, 0.5]), 6)
    0.693147
    """
    p, q = probabilities("p", p), probabilities("q", q)
    if p.shape != q.shape:
        raise InputError(f"p has {len(p)} entries and q has {len(q)}: give laws on the same set")
    return float(excess(p, q, q - p).sum())


def bretagnolle_huber(divergence: ArrayLike) -> FloatOrArray:
    """Theorem 18: for any event A, P(A) + Q(not A) ≥ exp(−D(P, Q))/2. It acts elementwise.

    >>> bretagnolle_huber(0.0)
    0.5
    """
    return plain(np.exp(-_divergences("divergence", divergence)) / 2)


def divergence_decomposition(pulls: ArrayLike, divergences: ArrayLike) -> float:
    """Theorem 19: one policy's histories on two bandits differ by Σ E Tᵢ(n) D(Pᵢ, P'ᵢ).

    `pulls` are the expected pulls on the first bandit. Both arguments have shape (K,).

    >>> divergence_decomposition([90, 10], kl_gaussian([1.0, 0.0], [1.0, 2.0]))
    20.0
    """
    divergences = np.atleast_1d(_divergences("divergences", divergences))
    pulls = per_arm("pulls", pulls, len(divergences))
    return float(pulls[pulls > 0] @ divergences[pulls > 0])


def _divergences(name: str, values: ArrayLike) -> Floats:
    """A divergence may be infinite."""
    infinite = np.asarray(values, object) == np.inf
    return np.where(infinite, np.inf, _checks.array(name, np.where(infinite, 0, values), least=0))


def excess(p: Floats, q: Floats, difference: Floats) -> Floats:
    """p log(p/q) + q − p, which is never negative, without cancellation when q is close to p."""
    close = np.abs(difference) < 1e-3 * p
    x = np.divide(difference, p, out=np.zeros_like(difference), where=close)
    series = x**2 * (1 / 2 - x * (1 / 3 - x * (1 / 4 - x / 5)))  # x − log(1 + x)
    return np.where(close, p * series, special.rel_entr(p, q) + difference)
