"""Asymptotically optimal upper confidence bounds: Thuot's Algorithm 3."""

import jax.numpy as jnp
from jax import Array

from jaxbandit.policies._assumptions import SubgaussianPolicy
from jaxbandit.policies._monotone import Arms, MonotoneIndexPolicy


class AnytimeUCB(SubgaussianPolicy, MonotoneIndexPolicy):
    """Index m + σ√(2 log f(t + 1)/N), where f(t) = 1 + t log²t. It needs no horizon.

    Assumes σ-subgaussian rewards.

    Thuot, *Problème de bandit et clustering*, Algorithm 3.

    >>> AnytimeUCB(sigma=0.5)
    AnytimeUCB(sigma=0.5)
    """

    sigma: float = 1.0

    def _index_of(self, arms: Arms) -> Array:
        this_round = arms.t + 1
        level = jnp.log(1 + this_round * jnp.log(this_round) ** 2)
        return arms.means + self.sigma * jnp.sqrt(2 * level / arms.counts)
