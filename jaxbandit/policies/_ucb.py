"""Upper confidence bounds at a fixed level: Thuot's Algorithm 2."""

import math

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._stats import Stats


class UCB(IndexPolicy):
    """Index m + σ√(2 log(1/δ)/N), for an arm with N pulls and mean m (Thuot, Algorithm 2).

    By default δ = 1/n² at horizon n. Rewards are assumed σ-subgaussian.

    >>> UCB(sigma=0.5)
    UCB(delta=None, sigma=0.5)
    """

    delta: float | None = None
    sigma: float = 1.0

    def __post_init__(self) -> None:
        if self.delta is not None:
            self._require("delta", _checks.fraction)
        self._require("sigma", _checks.positive)

    def index(self, stats: Stats) -> Array:
        level: Array | float
        if self.delta is None:
            level = 2 * jnp.log(stats.horizon)
        else:
            # A tiny Python float would become 0 in float32.
            level = -(math.log if isinstance(self.delta, float) else jnp.log)(self.delta)
        return stats.means + self.sigma * jnp.sqrt(2 * level / stats.counts)
