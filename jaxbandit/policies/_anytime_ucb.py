"""Asymptotically optimal upper confidence bounds: Thuot's Algorithm 3."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._stats import Stats


class AnytimeUCB(IndexPolicy):
    """Index m + σ√(2 log f(t + 1)/N), where f(t) = 1 + t log²t (Thuot, Algorithm 3).

    The arm has N pulls and mean m, and t + 1 is the round being played. It needs no horizon.
    Rewards are assumed σ-subgaussian.

    >>> AnytimeUCB(sigma=0.5)
    AnytimeUCB(sigma=0.5)
    """

    sigma: float = 1.0

    def __post_init__(self) -> None:
        self._require("sigma", _checks.positive)

    def index(self, stats: Stats) -> Array:
        this_round = stats.t + 1
        level = jnp.log1p(this_round * jnp.log(this_round) ** 2)
        return stats.means + self.sigma * jnp.sqrt(2 * level / stats.counts)
