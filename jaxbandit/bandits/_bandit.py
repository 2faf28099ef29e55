"""What every bandit has."""

import abc
import collections
import math
import numbers
import reprlib
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np
from jax import Array

from jaxbandit._checks import Floats
from jaxbandit.montecarlo import Stream

# A float32 mean is off by about 1e-7 of its size. Below this ratio of a mean to its standard
# error, that is under 1% of the standard error.
_FLOAT32_RATIO = 5e4
_FLOAT32_RANGE = (1e-12, 1e12)  # squares, and sums of squares, stay far from under- and overflow
_LARGEST_REWARD = 1e100
_MOST_ARMS = 2**20


class Sampler(Protocol):
    """A pytree of a bandit's parameters in the kernel's dtype, which turns noise into rewards."""

    def noise(self, stream: Stream, steps: Array) -> Any:
        """What can be drawn before the arms are known, for (S, 1) steps: leaves of shape (S, W)."""

    def rewards(self, noise: Any, arms: Array) -> Array:
        """The rewards of `arms`, given one step's noise: shape (W,)."""


class Bandit(abc.ABC):
    """The base of the reward laws, for `isinstance` and annotations. It is not for subclassing."""

    def __init__(self, means: Floats, stds: Floats, names: Iterable[Any] | None) -> None:
        if len(means) > _MOST_ARMS:
            raise ValueError(f"A bandit has at most {_MOST_ARMS:,} arms, got {len(means):,}")
        largest = max(np.abs(means).max(), stds.max())
        if not largest <= _LARGEST_REWARD:
            raise ValueError(f"Rewards of size {largest:g} would overflow: use a larger unit")
        self._means, self._stds = means, stds
        means.flags.writeable = stds.flags.writeable = False
        self._names = _arm_names(names, len(means))

    @property
    def means(self) -> Floats:
        """The mean reward μₐ of each arm, shape (K,)."""
        return self._means

    @property
    def stds(self) -> Floats:
        """The standard deviation of each arm's reward, shape (K,)."""
        return self._stds

    @property
    def gaps(self) -> Floats:
        """Δₐ = max μ − μₐ, shape (K,)."""
        return self._means.max() - self._means

    @property
    def n_arms(self) -> int:
        """The number of arms, K."""
        return len(self._means)

    @property
    def names(self) -> tuple[str, ...] | tuple[int, ...]:
        """The arms' names, which become a result's `arm` coordinate. By default 0, …, K − 1."""
        return self._names

    def __repr__(self) -> str:
        shown = (f"{name}={reprlib.repr(value)}" for name, value in self._arguments().items())
        return f"{type(self).__name__}({', '.join(shown)})"

    @abc.abstractmethod
    def _arguments(self) -> dict[str, Any]:
        """The constructor's arguments, but for the names, as plain numbers and lists."""

    @abc.abstractmethod
    def _sampler(self, dtype: Any) -> Sampler: ...

    @property
    @abc.abstractmethod
    def _subgaussian_scale(self) -> float:
        """A σ for which every arm is σ-subgaussian after centring."""

    def _needs_float64(self, horizon: int) -> bool:
        """Whether float32, with 32 random bits a reward, would distort a run of this length."""
        size = np.maximum(np.abs(self._means), self._stds)
        exact = (self._stds == 0) & np.isin(self._means, (-1, 0, 1))
        resolved = size * math.sqrt(horizon) <= _FLOAT32_RATIO * self._stds
        in_range = (size >= _FLOAT32_RANGE[0]) & (size <= _FLOAT32_RANGE[1])
        return not np.all(exact | (resolved & in_range))


def per_arm(values: Array, arms: Array) -> Array:
    """`values[arms]`. An arm out of range gets some other arm's value, and is reported later."""
    return values.at[arms].get(mode="clip", wrap_negative_indices=False)


def _arm_names(names: Iterable[Any] | None, n_arms: int) -> Any:
    if names is None:
        return tuple(range(n_arms))
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f"names must be a list with a name for each arm, got {names!r}")
    given = list(names)
    if len(given) != n_arms:
        raise ValueError(f"names has {len(given)} entries for {n_arms} arms: give one for each")
    numbered = all(isinstance(name, numbers.Integral) for name in given)
    result = tuple(int(name) if numbered else str(name) for name in given)
    name, count = collections.Counter(result).most_common(1)[0]
    if count > 1:
        raise ValueError(f"names has {name!r} {count} times: give each arm its own name")
    return result
