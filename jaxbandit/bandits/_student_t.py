"""Heavy tails."""

import math
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit._types import AnyArray
from jaxbandit.bandits._bandit import Bandit, arm_parameters, per_arm
from jaxbandit.bandits._worlds import Sampler
from jaxbandit.montecarlo import Stream


class _StudentSampler(NamedTuple):
    """Bailey's polar method (1994), which needs no rejection."""

    means: AnyArray
    df: AnyArray
    scale: AnyArray

    def noise(self, stream: Stream, steps: Array) -> tuple[Array, Array]:
        radial, angular = (stream.uniform(steps, channel, self.df.dtype) for channel in (0, 1))
        return -2 * jnp.log(radial), jnp.cos(math.pi * angular)

    def reward(self, noise: tuple[Array, Array], arm: Array) -> Array:
        means, df, scale = (per_arm(values, arm) for values in self)
        return means + scale * jnp.sqrt(df * jnp.expm1(noise[0] / df)) * noise[1]


class StudentT(Bandit):
    """Arm a pays means[a] + scale[a] T, where T has Student's law with df[a] degrees of freedom.

    Each argument is (K,), or one number. `df` must exceed 1, or there is no mean. Up to 2, the
    variance is infinite, and so `realised_regret_se` means nothing.

    >>> StudentT([1.0, 0.0], df=[4, 2]).stds.round(3)
    array([1.414,   inf])
    """

    _prefers_float64 = True  # 32 random bits would cut the tails, which are the point of this law

    def __init__(
        self,
        means: ArrayLike,
        df: ArrayLike,
        scale: ArrayLike = 1.0,
        *,
        names: Iterable[Hashable] | None = None,
    ) -> None:
        means, self._df, scale = arm_parameters(means=means, df=df, scale=scale)
        if self._df.min() <= 1:
            raise InputError(f"df must exceed 1 for the arms to have means, got {self._df.min():g}")
        self._scale = _checks.positives("scale", scale)
        finite = self._df > 2
        noise = scale * np.sqrt(self._df / np.where(finite, self._df - 2, self._df))
        super().__init__(means, np.where(finite, noise, np.inf), names, noise)

    def _arguments(self) -> dict[str, object]:
        return {
            "means": self.means.tolist(),
            "df": self._df.tolist(),
            "scale": self._scale.tolist(),
        }

    def _sampler(self, dtype: np.dtype) -> Sampler:
        return _StudentSampler(self.means, self._df, self._scale)
