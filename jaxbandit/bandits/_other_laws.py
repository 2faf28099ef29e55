"""Fixed arms with uniform rewards, proportions or heavy tails."""

import math
from collections.abc import Hashable, Iterable

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import AnyArray
from jaxbandit._engine.streams import Stream
from jaxbandit._engine.variates import beta_draws
from jaxbandit._protocol.bandit import Bandit, float32_steps
from jaxbandit._protocol.games import Sampler, Support, per_arm


class _UniformSampler(Sampler):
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
        self._low, self._high = low, high = checks.for_each_arm(low=low, high=high)
        width = checks.array("(high - low)", high - low, least=0)
        support = Support(float(low.min()), float(high.max()))
        super().__init__(
            (low + high) / 2, width / math.sqrt(12), names, support, ranges=(low, high)
        )

    def _arguments(self) -> dict[str, object]:
        return {"low": self._low.tolist(), "high": self._high.tolist()}

    def _game(self, dtype: np.dtype) -> Sampler:
        return _UniformSampler(self._low.astype(dtype), self._high.astype(dtype))


class _BetaSampler(Sampler):
    a: AnyArray
    b: AnyArray

    def noise(self, stream: Stream, steps: Array) -> Stream:
        return stream.at(steps)

    def reward(self, noise: Stream, arm: Array) -> Array:
        return beta_draws(noise, per_arm(self.a, arm)[None], per_arm(self.b, arm)[None])[0]


class Beta(Bandit):
    """Arm i pays a Beta(a[i], b[i]) variable, of mean a/(a + b). Each is (K,), or one number.

    >>> Beta(a=[3.0, 1.0], b=1.0).means
    array([0.75, 0.5 ])
    """

    def __init__(
        self, a: ArrayLike, b: ArrayLike, *, names: Iterable[Hashable] | None = None
    ) -> None:
        a, b = checks.for_each_arm(a=a, b=b)
        self._a, self._b = checks.positives("a", a), checks.positives("b", b)
        means, stds = a / (a + b), np.sqrt(a * b / (a + b + 1)) / (a + b)
        # Small parameters put mass too near 0 and 1 for float32, and large ones too near the mean.
        is_delicate = min(a.min(), b.min()) < 0.5 or max(a.max(), b.max()) > 1e4
        steps = 0 if is_delicate else float32_steps(means, stds)
        super().__init__(means, stds, names, Support(0, 1), float32_steps=steps)

    def _arguments(self) -> dict[str, object]:
        return {"a": self._a.tolist(), "b": self._b.tolist()}

    def _game(self, dtype: np.dtype) -> Sampler:
        return _BetaSampler(self._a.astype(dtype), self._b.astype(dtype))


class _StudentSampler(Sampler):
    """Bailey's polar method (1994), which needs no rejection."""

    centres: AnyArray
    df: AnyArray
    scale: AnyArray

    def noise(self, stream: Stream, steps: Array) -> tuple[Array, Array]:
        radial, angular = (stream.uniform(steps, channel, self.df.dtype) for channel in (0, 1))
        return -2 * jnp.log(radial), jnp.cos(math.pi * angular)

    def reward(self, noise: tuple[Array, Array], arm: Array) -> Array:
        means, df, scale = (per_arm(values, arm) for values in (self.centres, self.df, self.scale))
        return means + scale * jnp.sqrt(df * jnp.expm1(noise[0] / df)) * noise[1]


class StudentT(Bandit):
    """Arm a pays means[a] + scale[a] T, where T has Student's law with df[a] degrees of freedom.

    Each argument is (K,), or one number. `df` must exceed 1, or there is no mean. Up to 2, the
    variance is infinite, and so `realised_regret_se` means nothing.

    >>> StudentT([1.0, 0.0], df=[4, 2]).stds.round(3)
    array([1.414,   inf])
    """

    def __init__(
        self,
        means: ArrayLike,
        df: ArrayLike,
        scale: ArrayLike = 1.0,
        *,
        names: Iterable[Hashable] | None = None,
    ) -> None:
        means, self._df, scale = checks.for_each_arm(means=means, df=df, scale=scale)
        if self._df.min() <= 1:
            raise InputError(f"df must exceed 1 for the arms to have means, got {self._df.min():g}")
        self._scale = checks.positives("scale", scale)
        finite = self._df > 2
        noise = scale * np.sqrt(self._df / np.where(finite, self._df - 2, self._df))
        # 32 random bits would cut the tails, which are the point of this law.
        stds = np.where(finite, noise, np.inf)
        super().__init__(means, stds, names, noise=noise, prefers_float64=True)

    def _arguments(self) -> dict[str, object]:
        return {
            "means": self.means.tolist(),
            "df": self._df.tolist(),
            "scale": self._scale.tolist(),
        }

    def _game(self, dtype: np.dtype) -> Sampler:
        return _StudentSampler(self.means, self._df, self._scale)
