"""Waiting times."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit.bandits._bandit import Bandit, Sampler, per_arm
from jaxbandit.bandits._support import Support
from jaxbandit.montecarlo import Stream


class _ExponentialSampler(NamedTuple):
    means: Any

    def noise(self, stream: Stream, steps: Array) -> Array:
        return -jnp.log(stream.uniform(steps, 0, self.means.dtype))

    def reward(self, noise: Array, arm: Array) -> Array:
        return per_arm(self.means, arm) * noise


def exponential_sampler(means: Any, dtype: Any) -> Sampler:
    return _ExponentialSampler(means.astype(dtype))


class Exponential(Bandit):
    """Arm a pays an exponential variable of mean means[a]. `means` and `names` are (K,).

    >>> Exponential([2.0, 0.5]).gaps
    array([0. , 1.5])
    """

    _support = Support(0, math.inf)

    def __init__(self, means: ArrayLike, *, names: Iterable[Any] | None = None) -> None:
        means = _checks.positives("means", means)
        super().__init__(means, means, names)

    def _sampler(self, dtype: Any) -> Sampler:
        return exponential_sampler(self.means, dtype)
