"""UCB1."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import scale
from jaxbandit.policies._assumptions import Assumption
from jaxbandit.policies._index import IndexPolicy, monotone
from jaxbandit.policies._stats import Stats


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
        self._require("sigma", _checks.positive)

    @monotone
    def index(self, stats: Stats) -> Array:
        return stats.means + self.sigma * jnp.sqrt(2 * jnp.log(stats.t) / stats.counts)

    @property
    def _assumption(self) -> Assumption:
        return Assumption(self.sigma)
