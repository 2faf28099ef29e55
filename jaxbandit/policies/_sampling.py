"""Policies that work out a distribution over the arms, and draw from it."""

import abc

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit.montecarlo import Stream, uniform_from
from jaxbandit.policies._index import RandomIndexPolicy
from jaxbandit.policies._scoring import keeps
from jaxbandit.policies._stats import Stats, arm_numbers


class SamplingPolicy(RandomIndexPolicy):
    @property
    def unpulled_go_first(self) -> bool:
        return False

    @jax.jit
    def probabilities(self, state: Stats) -> Array:
        """The chance that `select` returns each arm, shape (K,)."""
        weights = self._weights(state)
        return weights / weights.sum()

    @jax.jit
    def index(self, stats: Stats, key: Array) -> Array:
        # Of exponential clocks with these rates, each rings first with the wanted probability.
        needs_no_total = keeps(self, SamplingPolicy, "probabilities")
        rates = self._weights(stats) if needs_no_total else self.probabilities(stats)
        uniform = uniform_from(Stream.of(key).cheap_bits(arm_numbers(rates)), rates.dtype)
        return rates / -jnp.log1p(-uniform)

    @abc.abstractmethod
    def _weights(self, stats: Stats) -> Array:
        """Proportional to the probabilities of the arms, and at most about 1."""


def at_arm(values: Array, arm: Array) -> Array:
    """`values` for the pulled arm, and 0 for the others."""
    return jnp.where(arm_numbers(values) == arm, values, 0)
