"""AdaUCB, whose confidence level adapts to the other arms' counts."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import scale
from jaxbandit.policies._assumptions import Assumption
from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._stats import Stats

_MOST_BY_PAIRS = 200  # beyond this, sorting the arms is cheaper than pairing them


class AdaUCB(IndexPolicy):
    """Index m + σ√(2 log⁺(n/H)/N), where H = Σⱼ min(N, √(N Nⱼ)) runs over all the arms.

    Assumes σ-subgaussian rewards.

    Lattimore, *Refining the Confidence Level for Optimistic Bandit Strategies* (2018), in the form
    of Lattimore and Szepesvári, *Bandit Algorithms* (2020), chapter 9.

    >>> AdaUCB()
    AdaUCB(sigma=1.0)
    """

    sigma: float = scale(default=1.0)

    def __post_init__(self) -> None:
        self._require("sigma", _checks.positive)

    def index(self, stats: Stats) -> Array:
        roots = jnp.sqrt(stats.counts)
        if len(roots) <= _MOST_BY_PAIRS:
            capped_sum = jnp.minimum(roots[None, :], roots[:, None]).sum(axis=0)
        else:
            capped_sum = _capped_sum(roots)
        level = jnp.log(jnp.maximum(stats.horizon / (roots * capped_sum), 1))
        return stats.means + self.sigma * jnp.sqrt(2 * level) / roots

    @property
    def _assumption(self) -> Assumption:
        return Assumption(self.sigma)


def _capped_sum(roots: Array) -> Array:
    ordered = jnp.sort(roots)
    place = jnp.searchsorted(ordered, roots)
    return jnp.cumsum(ordered)[place] + roots * (len(roots) - 1 - place).astype(roots.dtype)
