"""No exploration beyond one pull of each arm."""

from jax import Array

from jaxbandit.policies._estimating import Estimating
from jaxbandit.policies._index import IndexPolicy, monotone
from jaxbandit.policies._stats import Stats


class Greedy(Estimating, IndexPolicy):
    """Index m: after one pull of each arm, always pull the arm with the best mean so far.

    Assumes nothing of the rewards.

    `initial` is a first estimate of every mean, in place of the opening pulls. With `step_size` α,
    a reward x moves its arm's estimate by α(x − estimate), so that older rewards fade.

    Its regret is linear in general, yet it is hard to beat on many arms: Bayati, Hamidi, Johari and
    Khosravi, *The Unreasonable Effectiveness of Greedy Algorithms in Multi-Armed Bandit with Many
    Arms* (2020).

    >>> Greedy()
    Greedy()
    """

    @monotone
    def index(self, stats: Stats) -> Array:
        return self._estimates(stats)
