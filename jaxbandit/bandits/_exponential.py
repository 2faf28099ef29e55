"""Waiting times."""

import math
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._types import AnyArray
from jaxbandit.bandits._bandit import Bandit, per_arm
from jaxbandit.bandits._support import Support
from jaxbandit.bandits._worlds import Sampler
from jaxbandit.montecarlo import Stream


class _ExponentialSampler(NamedTuple):
    means: AnyArray

    def noise(self, stream: Stream, steps: Array) -> Array:
        return -jnp.log(stream.uniform(steps, 0, self.means.dtype))

    def reward(self, noise: Array, arm: Array) -> Array:
        return per_arm(self.means, arm) * noise


def exponential_sampler(means: AnyArray, dtype: np.dtype) -> Sampler:
    return _ExponentialSampler(means.astype(dtype))


class Exponential(Bandit):
    """Arm a pays an exponential variable of mean means[a]. `means` and `names` are (K,).

    >>> Exponential([2.0, 0.5]).gaps
    array([0. , 1.5])
    """

    _support = Support(0, math.inf)

    def __init__(self, means: ArrayLike, *, names: Iterable[Hashable] | None = None) -> None:
        means = _checks.positives("means", means)
        super().__init__(means, means, names)

    def _sampler(self, dtype: np.dtype) -> Sampler:
        return exponential_sampler(self.means, dtype)
