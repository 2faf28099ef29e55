"""Successive elimination."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import scale
from jaxbandit.policies._assumptions import Assumption
from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._stats import Stats
from jaxbandit.policies._ucb import radius


class SuccessiveElimination(IndexPolicy):
    """Pull the surviving arms once each, in random order. Then drop for good every arm whose mean
    is more than 2σ√(2 log(1/δ)/N) below the best. By default δ = 1/n².

    Assumes σ-subgaussian rewards.

    Even-Dar, Mannor and Mansour, *Action Elimination and Stopping Conditions for the Multi-Armed
    Bandit and Reinforcement Learning Problems* (2006), with the confidence radius of `UCB`.

    >>> SuccessiveElimination(sigma=0.5)
    SuccessiveElimination(delta=None, sigma=0.5)
    """

    delta: float | None = None
    sigma: float = scale(default=1.0)

    def __post_init__(self) -> None:
        self._require("sigma", _checks.positive)
        if self.delta is not None:
            self._require("delta", _checks.fraction)

    @property
    def unpulled_go_first(self) -> bool:
        return False

    def index(self, stats: Stats) -> Array:
        return jnp.where(stats.extra, -stats.counts, -jnp.inf)

    def init_extra(self, stats: Stats) -> Array:
        return jnp.ones(stats.n_arms, bool)

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> Array:
        stats = stats.after(arm, reward)
        alive, counts, means = stats.extra, stats.counts, stats.means

        def largest(values: Array) -> Array:
            return jnp.where(alive, values, -jnp.inf).max()

        round_is_over = largest(counts) == -largest(-counts)
        beaten = largest(means) - means > 2 * radius(stats, self.delta, self.sigma)
        return alive & ~(round_is_over & beaten)

    @property
    def _assumption(self) -> Assumption:
        return Assumption(self.sigma)
