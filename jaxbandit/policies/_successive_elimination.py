"""Successive elimination."""

import jax.numpy as jnp
from jax import Array

from jaxbandit.montecarlo import Stream
from jaxbandit.policies._assumptions import ConfidencePolicy
from jaxbandit.policies._stats import Stats, observed


class SuccessiveElimination(ConfidencePolicy):
    """Pull the surviving arms once each, in random order. Then drop for good every arm whose mean
    is more than 2σ√(2 log(1/δ)/N) below the best. By default δ = 1/n².

    Assumes σ-subgaussian rewards.

    Even-Dar, Mannor and Mansour, *Action Elimination and Stopping Conditions for the Multi-Armed
    Bandit and Reinforcement Learning Problems* (2006), with the confidence radius of `UCB`.

    >>> SuccessiveElimination(sigma=0.5)
    SuccessiveElimination(delta=None, sigma=0.5)
    """

    def _started(self, stats: Stats) -> Stats:
        return stats.with_extra(jnp.ones(stats.counts.shape, bool))

    def _scores(self, stats: Stats, stream: Stream) -> Array:
        return jnp.where(stats.extra, -stats.counts, -jnp.inf)

    def _observed(self, stats: Stats, arm: Array, reward: Array) -> Stats:
        stats = observed(stats, arm, reward)
        alive, counts, means = stats.extra, stats.counts, stats.means

        def largest(values: Array) -> Array:
            return jnp.where(alive, values, -jnp.inf).max(axis=0, keepdims=True)

        round_is_over = largest(counts) == -largest(-counts)
        beaten = largest(means) - means > 2 * self._radius(counts, stats.horizon)
        return stats.with_extra(alive & ~(round_is_over & beaten))
