"""Exp3.S, which shares weight among the arms so that any of them can come back."""

import math
from typing import Self

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.policies._assumptions import Assumption, UnitInterval
from jaxbandit.policies._forgetting import tuning
from jaxbandit.policies._sampling import SamplingPolicy, at_arm
from jaxbandit.policies._stats import Stats


class Exp3S(SamplingPolicy):
    """Pull arms with probabilities p = (1 − γ) w/Σw + γ/K. Reward x multiplies its arm's weight by
    exp(γx/(Kp)), and every weight then gains eα/K times their old sum.

    Assumes rewards in [0, 1], which an adversary may choose.

    Auer, Cesa-Bianchi, Freund and Schapire, *The Nonstochastic Multiarmed Bandit Problem* (2002).

    >>> Exp3S.tuned(horizon=5000, n_changes=4, n_arms=3).alpha
    0.0002
    """

    gamma: float
    alpha: float

    def __post_init__(self) -> None:
        self._require("gamma", _checks.share)
        self._require("alpha", _checks.real, 0, 1)

    @classmethod
    def tuned(cls, horizon: int, n_changes: int, n_arms: int) -> Self:
        """α = 1/n, and γ = min(1, √(K(Υ log Kn + e)/((e − 1)n))) for Υ changes."""
        n, changes, k = tuning(horizon, n_changes, n_arms)
        return cls(
            min(1, math.sqrt(k * (changes * math.log(k * n) + math.e) / (math.e - 1) / n)), 1 / n
        )

    def init_extra(self, stats: Stats) -> Array:
        return jnp.full_like(stats.counts, 1 / stats.n_arms)  # weights that add up to 1

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> Array:
        gain = at_arm(reward.astype(stats.extra.dtype) / self._chances_at_pull(stats), arm)
        weights = stats.extra * jnp.exp(self.gamma / stats.n_arms * gain)
        weights += math.e * self.alpha / stats.n_arms
        return weights / weights.sum()

    def _weights(self, stats: Stats) -> Array:
        return (1 - self.gamma) * stats.extra + self.gamma / stats.n_arms

    @property
    def _assumption(self) -> Assumption:
        return UnitInterval()
