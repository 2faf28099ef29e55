"""Rewards that are uniform on an interval."""

import math
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._types import AnyArray
from jaxbandit.bandits._bandit import Bandit, arm_parameters, per_arm
from jaxbandit.bandits._support import Support
from jaxbandit.bandits._worlds import Sampler
from jaxbandit.montecarlo import Stream


class _UniformSampler(NamedTuple):
    low: AnyArray
    high: AnyArray

    def noise(self, stream: Stream, steps: Array) -> Array:
        return stream.uniform(steps, 0, self.low.dtype)

    def reward(self, noise: Array, arm: Array) -> Array:
        low, high = per_arm(self.low, arm), per_arm(self.high, arm)
        return jnp.minimum(low + (high - low) * noise, high)


class Uniform(Bandit):
    """Arm a pays a number uniform on [low[a], high[a]]. Each of the two is (K,), or one number.

    >>> Uniform(low=0.0, high=[1.0, 0.5]).means
    array([0.5 , 0.25])
    """

    def __init__(
        self, low: ArrayLike, high: ArrayLike, *, names: Iterable[Hashable] | None = None
    ) -> None:
        self._low, self._high = low, high = arm_parameters(low=low, high=high)
        width = _checks.array("(high - low)", high - low, least=0)
        self._support = Support(float(low.min()), float(high.max()))
        super().__init__((low + high) / 2, width / math.sqrt(12), names)

    @property
    def _ranges(self) -> tuple[Floats, Floats]:
        return self._low, self._high

    def _arguments(self) -> dict[str, object]:
        return {"low": self._low.tolist(), "high": self._high.tolist()}

    def _sampler(self, dtype: np.dtype) -> Sampler:
        return _UniformSampler(self._low.astype(dtype), self._high.astype(dtype))
