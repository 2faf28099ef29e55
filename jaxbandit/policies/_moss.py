"""MOSS, the minimax optimal strategy in the stochastic case."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import scale
from jaxbandit.policies._assumptions import Assumption
from jaxbandit.policies._index import IndexPolicy, monotone
from jaxbandit.policies._stats import Stats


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
        self._require("sigma", _checks.positive)
        self._require("anytime", _checks.flag)

    @monotone
    def index(self, stats: Stats) -> Array:
        share = (stats.t if self.anytime else stats.horizon) / stats.n_arms
        level = jnp.log(jnp.maximum(share / stats.counts, 1))
        return stats.means + self.sigma * jnp.sqrt(4 * level / stats.counts)

    @property
    def _assumption(self) -> Assumption:
        return Assumption(self.sigma)
