"""No exploration beyond one pull of each arm."""

from jax import Array

from jaxbandit.policies._monotone import Arms, MonotoneIndexPolicy


class Greedy(MonotoneIndexPolicy):
    """Index m: after one pull of each arm, always pull the arm with the best mean so far.

    Assumes nothing of the rewards.

    Its regret is linear in general, yet it is hard to beat on many arms: Bayati, Hamidi, Johari and
    Khosravi, *The Unreasonable Effectiveness of Greedy Algorithms in Multi-Armed Bandit with Many
    Arms* (2020).

    >>> Greedy()
    Greedy()
    """

    def _index_of(self, arms: Arms) -> Array:
        return arms.means
