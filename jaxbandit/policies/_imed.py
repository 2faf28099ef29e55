"""IMED, the indexed minimum empirical divergence."""

import jax.numpy as jnp
from jax import Array

from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._model_based import FamilyPolicy
from jaxbandit.policies._stats import Stats


class IMED(FamilyPolicy, IndexPolicy):
    """Pull the arm with the least N kl(m, best m) + log N. Its `index` is the negative of that.

    Assumes rewards of its `family`: "bernoulli" (or any in [0, 1]), "gaussian" (with `sigma`),
    "poisson" or "exponential".

    Honda and Takemura, *Non-Asymptotic Analysis of a New Bandit Algorithm for Semi-Bounded Rewards*
    (2015).

    >>> IMED("gaussian", sigma=2.0)
    IMED(family='gaussian', sigma=2.0)
    """

    def index(self, stats: Stats) -> Array:
        counts, means = stats.counts, stats.means
        best = jnp.where(counts > 0, means, -jnp.inf).max()
        divergence = jnp.where(means == best, 0, self._family.kl(means, best, self._given))
        return -(counts * divergence + jnp.log(counts))
