"""Thompson sampling."""

import jax
from jax import Array

from jaxbandit.montecarlo import Stream
from jaxbandit.policies._index import RandomIndexPolicy
from jaxbandit.policies._model_based import BayesianPolicy
from jaxbandit.policies._stats import Stats


class Thompson(BayesianPolicy, RandomIndexPolicy):
    """Draw each arm's mean from its posterior, and pull the arm with the largest draw.

    Assumes rewards of its `family`: "bernoulli" (0 or 1), "gaussian" (with `sigma`), "poisson" or
    "exponential".

    | family | `prior` | by default |
    |---|---|---|
    | bernoulli | (a, b) of a beta law | (1, 1) |
    | gaussian | (mean, deviation) of a normal law | flat |
    | poisson | (shape, rate) of a gamma law for the mean | Jeffreys's, (1/2, 0) |
    | exponential | (shape, rate) of a gamma law for 1/mean | Jeffreys's, (0, 0) |

    The last three defaults are no probability laws, so with them each arm is first pulled once.
    Thompson, *On the likelihood that one unknown probability exceeds another in view of the
    evidence of two samples* (1933).

    >>> Thompson(prior=(1, 50))
    Thompson(family='bernoulli', prior=(1.0, 50.0))
    """

    @property
    def unpulled_go_first(self) -> bool:
        return self.prior is None and not self._family.proper

    @jax.jit
    def index(self, stats: Stats, key: Array) -> Array:
        return self._family.draw(stats, Stream.of(key), self._given)
