"""UCB on discounted rewards."""

import math
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import scale
from jaxbandit.policies._assumptions import Assumption
from jaxbandit.policies._forgetting import ForgettingPolicy, tuning, unseen_first
from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._sampling import at_arm
from jaxbandit.policies._stats import Stats


class _Discounted(NamedTuple):
    counts: Array
    sums: Array
    total: Array  # of the counts, which does not depend on the arms pulled


class DiscountedUCB(ForgettingPolicy, IndexPolicy):
    """Each round, multiply every arm's N and sum by γ, and then add the pull. Index
    m + 2σ√(ξ log(ΣN)/N).

    Assumes rewards in [0, 1] for σ = 1, and otherwise in an interval of length σ.

    Garivier and Moulines, *On Upper-Confidence Bound Policies for Switching Bandit Problems*
    (2011).

    >>> round(DiscountedUCB.tuned(horizon=5000, n_changes=4, n_arms=3).gamma, 4)
    0.9929
    """

    gamma: float
    xi: float = 0.5
    sigma: float = scale(default=1.0)

    def __post_init__(self) -> None:
        self._require("gamma", _checks.share)
        self._require("xi", _checks.positive)
        self._require("sigma", _checks.positive)

    @classmethod
    def tuned(cls, horizon: int, n_changes: int, n_arms: int) -> Self:
        """γ = 1 − √(Υ/n)/4 for Υ changes."""
        n, changes, _ = tuning(horizon, n_changes, n_arms)
        return cls(1 - math.sqrt(changes / n) / 4)

    def index(self, stats: Stats) -> Array:
        counts, sums, total = stats.extra
        bonus = 2 * self.sigma * jnp.sqrt(self.xi * jnp.log(total) / counts)
        return unseen_first(counts, sums / counts + bonus)

    def init_extra(self, stats: Stats) -> _Discounted:
        return _Discounted(stats.counts, stats.counts, jnp.zeros_like(stats.t))

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> _Discounted:
        # As a loss, since a float32 cannot hold a γ very near 1.
        counts, sums, total = (each - (1 - self.gamma) * each for each in stats.extra)
        pulled = at_arm(jnp.ones_like(counts), arm)
        return _Discounted(counts + pulled, sums + pulled * reward.astype(sums.dtype), total + 1)

    @property
    def _assumption(self) -> Assumption:
        return Assumption(self.sigma)
