"""Upper confidence bounds, for subgaussian or bounded rewards."""

import math

import jax.numpy as jnp
from jax import Array, lax

from jaxbandit._core import checks
from jaxbandit._core.parameters import scale
from jaxbandit._protocol.capabilities import monotone
from jaxbandit._protocol.index import IndexPolicy
from jaxbandit._protocol.policy import Assumption
from jaxbandit._protocol.stats import Stats

_MOST_BY_PAIRS = 200  # beyond this, sorting the arms is cheaper than pairing them


class UCB(IndexPolicy):
    """Index m + σ√(2 log(1/δ)/N). By default δ = 1/n².

    Assumes σ-subgaussian rewards.

    Thuot, *Problème de bandit et clustering*, Algorithm 2.

    >>> UCB(sigma=0.5)
    UCB(delta=None, sigma=0.5)
    """

    delta: float | None = None
    sigma: float = scale(default=1.0)

    def __post_init__(self) -> None:
        self._require("sigma", checks.positive)
        if self.delta is not None:
            self._require("delta", checks.fraction)

    @monotone
    def index(self, stats: Stats) -> Array:
        return stats.means + radius(stats, self.delta, self.sigma)


def radius(stats: Stats, delta: float | None, sigma: float) -> Array:
    """σ√(2 log(1/δ)/N), with δ = 1/n² for None."""
    level: Array | float
    if delta is None:
        level = 2 * jnp.log(stats.horizon)
    else:
        # A tiny Python float would become 0 in float32.
        level = -(math.log if isinstance(delta, float) else jnp.log)(delta)
    return sigma * jnp.sqrt(2 * level) * lax.rsqrt(stats.counts)


class AnytimeUCB(IndexPolicy):
    """Index m + σ√(2 log f(t + 1)/N), where f(t) = 1 + t log²t. It needs no horizon.

    Assumes σ-subgaussian rewards.

    Thuot, *Problème de bandit et clustering*, Algorithm 3.

    >>> AnytimeUCB(sigma=0.5)
    AnytimeUCB(sigma=0.5)
    """

    sigma: float = scale(default=1.0)

    def __post_init__(self) -> None:
        self._require("sigma", checks.positive)

    @monotone
    def index(self, stats: Stats) -> Array:
        this_round = stats.t + 1
        level = jnp.log(1 + this_round * jnp.log(this_round) ** 2)
        return stats.means + self.sigma * jnp.sqrt(2 * level) * lax.rsqrt(stats.counts)


class UCB1(IndexPolicy):
    """Index m + σ√(2 log t/N).

    Assumes σ-subgaussian rewards.

    With σ = 1 it is the rule for rewards in [0, 1] of Auer, Cesa-Bianchi and Fischer,
    *Finite-time Analysis of the Multiarmed Bandit Problem* (2002).

    >>> UCB1()
    UCB1(sigma=1.0)
    """

    sigma: float = scale(default=1.0)

    def __post_init__(self) -> None:
        self._require("sigma", checks.positive)

    @monotone
    def index(self, stats: Stats) -> Array:
        return stats.means + self.sigma * jnp.sqrt(2 * jnp.log(stats.t)) * lax.rsqrt(stats.counts)


class MOSS(IndexPolicy):
    """Index m + σ√(4 log⁺(n/(KN))/N), with t in place of the horizon n when `anytime`.

    Assumes σ-subgaussian rewards.

    Audibert and Bubeck, *Minimax policies for adversarial and stochastic bandits* (2009).

    >>> MOSS(sigma=0.5)
    MOSS(sigma=0.5, anytime=False)
    """

    sigma: float = scale(default=1.0)
    anytime: bool = False

    def __post_init__(self) -> None:
        self._require("sigma", checks.positive)
        self._require("anytime", checks.flag)

    @monotone
    def index(self, stats: Stats) -> Array:
        share = (stats.t if self.anytime else stats.horizon) / stats.n_arms
        level = jnp.log(jnp.maximum(share / stats.counts, 1))
        return stats.means + self.sigma * jnp.sqrt(4 * level / stats.counts)


class AdaUCB(IndexPolicy):
    """Index m + σ√(2 log⁺(n/H)/N), where H = Σⱼ min(N, √(N Nⱼ)) runs over all the arms.

    Assumes σ-subgaussian rewards.

    Lattimore, *Refining the Confidence Level for Optimistic Bandit Strategies* (2018), in the form
    of Lattimore and Szepesvári, *Bandit Algorithms* (2020), chapter 9.

    >>> AdaUCB()
    AdaUCB(sigma=1.0)
    """

    sigma: float = scale(default=1.0)

    def __post_init__(self) -> None:
        self._require("sigma", checks.positive)

    def index(self, stats: Stats) -> Array:
        roots = jnp.sqrt(stats.counts)
        if len(roots) <= _MOST_BY_PAIRS:
            capped_sum = jnp.minimum(roots[None, :], roots[:, None]).sum(axis=0)
        else:
            capped_sum = _capped_sum(roots)
        level = jnp.log(jnp.maximum(stats.horizon / (roots * capped_sum), 1))
        return stats.means + self.sigma * jnp.sqrt(2 * level) / roots


def _capped_sum(roots: Array) -> Array:
    ordered = jnp.sort(roots)
    place = jnp.searchsorted(ordered, roots)
    return jnp.cumsum(ordered)[place] + roots * (len(roots) - 1 - place).astype(roots.dtype)


class UCBV(IndexPolicy):
    """Index m + √(2V log t/N) + 3b log t/N, for an arm of variance V, with b = `bound`.

    Assumes rewards within an interval of length b.

    Audibert, Munos and Szepesvári, *Exploration–exploitation tradeoff using variance estimates in
    multi-armed bandits* (2009).

    >>> UCBV(bound=10.0)
    UCBV(bound=10.0)
    """

    bound: float = scale(default=1.0, unit="width")

    def __post_init__(self) -> None:
        self._require("bound", checks.positive)

    def index(self, stats: Stats) -> Array:
        level = jnp.log(stats.t) / stats.counts
        return stats.means + jnp.sqrt(2 * stats.variances * level) + 3 * self.bound * level

    @property
    def assumption(self) -> Assumption:
        return Assumption(width=self.bound)


class UCBTuned(IndexPolicy):
    """Index m + √(min(b²/4, V + b²√(2 log t/N)) log t/N), for variance V, with b = `bound`.

    Assumes rewards within an interval of length b.

    Auer, Cesa-Bianchi and Fischer, *Finite-time Analysis of the Multiarmed Bandit Problem* (2002).

    >>> UCBTuned()
    UCBTuned(bound=1.0)
    """

    bound: float = scale(default=1.0, unit="width")

    def __post_init__(self) -> None:
        self._require("bound", checks.positive)

    def index(self, stats: Stats) -> Array:
        level = jnp.log(stats.t) / stats.counts
        variance = jnp.minimum(0.25, stats.variances / self.bound**2 + jnp.sqrt(2 * level))
        return stats.means + self.bound * jnp.sqrt(variance * level)

    @property
    def assumption(self) -> Assumption:
        return Assumption(width=self.bound)
