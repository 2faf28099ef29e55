"""Exp3 with implicit exploration."""

import math

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.policies._adversarial import ImportanceWeightedPolicy
from jaxbandit.policies._stats import Stats


class Exp3IX(ImportanceWeightedPolicy):
    """Pull arms with probabilities p proportional to exp(−ηL). Reward x adds (1 − x)/(p + γ) to
    its arm's L. By default η = √(2 log K/(Kn)) and γ = η/2.

    Assumes rewards in [0, 1], which an adversary may choose.

    Neu, *Explore no more: Improved high-probability regret bounds for non-stochastic bandits*
    (2015).

    >>> Exp3IX(eta=0.05)
    Exp3IX(eta=0.05, gamma=None)
    """

    eta: float | None = None
    gamma: float | None = None

    def __post_init__(self) -> None:
        for name in ("eta", "gamma"):
            if getattr(self, name) is not None:
                self._require(name, _checks.positive)

    def _eta(self, stats: Stats) -> Array | float:
        n_arms = stats.n_arms
        return (
            jnp.sqrt(2 * math.log(n_arms) / n_arms / stats.horizon)
            if self.eta is None
            else self.eta
        )

    def _weights(self, stats: Stats) -> Array:
        return jnp.exp(self._eta(stats) * self._leads(stats))

    def _estimate(self, stats: Stats, reward: Array, chances: Array) -> Array:
        gamma = self._eta(stats) / 2 if self.gamma is None else self.gamma
        return (reward - 1) / (chances + gamma)
