"""Upper confidence bounds at a fixed level: Thuot's Algorithm 2."""

from jax import Array

from jaxbandit.policies._assumptions import ConfidencePolicy
from jaxbandit.policies._monotone import Arms, MonotoneIndexPolicy


class UCB(ConfidencePolicy, MonotoneIndexPolicy):
    """Index m + σ√(2 log(1/δ)/N). By default δ = 1/n².

    Assumes σ-subgaussian rewards.

    Thuot, *Problème de bandit et clustering*, Algorithm 2.

    >>> UCB(sigma=0.5)
    UCB(delta=None, sigma=0.5)
    """

    def _index_of(self, arms: Arms) -> Array:
        return arms.means + self._radius(arms.counts, arms.horizon)
