"""Tsallis-INF, which is near optimal against both chance and adversaries."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit.policies._adversarial import ImportanceWeightedPolicy
from jaxbandit.policies._stats import Stats


class TsallisINF(ImportanceWeightedPolicy):
    """Pull arms with probabilities p = 4/(η(L − z))², where η = 2/√(t + 1) and z makes them add up
    to 1. Reward x adds (1 − x)/p to its arm's L.

    Assumes rewards in [0, 1], which an adversary may choose.

    Zimmert and Seldin, *Tsallis-INF: An Optimal Algorithm for Stochastic and Adversarial Bandits*
    (2021), with α = 1/2 and importance-weighted losses.

    >>> TsallisINF()
    TsallisINF()
    """

    def _weights(self, stats: Stats) -> Array:
        lags = -self._leads(stats) / jnp.sqrt(stats.t + 1)

        # Newton's method on (Σp)^(−1/2), which is concave and nearly linear in the shift.
        def improve(_: int, shift: Array) -> Array:
            roots = 1 / (shift + lags)
            total = (roots**2).sum()
            return shift + total * (jnp.sqrt(total) - 1) / (roots**3).sum()

        steps = 4 + len(lags).bit_length() // 3
        return (jax.lax.fori_loop(0, steps, improve, jnp.ones((), lags.dtype)) + lags) ** -2

    def _estimate(self, stats: Stats, reward: Array, chances: Array) -> Array:
        return (reward - 1) / chances
