"""Asymptotically optimal upper confidence bounds: Thuot's Algorithm 3."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import scale
from jaxbandit.policies._assumptions import Assumption
from jaxbandit.policies._index import IndexPolicy, monotone
from jaxbandit.policies._stats import Stats


class AnytimeUCB(IndexPolicy):
    """Index m + σ√(2 log f(t + 1)/N), where f(t) = 1 + t log²t. It needs no horizon.

    Assumes σ-subgaussian rewards.

    Thuot, *Problème de bandit et clustering*, Algorithm 3.

    >>> AnytimeUCB(sigma=0.5)
    AnytimeUCB(sigma=0.5)
    """

    sigma: float = scale(default=1.0)

    def __post_init__(self) -> None:
        self._require("sigma", _checks.positive)

    @monotone
    def index(self, stats: Stats) -> Array:
        this_round = stats.t + 1
        level = jnp.log(1 + this_round * jnp.log(this_round) ** 2)
        return stats.means + self.sigma * jnp.sqrt(2 * level / stats.counts)

    @property
    def _assumption(self) -> Assumption:
        return Assumption(self.sigma)
