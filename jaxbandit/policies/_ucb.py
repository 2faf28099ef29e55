"""Upper confidence bounds at a fixed level: Thuot's Algorithm 2."""

import math

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import scale
from jaxbandit.policies._assumptions import Assumption
from jaxbandit.policies._index import IndexPolicy, monotone
from jaxbandit.policies._stats import Stats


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
        self._require("sigma", _checks.positive)
        if self.delta is not None:
            self._require("delta", _checks.fraction)

    @monotone
    def index(self, stats: Stats) -> Array:
        return stats.means + radius(stats, self.delta, self.sigma)

    @property
    def _assumption(self) -> Assumption:
        return Assumption(self.sigma)


def radius(stats: Stats, delta: float | None, sigma: float) -> Array:
    """σ√(2 log(1/δ)/N), with δ = 1/n² for None."""
    level: Array | float
    if delta is None:
        level = 2 * jnp.log(stats.horizon)
    else:
        # A tiny Python float would become 0 in float32.
        level = -(math.log if isinstance(delta, float) else jnp.log)(delta)
    return sigma * jnp.sqrt(2 * level / stats.counts)
