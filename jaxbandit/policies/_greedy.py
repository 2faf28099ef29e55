"""Policies that pull the arm with the best estimate: always, or but for some random pulls."""

import dataclasses
import math

import jax.numpy as jnp
from jax import Array

from jaxbandit._core import checks
from jaxbandit._core.users_code import jit_if_ours, overrides
from jaxbandit._engine.argmax import arm_numbers, own_clocks
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.capabilities import monotone
from jaxbandit._protocol.index import (
    IndexPolicy,
    RandomIndexPolicy,
    ScoringPolicy,
    Shortcuts,
    unpulled_first,
)
from jaxbandit._protocol.stats import Stats


class Estimating(ScoringPolicy):
    initial: float | None = dataclasses.field(default=None, kw_only=True)
    step_size: float | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.initial is not None:
            self._require("initial", checks.real)
        if self.step_size is not None:
            self._require("step_size", checks.share)

    @property
    def unpulled_go_first(self) -> bool:
        return self.initial is None

    def init_extra(self, stats: Stats) -> Array | None:
        if self.step_size is None:
            return None
        return jnp.full_like(stats.counts, 0 if self.initial is None else self.initial)

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> Array | None:
        if self.step_size is None:
            return stats.extra
        step = (reward.astype(stats.extra.dtype) - stats.extra) * self.step_size
        if self.initial is None:  # the first reward is the first estimate
            step = jnp.where(stats.counts == 0, reward.astype(step.dtype), step)
        return stats.extra + jnp.where(arm_numbers(step) == arm, step, 0)

    @property
    def shortcuts(self) -> Shortcuts:
        return Shortcuts(statistics_only=self.step_size is None)

    def _estimates(self, stats: Stats) -> Array:
        if self.step_size is not None:
            return stats.extra
        if self.initial is None:
            return stats.means
        return jnp.where(stats.counts > 0, stats.means, self.initial)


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
        self._require("decay", checks.real, 0)
        constant = not checks.is_traced(self.decay) and self.decay == 0
        self._require("epsilon", checks.real, 0, 1 if constant else math.inf)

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
        return self.initial is None and "probabilities" not in overrides(self)

    @property
    def shortcuts(self) -> Shortcuts:
        return super().shortcuts._replace(chances=self.probabilities)

    @jit_if_ours
    def index(self, stats: Stats, key: Array) -> Array:
        if "probabilities" in overrides(self):
            return own_clocks(self.probabilities(stats), key)
        means = self._estimates(stats)
        explores = Stream.of(key).uniform(0, 0, means.dtype) < self._rate(stats)
        # Equal scores leave the choice to the uniform tie-break.
        return jnp.where(explores, 0, means)

    def _rate(self, stats: Stats) -> Array:
        return jnp.minimum(1, self.epsilon * (stats.t + 1) ** -self.decay)
