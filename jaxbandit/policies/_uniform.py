"""The even split."""

from jax import Array

from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._scoring import keeps
from jaxbandit.policies._stats import Stats, pulls_made


class Uniform(IndexPolicy):
    """Index −N: pull every arm once in a fresh random order, again and again.

    Assumes nothing of the rewards.

    Its regret after t steps is t times the mean gap.

    >>> Uniform()
    Uniform()
    """

    @property
    def unpulled_go_first(self) -> bool:
        """Its own index sees to that, and by the pulls made rather than the rewards delivered."""
        return not keeps(self, Uniform, "index")

    def index(self, stats: Stats) -> Array:
        return -pulls_made(stats)
