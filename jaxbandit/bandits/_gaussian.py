"""Gaussian rewards."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit.bandits._bandit import Bandit, Sampler, per_arm
from jaxbandit.montecarlo import Stream


class _GaussianSampler(NamedTuple):
    means: Any
    sigma: Any

    def noise(self, stream: Stream, steps: Array) -> Array:
        return self.sigma * stream.normal(steps, 0, self.means.dtype)

    def rewards(self, noise: Array, arms: Array) -> Array:
        return per_arm(self.means, arms) + noise


class Gaussian(Bandit):
    """Arm a pays N(means[a], sigma²). `means` and `names` have shape (K,).

    >>> Gaussian([0.5, 0.25, 0.0], sigma=2.0).gaps
    array([0.  , 0.25, 0.5 ])
    """

    def __init__(
        self, means: ArrayLike, sigma: float = 1.0, *, names: Iterable[Any] | None = None
    ) -> None:
        means = _checks.vector("means", means)
        super().__init__(means, np.full_like(means, _checks.real("sigma", sigma, least=0)), names)

    @property
    def sigma(self) -> float:
        """The standard deviation of every arm."""
        return float(self.stds[0])

    @property
    def _subgaussian_scale(self) -> float:
        return self.sigma

    def _arguments(self) -> dict[str, Any]:
        return {"means": self.means.tolist(), "sigma": self.sigma}

    def _sampler(self, dtype: Any) -> Sampler:
        return _GaussianSampler(self.means.astype(dtype), np.asarray(self.sigma, dtype))
