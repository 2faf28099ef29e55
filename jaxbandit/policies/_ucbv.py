"""UCB-V, which estimates each arm's variance."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import scale
from jaxbandit.policies._assumptions import Assumption, WithinLength
from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._stats import Stats


class UCBV(IndexPolicy):
    """Index m + √(2V log t/N) + 3b log t/N, for an arm of variance V, with b = `bound`.

    Assumes rewards within an interval of length b.

    Audibert, Munos and Szepesvári, *Exploration–exploitation tradeoff using variance estimates in
    multi-armed bandits* (2009).

    >>> UCBV(bound=10.0)
    UCBV(bound=10.0)
    """

    bound: float = scale(default=1.0, unit="width")

    def __post_init__(self) -> None:
        self._require("bound", _checks.positive)

    def index(self, stats: Stats) -> Array:
        level = jnp.log(stats.t) / stats.counts
        return stats.means + jnp.sqrt(2 * stats.variances * level) + 3 * self.bound * level

    @property
    def _assumption(self) -> Assumption:
        return WithinLength(bound=self.bound)
