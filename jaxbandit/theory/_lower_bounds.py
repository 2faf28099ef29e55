"""What no policy can do."""

import math

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit._types import FloatOrArray
from jaxbandit.theory._arguments import horizons, per_arm, plain
from jaxbandit.theory._divergence import kl_bernoulli, kl_exponential, kl_gaussian, kl_poisson

_DIVERGENCES = {"bernoulli": kl_bernoulli, "poisson": kl_poisson, "exponential": kl_exponential}


def minimax_lower_bound(n_arms: int, horizon: ArrayLike, sigma: float = 1.0) -> FloatOrArray:
    """Theorem 22: every policy has Rₙ ≥ σ√((K − 1)n)/27 on one bandit of its `hard_pair`.

    It needs K ≥ 2 and n ≥ K − 1, and says nothing of any other given bandit. The result has the
    shape of `horizon`.

    >>> minimax_lower_bound(n_arms=2, horizon=729)
    1.0
    """
    rivals = _checks.integer("n_arms", n_arms, least=2) - 1
    n = horizons(horizon, least=rivals)
    return plain(_checks.positive("sigma", sigma) * np.sqrt(rivals * n) / 27)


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
    n_arms = _checks.integer("n_arms", n_arms, least=2)
    horizon = _checks.integer("horizon", horizon, least=n_arms - 1)
    first = np.zeros(n_arms)
    first[0] = _checks.positive("sigma", sigma) / 2 * math.sqrt((n_arms - 1) / horizon)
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
    means = _checks.vector("means", means)
    if _checks.choice("family", family, ("gaussian", *_DIVERGENCES)) == "gaussian":
        sigmas = _checks.positives("sigma", _checks.listed(sigma))
        sigmas = sigmas if len(sigmas) == 1 else per_arm("sigma", sigmas, len(means))
        divergences = kl_gaussian(means, means.max()) / sigmas**2
    else:
        divergences = _DIVERGENCES[family](means, means.max())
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
    rivals, n = _checks.integer("n_arms", n_arms, least=2) - 1, horizons(horizon)
    if _checks.fraction("delta", delta) >= 0.25:
        raise InputError(f"delta must be below 1/4, where Theorem 27 is not empty, got {delta!r}")
    reach = np.sqrt(rivals * n) * -math.log(4 * delta) / _checks.positive("constant", constant)
    return plain(_checks.positive("sigma", sigma) / 4 * np.minimum(n, reach))
