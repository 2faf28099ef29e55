"""Divergences and entropy, and what they show that no policy can do."""

import heapq
import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import FloatOrArray
from jaxbandit._families import FAMILIES, excess
from jaxbandit.theory._arguments import horizons, per_arm, plain


def kl_gaussian(p: ArrayLike, q: ArrayLike, sigma: float = 1.0) -> FloatOrArray:
    """D(N(p, σ²), N(q, σ²)) = (p − q)²/(2σ²). The means `p` and `q` broadcast.

    >>> kl_gaussian(1.0, 0.0, sigma=2.0)
    0.125
    """
    distance = checks.array("p", p) - checks.array("q", q)
    return plain((distance / checks.positive("sigma", sigma)) ** 2 / 2)


def kl_bernoulli(p: ArrayLike, q: ArrayLike) -> FloatOrArray:
    """p log(p/q) + (1 − p) log((1 − p)/(1 − q)), with 0 log 0 = 0. `p` and `q` broadcast.

    >>> round(kl_bernoulli(0.0, 0.5), 6), kl_bernoulli(0.5, 1.0)
    (0.693147, inf)
    """
    p, q = checks.array("p", p, 0, 1), checks.array("q", q, 0, 1)
    return plain(FAMILIES["bernoulli"].divergence(p, q, q - p))


def kl_poisson(p: ArrayLike, q: ArrayLike) -> FloatOrArray:
    """p log(p/q) + q − p, between the Poisson laws of means `p` and `q`, which broadcast.

    >>> kl_poisson(0.0, 2.0)
    2.0
    """
    p, q = checks.array("p", p, least=0), checks.array("q", q, least=0)
    return plain(FAMILIES["poisson"].divergence(p, q, q - p))


def kl_exponential(p: ArrayLike, q: ArrayLike) -> FloatOrArray:
    """p/q − 1 − log(p/q), between the exponential laws of means `p` and `q`, which broadcast.

    >>> round(kl_exponential(1.0, 2.0), 6)
    0.193147
    """
    tiny = np.finfo(np.float64).tiny
    p, q = checks.array("p", p, least=tiny), checks.array("q", q, least=tiny)
    return plain(FAMILIES["exponential"].divergence(p, q, q - p))


def kl_discrete(p: ArrayLike, q: ArrayLike) -> float:
    """Definition 17 on a finite set: Σ pᵢ log(pᵢ/qᵢ), for two laws of shape (N,).

    >>> round(kl_discrete([0.5, 0.5, 0.0], [0.25, 0.25, 0.5]), 6)
    0.693147
    """
    p, q = checks.probabilities("p", p), checks.probabilities("q", q)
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
    return np.where(infinite, np.inf, checks.array(name, np.where(infinite, 0, values), least=0))


def entropy(p: ArrayLike, base: float = math.e) -> float:
    """H = −Σ pᵢ log pᵢ, for a law of shape (N,). It is in nats, or with `base=2` in bits.

    >>> entropy([0.5, 0.25, 0.25, 0.0], base=2)
    1.5
    """
    base = checks.real("base", base)
    if base <= 1:
        raise InputError(f"base must exceed 1, got {base!r}: give 2 for bits")
    return float(special.entr(checks.probabilities("p", p)).sum() / math.log(base)) + 0.0


def huffman_code(p: ArrayLike) -> list[str]:
    """A word of 0s and 1s for each symbol: none begins another, and their mean length is least.

    `p` has shape (N,). A single symbol gets the empty word.

    >>> huffman_code([0.5, 0.25, 0.25])
    ['0', '10', '11']
    """
    law = checks.probabilities("p", p).tolist()
    words = [""] * len(law)
    # Among equal masses the smaller tree goes first, which keeps the longest word short.
    trees = [(mass, 1, [symbol]) for symbol, mass in enumerate(law)]
    heapq.heapify(trees)
    while len(trees) > 1:
        lighter, heavier = heapq.heappop(trees), heapq.heappop(trees)
        for bit, (_, _, symbols) in (("0", lighter), ("1", heavier)):
            for symbol in symbols:
                words[symbol] = bit + words[symbol]
        joined = lighter[2] + heavier[2]
        heapq.heappush(trees, (lighter[0] + heavier[0], len(joined), joined))
    return words


def huffman_length(p: ArrayLike) -> float:
    """The mean length Σ pᵢ ℓᵢ of `huffman_code(p)`, in bits. `p` has shape (N,).

    >>> round(huffman_length([1 / 3, 1 / 3, 1 / 3]), 6)  # less than the 2 of a fixed length
    1.666667
    """
    return float(checks.probabilities("p", p) @ [len(word) for word in huffman_code(p)])


def huffman_length_bounds(p: ArrayLike) -> tuple[float, float]:
    """Theorem 50: the best prefix code has a mean length in [H₂, H₂ + 1], with H₂ in bits.

    `p` has shape (N,).

    >>> huffman_length_bounds([0.5, 0.25, 0.25])
    (1.5, 2.5)
    """
    bits = entropy(p, base=2)
    return bits, bits + 1


def minimax_lower_bound(n_arms: int, horizon: ArrayLike, sigma: float = 1.0) -> FloatOrArray:
    """Theorem 22: every policy has Rₙ ≥ σ√((K − 1)n)/27 on one bandit of its `hard_pair`.

    It needs K ≥ 2 and n ≥ K − 1, and says nothing of any other given bandit. The result has the
    shape of `horizon`.

    >>> minimax_lower_bound(n_arms=2, horizon=729)
    1.0
    """
    rivals = checks.integer("n_arms", n_arms, least=2) - 1
    n = horizons(horizon, least=rivals)
    return plain(checks.positive("sigma", sigma) * np.sqrt(rivals * n) / 27)


def hard_pair(
    n_arms: int, horizon: int, sigma: float = 1.0, pulls: ArrayLike | None = None
) -> tuple[Floats, Floats]:
    """The means, each of shape (K,), of the two Gaussian bandits of Theorem 22.

    The first is (Δ, 0, …, 0), with Δ = (σ/2)√((K − 1)/n). The second raises to 2Δ the zero arm
    that the policy pulls least on the first. Give those mean `pulls`, shape (K,), unless the policy
    treats all arms alike: without them the last arm is raised.

    >>> hard_pair(n_arms=3, horizon=8, pulls=[4, 1, 3])
    (array([0.25, 0.  , 0.  ]), array([0.25, 0.5 , 0.  ]))
    """
    n_arms = checks.integer("n_arms", n_arms, least=2)
    horizon = checks.integer("horizon", horizon, least=n_arms - 1)
    first = np.zeros(n_arms)
    first[0] = checks.positive("sigma", sigma) / 2 * math.sqrt((n_arms - 1) / horizon)
    second = first.copy()
    second[-1 if pulls is None else 1 + per_arm("pulls", pulls, n_arms)[1:].argmin()] = 2 * first[0]
    return first, second


def lai_robbins_constant(
    means: ArrayLike, family: str = "gaussian", sigma: ArrayLike = 1.0
) -> float:
    """Theorem 26: a consistent policy has liminf Rₙ/log n ≥ Σ Δᵢ/D(μᵢ, μ*), over Δᵢ > 0.

    `means` has shape (K,). `family` is "bernoulli", "poisson", "exponential" or "gaussian". The
    last gives Σ 2σᵢ²/Δᵢ, where `sigma` is one number or one for each arm.

    The bound is asymptotic only: at a finite horizon, good policies often lie below c log n.

    >>> round(lai_robbins_constant([i / 10 for i in range(1, 10)], "bernoulli"), 4)
    7.5165
    """
    law = FAMILIES[checks.choice("family", family, FAMILIES)]
    means = checks.vector("means", means, law.least_mean, law.support.high)
    divergences = law.divergence(means, np.full_like(means, means.max()), means.max() - means)
    if family == "gaussian":
        sigmas = checks.positives("sigma", checks.listed(sigma))
        divergences /= (sigmas if len(sigmas) == 1 else per_arm("sigma", sigmas, len(means))) ** 2
    worse = means < means.max()
    return float(np.sum((means.max() - means[worse]) / divergences[worse]))


def high_probability_lower_bound(
    n_arms: int, horizon: ArrayLike, delta: float, constant: float, sigma: float = 1.0
) -> FloatOrArray:
    """Theorem 27: the pseudo-regret (σ/4) min(n, √((K − 1)n) log(1/(4δ))/B), with B = `constant`.

    If a policy has Rₙ ≤ Bσ√((K − 1)n) on all Gaussian bandits with gaps of at most σ, then on one
    of them it reaches this pseudo-regret with probability at least δ. It needs K ≥ 2 and δ < 1/4.
    The result has the shape of `horizon`.

    >>> round(high_probability_lower_bound(2, horizon=10_000, delta=0.01, constant=2.0), 2)
    40.24
    """
    rivals, n = checks.integer("n_arms", n_arms, least=2) - 1, horizons(horizon)
    if checks.fraction("delta", delta) >= 0.25:
        raise InputError(f"delta must be below 1/4, where Theorem 27 is not empty, got {delta!r}")
    reach = np.sqrt(rivals * n) * -math.log(4 * delta) / checks.positive("constant", constant)
    return plain(checks.positive("sigma", sigma) / 4 * np.minimum(n, reach))
