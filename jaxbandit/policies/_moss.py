"""MOSS, the minimax optimal strategy in the stochastic case."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.policies._assumptions import SubgaussianPolicy
from jaxbandit.policies._monotone import Arms, MonotoneIndexPolicy


class MOSS(SubgaussianPolicy, MonotoneIndexPolicy):
    """Index m + σ√(4 log⁺(n/(KN))/N), with t in place of the horizon n when `anytime`.

    Assumes σ-subgaussian rewards.

    Audibert and Bubeck, *Minimax policies for adversarial and stochastic bandits* (2009).

    >>> MOSS(sigma=0.5)
    MOSS(sigma=0.5, anytime=False)
    """

    sigma: float = 1.0
    anytime: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("anytime", _checks.flag)

    def _index_of(self, arms: Arms) -> Array:
        share = (arms.t if self.anytime else arms.horizon) / arms.n_arms
        level = jnp.log(jnp.maximum(share / arms.counts, 1))
        return arms.means + self.sigma * jnp.sqrt(4 * level / arms.counts)
