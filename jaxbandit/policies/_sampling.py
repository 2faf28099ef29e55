"""Policies that work out a distribution over the arms, and draw from it."""

import abc

import jax.numpy as jnp
from jax import Array

from jaxbandit._users_code import jit_if_ours
from jaxbandit.montecarlo import Stream, uniform_from
from jaxbandit.policies._index import RandomIndexPolicy
from jaxbandit.policies._scoring import keeps
from jaxbandit.policies._stats import Stats, arm_numbers


class SamplingPolicy(RandomIndexPolicy):
    @property
    def unpulled_go_first(self) -> bool:
        return False

    @jit_if_ours
    def probabilities(self, state: Stats) -> Array:
        """The chance that `select` returns each arm, shape (K,)."""
        weights = self._weights(state)
        return weights / weights.sum()

    @jit_if_ours
    def index(self, stats: Stats, key: Array) -> Array:
        if keeps(self, SamplingPolicy, "probabilities"):
            return clocks(self._weights(stats), key)  # which need no total
        return own_clocks(self.probabilities(stats), key)

    def note(self, stats: Stats, arm: Array) -> Array | None:
        """The chance with which `arm` was pulled."""
        return at_arm(self.probabilities(stats), arm).sum()

    def _chances_at_pull(self, stats: Stats) -> Array:
        """For the pulled arm. A late reward is weighted by the chance that its pull then had."""
        if stats.note is None:
            return self.probabilities(stats)
        return jnp.full_like(stats.counts, stats.note)

    @abc.abstractmethod
    def _weights(self, stats: Stats) -> Array:
        """Proportional to the probabilities of the arms, and at most about 1."""


def clocks(rates: Array, key: Array) -> Array:
    """An index whose largest entry falls on each arm with a chance in proportion to its rate.

    Of exponential clocks with these rates, that one rings first.
    """
    uniform = uniform_from(Stream.of(key).cheap_bits(arm_numbers(rates)), rates.dtype)
    return rates / -jnp.log1p(-uniform)


def own_clocks(probabilities: Array, key: Array) -> Array:
    """For a user's probabilities, which give NaN if they are none."""
    probabilities = jnp.asarray(probabilities)
    are_valid = (probabilities >= -1e-6).all() & (probabilities > 0).any()
    return clocks(jnp.where(are_valid, probabilities, jnp.nan), key)


def at_arm(values: Array, arm: Array) -> Array:
    """`values` for the pulled arm, and 0 for the others."""
    return jnp.where(arm_numbers(values) == arm, values, 0)
