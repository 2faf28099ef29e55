"""Thompson sampling on discounted rewards."""

from typing import Self

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.montecarlo import Stream, gamma
from jaxbandit.policies._assumptions import Assumption, UnitInterval
from jaxbandit.policies._forgetting import ForgettingPolicy, tuning
from jaxbandit.policies._index import RandomIndexPolicy
from jaxbandit.policies._sampling import at_arm
from jaxbandit.policies._stats import Stats


class DiscountedThompson(ForgettingPolicy, RandomIndexPolicy):
    """Each round, multiply every arm's N and sum S by γ, and then add the pull. Pull the arm with
    the largest draw from Beta(1 + S, 1 + N − S).

    Assumes rewards in [0, 1].

    Raj and Kalyani, *Taming Non-stationary Bandits: A Bayesian Approach* (2017).

    >>> DiscountedThompson()
    DiscountedThompson(gamma=0.95)
    """

    gamma: float = 0.95

    def __post_init__(self) -> None:
        self._require("gamma", _checks.share)

    @classmethod
    def tuned(cls, horizon: int, n_changes: int, n_arms: int) -> Self:
        """The customary γ = 0.95, whatever the arguments, as no theorem tunes it. Try a sweep."""
        tuning(horizon, n_changes, n_arms)
        return cls()

    def index(self, stats: Stats, key: Array) -> Array:
        draws = gamma(Stream.of(key), 1 + jnp.concatenate(stats.extra))
        return jnp.divide(*jnp.split(draws, 2))  # the odds

    def init_extra(self, stats: Stats) -> tuple[Array, Array]:
        return stats.counts, stats.counts

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> tuple[Array, Array]:
        wins, losses = (each - (1 - self.gamma) * each for each in stats.extra)
        pulled, reward = at_arm(jnp.ones_like(wins), arm), reward.astype(wins.dtype)
        return wins + pulled * reward, losses + pulled * (1 - reward)

    @property
    def _assumption(self) -> Assumption:
        return UnitInterval()
