"""Exp3: exponential weights for exploration and exploitation."""

import math

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.policies._adversarial import ImportanceWeightedPolicy
from jaxbandit.policies._stats import Stats


class Exp3(ImportanceWeightedPolicy):
    """Pull arms with probabilities p = (1 − γ) w/Σw + γ/K. Reward x multiplies its arm's weight by
    exp(γx/(Kp)). By default γ = min(1, √(K log K/((e − 1)n))).

    Assumes rewards in [0, 1], which an adversary may choose.

    Auer, Cesa-Bianchi, Freund and Schapire, *The Nonstochastic Multiarmed Bandit Problem* (2002).

    >>> Exp3(gamma=0.2)
    Exp3(gamma=0.2)
    """

    gamma: float | None = None

    def __post_init__(self) -> None:
        if self.gamma is not None:
            self._require("gamma", _checks.share)

    def _gamma(self, stats: Stats) -> Array | float:
        n_arms = stats.n_arms
        tuned = jnp.sqrt(n_arms * math.log(n_arms) / (math.e - 1) / stats.horizon)
        return jnp.minimum(1, tuned) if self.gamma is None else self.gamma

    def _weights(self, stats: Stats) -> Array:
        gamma, n_arms = self._gamma(stats), stats.n_arms
        weights = jnp.exp(gamma / n_arms * self._leads(stats))
        return (1 - gamma) * weights / weights.sum() + gamma / n_arms

    def _estimate(self, stats: Stats, reward: Array, chances: Array) -> Array:
        return reward / chances
