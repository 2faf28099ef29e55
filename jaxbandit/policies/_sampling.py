"""Policies that work out a distribution over the arms, and draw from it."""

import abc

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit.montecarlo import Stream, uniform_from
from jaxbandit.policies._scoring import ScoringPolicy
from jaxbandit.policies._stats import Stats, arm_numbers


class SamplingPolicy(ScoringPolicy):
    @abc.abstractmethod
    def _weights(self, stats: Stats) -> Array:
        """Proportional to the probabilities of the arms, and at most about 1."""

    def probabilities(self, state: Stats) -> Array:
        """The chance that `select` returns each arm, shape (K,)."""
        return _probabilities(self, state)

    def _scores(self, stats: Stats, stream: Stream) -> Array:
        # Of exponential clocks with these rates, each rings first with the wanted probability.
        weights = self._weights(stats)
        uniform = uniform_from(stream.cheap_bits(arm_numbers(weights)), weights.dtype)
        return weights / -jnp.log1p(-uniform)


@jax.jit
def _probabilities(policy: SamplingPolicy, stats: Stats) -> Array:
    weights = policy._weights(stats)
    return weights / weights.sum(axis=0, keepdims=True)


def exponential_weights(logits: Array) -> Array:
    """exp(logits), scaled so that nothing overflows."""
    return jnp.exp(logits - logits.max(axis=0, keepdims=True))


def at_arm(values: Array, arm: Array) -> Array:
    """`values` in the pulled arm's row only."""
    return jnp.where(arm_numbers(values) == arm[None], values, 0)
