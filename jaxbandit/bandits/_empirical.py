"""Rewards resampled from observations."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import xarray as xr
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._types import AnyArray, Json
from jaxbandit.bandits._bandit import Bandit, Stored, per_arm
from jaxbandit.bandits._support import Support
from jaxbandit.bandits._worlds import Sampler
from jaxbandit.montecarlo import Stream

# With 32 random bits, the chances of this many observations are equal to within 1.6e-5.
_MOST_IN_32_BITS = 2**16


class _EmpiricalSampler(NamedTuple):
    """Arm a's observations are `values[starts[a] : starts[a] + sizes[a]]`."""

    values: AnyArray
    starts: AnyArray
    sizes: AnyArray

    def noise(self, stream: Stream, steps: Array) -> Array:
        if self.values.dtype == jnp.float32:
            return stream.at(steps).high
        return stream.uniform(steps, 0, jnp.float64)

    def reward(self, noise: Array, arm: Array) -> Array:
        sizes = per_arm(self.sizes, arm)
        if self.values.dtype == jnp.float32:
            # floor(noise · size / 2**32), by halves so that it stays within 32 bits
            place = ((noise >> 16) * sizes + (((noise & 0xFFFF) * sizes) >> 16)) >> 16
        else:
            place = jnp.minimum((noise * sizes).astype(jnp.uint32), sizes - 1)
        return per_arm(self.values, per_arm(self.starts, arm) + place)


class Empirical(Bandit):
    """Arm a pays one of its observed rewards, drawn uniformly and with replacement.

    `samples` is a list with an array for each arm, or a dict of them whose keys name the arms.
    Their lengths may differ. The observed means are taken as the true ones.

    >>> Empirical({"early": [3.0, 5.0], "late": [1.0, 2.0, 6.0]}).means
    array([4., 3.])
    """

    def __init__(self, samples: Iterable[ArrayLike] | Mapping[Any, ArrayLike]) -> None:
        if isinstance(samples, str) or not isinstance(samples, Iterable):
            raise InputTypeError(
                f"samples must be a list or dict of arms' rewards, got {samples!r}"
            )
        arms = dict(samples.items() if hasattr(samples, "items") else enumerate(samples))
        if not arms:
            raise InputError("samples is empty: give the observed rewards of at least one arm")
        self._samples = tuple(_checks.vector(f"samples[{arm!r}]", arms[arm]) for arm in arms)
        with np.errstate(over="ignore", invalid="ignore"):  # the base class reports an overflow
            means, stds = np.array([_mean_and_std(sample) for sample in self._samples]).T
        self._support = Support.of(np.concatenate(self._samples))
        super().__init__(means, stds, arms)

    @property
    def samples(self) -> tuple[Floats, ...]:
        """Each arm's observed rewards."""
        return self._samples

    def __repr__(self) -> str:
        return f"Empirical({self.n_arms} arms, {sum(map(len, self._samples)):,} observations)"

    @property
    def _subgaussian_scale(self) -> float:
        return float(max(np.ptp(sample) for sample in self._samples)) / 2

    @property
    def _ranges(self) -> tuple[Floats, Floats]:
        lows, highs = np.array([(sample.min(), sample.max()) for sample in self._samples]).T
        return lows, highs

    def _arguments(self) -> dict[str, object]:
        return {}

    def _stored(self) -> Stored:
        sizes = [len(sample) for sample in self._samples]
        return {
            "samples": ("observation", np.concatenate(self._samples)),
            "sample_size": ("arm", sizes),
        }

    @classmethod
    def _restored(cls, arguments: dict[str, Json], data: xr.Dataset) -> Bandit | None:
        if "samples" not in data:
            return None
        samples = np.split(data["samples"].values, data["sample_size"].values.cumsum()[:-1])
        return cls(dict(zip(data["arm"].values.tolist(), samples, strict=True)))

    def _needs_float64(self, horizon: int) -> bool:
        too_many = max(map(len, self._samples)) > _MOST_IN_32_BITS
        return too_many or super()._needs_float64(horizon)

    def _sampler(self, dtype: np.dtype) -> Sampler:
        sizes = np.array([len(sample) for sample in self._samples], np.uint32)
        # Padded to a power of two, so that logs of about the same size share a compilation.
        values = np.zeros(max(1024, 1 << int(sizes.sum() - 1).bit_length()), dtype)
        values[: sizes.sum()] = np.concatenate(self._samples)
        return _EmpiricalSampler(values, np.cumsum(sizes, dtype=np.uint32) - sizes, sizes)


def _mean_and_std(sample: Floats) -> tuple[float, float]:
    """Rounding must not open a gap between equal arms, whatever their order or length."""
    ordered = np.sort(sample)
    if ordered[0] == ordered[-1]:
        return ordered[0], 0.0
    return ordered.mean(), ordered.std()
