"""Gaussian rewards."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit._types import AnyArray, FloatOrArray
from jaxbandit.bandits._bandit import Bandit, per_arm
from jaxbandit.bandits._worlds import Sampler
from jaxbandit.montecarlo import Stream


class _GaussianSampler(NamedTuple):
    """`sigma` is one number where it can be, as that lets the noise be scaled in bulk."""

    means: AnyArray
    sigma: AnyArray

    def noise(self, stream: Stream, steps: Array) -> Array:
        return stream.normal(steps, 0, self.means.dtype) * (1 if self.sigma.ndim else self.sigma)

    def reward(self, noise: Array, arm: Array) -> Array:
        scale = per_arm(self.sigma, arm) if self.sigma.ndim else 1
        return per_arm(self.means, arm) + scale * noise


def gaussian_sampler(means: AnyArray, dtype: np.dtype, sigma: AnyArray | float) -> Sampler:
    sigma = np.asarray(sigma) if isinstance(sigma, float) else sigma  # which may be traced
    return _GaussianSampler(means.astype(dtype), sigma.astype(dtype))


class Gaussian(Bandit):
    """Arm a pays N(means[a], sigma[a]²). `means` and `names` are (K,), as `sigma` may be.

    >>> Gaussian([0.5, 0.25, 0.0], sigma=2.0).gaps
    array([0.  , 0.25, 0.5 ])
    """

    def __init__(
        self, means: ArrayLike, sigma: ArrayLike = 1.0, *, names: Iterable[Hashable] | None = None
    ) -> None:
        _checks.same_order(means=means, sigma=sigma)
        means, sigma = _checks.vector("means", means), _checks.array("sigma", sigma, least=0)
        if sigma.shape not in ((), means.shape):
            raise InputError(
                f"sigma must be one number, or one for each of {len(means)} arms: {sigma}"
            )
        super().__init__(means, np.resize(sigma, len(means)), names)

    @property
    def sigma(self) -> FloatOrArray:
        """The arms' standard deviation if they share one, and otherwise `stds`."""
        return self.stds if np.ptp(self.stds) else float(self.stds[0])

    @property
    def _subgaussian_scale(self) -> float:
        return float(self.stds.max())

    def _arguments(self) -> dict[str, object]:
        return {"means": self.means.tolist(), "sigma": np.asarray(self.sigma).tolist()}

    def _sampler(self, dtype: np.dtype) -> Sampler:
        return gaussian_sampler(self.means, dtype, self.sigma)
