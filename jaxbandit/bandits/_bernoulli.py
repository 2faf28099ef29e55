"""Rewards of 0 or 1."""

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

# 31 random bits place a probability within 2.4e-10, which is 2.4e-5 of this one.
_RAREST_IN_32_BITS = 1e-5


class _BernoulliSampler(NamedTuple):
    """Compares integers, since a float32 uniform has too few bits for a rare reward.

    One bit is left spare, so that a mean of 1 has a threshold above every draw.
    """

    thresholds: AnyArray

    def noise(self, stream: Stream, steps: Array) -> Array:
        bits = stream.at(steps)
        if self.thresholds.dtype == jnp.uint32:
            return bits.high >> 1
        return bits.as_uint64() >> 1

    def reward(self, noise: Array, arm: Array) -> Array:
        dtype = jnp.float32 if self.thresholds.dtype == jnp.uint32 else jnp.float64
        return (noise < per_arm(self.thresholds, arm)).astype(dtype)


def bernoulli_sampler(means: AnyArray, dtype: np.dtype) -> Sampler:
    bits = np.finfo(dtype).bits
    return _BernoulliSampler((means * 2.0 ** (bits - 1)).round().astype(f"uint{bits}"))


class Bernoulli(Bandit):
    """Arm a pays 1 with probability means[a], and otherwise 0. `means` and `names` are (K,).

    >>> Bernoulli([0.02, 0.01], names=["new", "old"]).names
    ('new', 'old')
    """

    _support = Support(0, 1, whole=True)

    def __init__(self, means: ArrayLike, *, names: Iterable[Hashable] | None = None) -> None:
        means = _checks.vector("means", means, least=0, most=1)
        super().__init__(means, np.sqrt(means * (1 - means)), names)

    def _needs_float64(self, horizon: int) -> bool:
        rarer = np.minimum(self.means, 1 - self.means)
        too_rare = np.any((rarer > 0) & (rarer < _RAREST_IN_32_BITS))
        return bool(too_rare) or super()._needs_float64(horizon)

    def _sampler(self, dtype: np.dtype) -> Sampler:
        return bernoulli_sampler(self.means, dtype)
