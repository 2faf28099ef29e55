"""Thompson sampling."""

from jax import Array

from jaxbandit.montecarlo import Stream
from jaxbandit.policies._model_based import BayesianPolicy
from jaxbandit.policies._scoring import unpulled_first
from jaxbandit.policies._stats import Stats


class Thompson(BayesianPolicy):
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

    def _scores(self, stats: Stats, stream: Stream) -> Array:
        draws = self._family.draw(stats, stream, self._given)
        proper = self.prior is not None or self._family.proper
        return draws if proper else unpulled_first(stats, draws)
