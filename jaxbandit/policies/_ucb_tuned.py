"""UCB1-Tuned."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import scale
from jaxbandit.policies._assumptions import Assumption, WithinLength
from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._stats import Stats


class UCBTuned(IndexPolicy):
    """Index m + √(min(b²/4, V + b²√(2 log t/N)) log t/N), for variance V, with b = `bound`.

    Assumes rewards within an interval of length b.

    Auer, Cesa-Bianchi and Fischer, *Finite-time Analysis of the Multiarmed Bandit Problem* (2002).

    >>> UCBTuned()
    UCBTuned(bound=1.0)
    """

    bound: float = scale(default=1.0, unit="width")

    def __post_init__(self) -> None:
        self._require("bound", _checks.positive)

    def index(self, stats: Stats) -> Array:
        level = jnp.log(stats.t) / stats.counts
        variance = jnp.minimum(0.25, stats.variances / self.bound**2 + jnp.sqrt(2 * level))
        return stats.means + self.bound * jnp.sqrt(variance * level)

    @property
    def _assumption(self) -> Assumption:
        return WithinLength(bound=self.bound)
