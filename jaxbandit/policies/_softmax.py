"""Boltzmann exploration."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import scale
from jaxbandit.policies._sampling import SamplingPolicy
from jaxbandit.policies._scoring import unpulled_first
from jaxbandit.policies._stats import Stats


class Softmax(SamplingPolicy):
    """After one pull of each arm, pull an arm with probability proportional to exp(m/temperature).

    Assumes nothing of the rewards. The temperature is in their unit.

    Cesa-Bianchi, Gentile, Lugosi and Neu, *Boltzmann Exploration Done Right* (2017), show its
    limits.

    >>> policy = Softmax(temperature=1.0)
    >>> state = policy.update(policy.update(policy.init(2, 100), 0, 1000.0), 1, 1001.0)
    >>> [round(p, 3) for p in policy.probabilities(state).tolist()]
    [0.269, 0.731]
    """

    temperature: float = scale(default=1.0)

    def __post_init__(self) -> None:
        self._require("temperature", _checks.positive)

    def note(self, stats: Stats, arm: Array) -> None:
        """Nothing, as it weighs no reward by its chance."""

    @property
    def _keeps_only_stats(self) -> bool:
        return self._keeps_hooks_of(Softmax)

    def _weights(self, stats: Stats) -> Array:
        behind = stats.means - stats.means.max()
        return unpulled_first(stats, jnp.exp(behind / self.temperature))
