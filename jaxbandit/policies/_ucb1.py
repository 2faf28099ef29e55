"""UCB1."""

import jax.numpy as jnp
from jax import Array

from jaxbandit.policies._assumptions import SubgaussianPolicy
from jaxbandit.policies._monotone import Arms, MonotoneIndexPolicy


class UCB1(SubgaussianPolicy, MonotoneIndexPolicy):
    """Index m + σ√(2 log t/N).

    Assumes σ-subgaussian rewards.

    With σ = 1 it is the rule for rewards in [0, 1] of Auer, Cesa-Bianchi and Fischer,
    *Finite-time Analysis of the Multiarmed Bandit Problem* (2002).

    >>> UCB1()
    UCB1(sigma=1.0)
    """

    sigma: float = 1.0

    def _index_of(self, arms: Arms) -> Array:
        return arms.means + self.sigma * jnp.sqrt(2 * jnp.log(arms.t) / arms.counts)
