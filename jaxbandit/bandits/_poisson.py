"""Counts."""

import math
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._types import AnyArray
from jaxbandit.bandits._bandit import Bandit, per_arm
from jaxbandit.bandits._support import Support
from jaxbandit.bandits._worlds import Sampler
from jaxbandit.montecarlo import Stream, binomial

_LARGEST_MEAN = 1e8
# A binomial of this many trials is within mean/trials of the Poisson law, in total variation.
_TRIALS = 1e15


class _PoissonSampler(NamedTuple):
    chances: AnyArray
    zero: AnyArray  # in the kernel's dtype

    def noise(self, stream: Stream, steps: Array) -> Stream:
        return stream.at(steps)

    def reward(self, noise: Stream, arm: Array) -> Array:
        chance = per_arm(self.chances, arm)
        if chance.dtype == np.float32:  # a rollout may lack the 64-bit types of `binomial`
            return jax.random.poisson(noise.keys(), chance * _TRIALS).astype(self.zero.dtype)
        return binomial(noise, _TRIALS, chance).astype(self.zero.dtype)


def poisson_sampler(means: AnyArray, dtype: np.dtype) -> Sampler:
    return _PoissonSampler(means / _TRIALS, np.zeros((), dtype))


class Poisson(Bandit):
    """Arm a pays a Poisson count of mean means[a], at most 10⁸. `means` and `names` are (K,).

    >>> Poisson([4.0, 1.0]).stds
    array([2., 1.])
    """

    _support = Support(0, math.inf, whole=True)

    def __init__(self, means: ArrayLike, *, names: Iterable[Hashable] | None = None) -> None:
        means = _checks.vector("means", means, least=0, most=_LARGEST_MEAN)
        super().__init__(means, np.sqrt(means), names)

    def _sampler(self, dtype: np.dtype) -> Sampler:
        return poisson_sampler(self.means, dtype)
