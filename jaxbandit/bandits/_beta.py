"""Proportions."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._types import AnyArray
from jaxbandit.bandits._bandit import Bandit, arm_parameters, per_arm
from jaxbandit.bandits._support import Support
from jaxbandit.bandits._worlds import Sampler
from jaxbandit.montecarlo import Stream, log_gamma


def beta_draws(stream: Stream, a: Array, b: Array) -> Array:
    """Of shape (N,), as are `a` and `b`."""
    return jax.nn.sigmoid(jnp.subtract(*jnp.split(log_gamma(stream, jnp.concatenate([a, b])), 2)))


class _BetaSampler(NamedTuple):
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

    _support = Support(0, 1)

    def __init__(
        self, a: ArrayLike, b: ArrayLike, *, names: Iterable[Hashable] | None = None
    ) -> None:
        a, b = arm_parameters(a=a, b=b)
        self._a, self._b = _checks.positives("a", a), _checks.positives("b", b)
        super().__init__(a / (a + b), np.sqrt(a * b / (a + b + 1)) / (a + b), names)

    def _arguments(self) -> dict[str, object]:
        return {"a": self._a.tolist(), "b": self._b.tolist()}

    def _needs_float64(self, horizon: int) -> bool:
        # Small parameters put mass too near 0 and 1 for float32, and large ones too near the mean.
        shapes = np.stack([self._a, self._b])
        return shapes.min() < 0.5 or shapes.max() > 1e4 or super()._needs_float64(horizon)

    def _sampler(self, dtype: np.dtype) -> Sampler:
        return _BetaSampler(self._a.astype(dtype), self._b.astype(dtype))
