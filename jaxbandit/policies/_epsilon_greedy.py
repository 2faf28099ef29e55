"""Greedy, but for a share of uniformly random pulls."""

import math

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._users_code import jit_if_ours
from jaxbandit.montecarlo import Stream
from jaxbandit.policies._estimating import Estimating
from jaxbandit.policies._index import RandomIndexPolicy
from jaxbandit.policies._sampling import own_clocks
from jaxbandit.policies._scoring import keeps, unpulled_first
from jaxbandit.policies._stats import Stats


class EpsilonGreedy(Estimating, RandomIndexPolicy):
    """After one pull of each arm, pull a uniformly random arm with probability
    min(1, ε/(t + 1)^decay), and otherwise the arm with the best mean.

    Assumes nothing of the rewards.

    `initial` and `step_size` are as for `Greedy`.

    With `decay=1` and ε = cK/d² it is the εₙ-greedy rule of Auer, Cesa-Bianchi and Fischer,
    *Finite-time Analysis of the Multiarmed Bandit Problem* (2002).

    >>> EpsilonGreedy(epsilon=50, decay=1)
    EpsilonGreedy(epsilon=50.0, decay=1.0)
    """

    epsilon: float = 0.1
    decay: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("decay", _checks.real, 0)
        constant = not _checks.is_traced(self.decay) and self.decay == 0
        self._require("epsilon", _checks.real, 0, 1 if constant else math.inf)

    def probabilities(self, state: Stats) -> Array:
        """The chance that `select` returns each arm, shape (K,)."""
        opening = (state.counts == 0).any() & (self.initial is None)
        scores = unpulled_first(state, self._estimates(state), opening)
        best = (scores == scores.max()).astype(scores.dtype)
        rate = jnp.where(opening, 0, self._rate(state))
        return (1 - rate) * best / best.sum() + rate / len(best)

    @property
    def unpulled_go_first(self) -> bool:
        # A subclass's own probabilities have the last word.
        return self.initial is None and keeps(self, EpsilonGreedy, "probabilities")

    @jit_if_ours
    def index(self, stats: Stats, key: Array) -> Array:
        if not keeps(self, EpsilonGreedy, "probabilities"):
            return own_clocks(self.probabilities(stats), key)
        means = self._estimates(stats)
        explores = Stream.of(key).uniform(0, 0, means.dtype) < self._rate(stats)
        # Equal scores leave the choice to the uniform tie-break.
        return jnp.where(explores, 0, means)

    def _rate(self, stats: Stats) -> Array:
        return jnp.minimum(1, self.epsilon * (stats.t + 1) ** -self.decay)
