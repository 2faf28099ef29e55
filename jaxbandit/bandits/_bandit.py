"""What every bandit has."""

import abc
import collections
import copy
import functools
import math
import numbers
import reprlib
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jax import Array
from numpy.typing import ArrayLike, NDArray

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._digests import digest_of_arrays
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._types import Json, Operand
from jaxbandit._users_code import refuse_overrides
from jaxbandit.bandits._support import Support
from jaxbandit.bandits._worlds import World
from jaxbandit.montecarlo import Chunk

# A float32 mean is off by about 1e-7 of its size. Below this ratio of a mean to its standard
# error, that is under 1% of the standard error.
_FLOAT32_RATIO = 5e4
_FLOAT32_RANGE = (1e-12, 1e12)  # squares, and sums of squares, stay far from under- and overflow
_LARGEST_REWARD = 1e100
_TEXTBOOK_MEANS = 5  # a model's textbook scale explores too little for larger ones
_PILOT_ERROR = 0.1  # of a deviation
_MOST_ARMS = 2**24  # the channels of a random stream
_MOST_SELECTED = 16  # arms for which a chain of comparisons, in vectors, beats a gather

#: Variables for a result, by name: each one's dims, and its values.
Stored = dict[str, tuple[str | tuple[str, ...], ArrayLike]]


class Instances(NamedTuple):
    """The bandits of a chunk's runs. `means` is (K, 1), or (K, W) if the runs differ."""

    sampler: World
    means: Floats


class Bandit(abc.ABC):
    """The base of the reward laws, for `isinstance` and annotations. It is not for subclassing."""

    _support = Support()
    _regret_name = "pseudo-regret"
    _prefers_float64 = False  # whatever its parameters
    _changes = False  # whether `_sampler` gives a `MovingWorld` or a `ShowingWorld`
    _context_shape: tuple[int, ...] | None = None
    _hides_its_state = False  # whether a pull's expected reward is more than its arm's mean tells
    _is_seen_only = False  # whether its noise and range are only those that a pilot saw
    _limits: Support | None = None  # beyond which such a bandit's rewards are a fault
    _edition = ""  # of the user's function, when the bandit last looked at it

    def __init__(
        self,
        means: Floats,
        stds: Floats,
        names: Iterable[Hashable] | None,
        noise: Floats | None = None,
    ) -> None:
        """`noise` is each arm's typical deviation, where `stds` may be infinite."""
        self._noise = stds if noise is None else noise
        if len(means) > _MOST_ARMS:
            raise InputError(f"A bandit has at most {_MOST_ARMS:,} arms, got {len(means):,}")
        largest = max(np.abs(means).max(), self._noise.max())
        if not largest <= _LARGEST_REWARD:
            raise InputError(f"Rewards of size {largest:g} would overflow: use a larger unit")
        self._means, self._stds = means, stds
        means.flags.writeable = stds.flags.writeable = False
        self._names = None if names is None else _arm_names(names, len(means))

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
        return self._names or tuple(range(self.n_arms))

    def __repr__(self) -> str:
        shown = (f"{name}={reprlib.repr(value)}" for name, value in self._arguments().items())
        return f"{type(self).__name__}({', '.join(shown)})"

    @abc.abstractmethod
    def _sampler(self, dtype: np.dtype) -> World: ...

    def _instances(self, chunk: Chunk, dtype: np.dtype) -> Instances:
        return Instances(_on_device(self, dtype, jax.default_device.value), self._means_of(chunk))

    def _means_of(self, chunk: Chunk) -> Floats:
        return self.means[:, None]

    def _segment_means(self, chunk: Chunk) -> Floats:
        """Shape (segments, K, 1 or W). Only `Piecewise` has several segments."""
        return self._means_of(chunk)[None]

    def _instance(self, key: Array, dtype: np.dtype) -> tuple[World, Array]:
        """One run's sampler and gaps. Unlike `_instances`, it works under a trace."""
        return self._sampler(dtype), jnp.asarray(self.gaps, dtype)

    def _for_study(self, horizon: int) -> "Bandit":
        reason = "rewards come from the constructor's arguments. For a law of your own, use Custom"
        refuse_overrides(self, reason, obeyed=["names"])
        return self._for_horizon(horizon)

    def _current_edition(self) -> str:
        """Of any function of the user's, traced now."""
        return ""

    def _for_horizon(self, horizon: int) -> "Bandit":
        """The bandit that a study of this length meets."""
        return self

    def _best_total(self, times: NDArray[np.int64], means: Floats) -> tuple[Floats, Floats]:
        """What realised regret is measured against, as a factor for each time and one for each run.

        For `means` of shape (K, 1), the second has shape (1,).
        """
        return times.astype(np.float64), means.max(axis=0)

    @property
    def _law(self) -> type["Bandit"]:
        return type(self)

    @property
    def _follows_its_law(self) -> bool:
        """Whether each reward has the `_law`, with a mean that is known before the run."""
        return not self._changes

    @property
    def _subgaussian_scale(self) -> float:
        """A σ for which every arm is known to be σ-subgaussian after centring, or infinity."""
        return (self._support.high - self._support.low) / 2

    @property
    def _units(self) -> dict[str, float]:
        """What a textbook's scales are multiplied by, if the user left them out.

        "noise" is the deviation of the noisiest arm, and "tails" a subgaussian constant if one is
        known. "width" and "top" are of the range. The last two are for models of the rewards, whose
        textbook has a noise of ½, and whose doubt at the start is as large as the means.
        """
        support, noise = self._support, float(self._noise.max())
        if not noise and not self._changes:
            support, noise = Support.of(self.means), float(np.ptp(self.means))
        if Support(0, 1).contains(support):
            return collections.defaultdict(lambda: 1.0)
        if not noise or (self._is_seen_only and abs(noise - 1) < _PILOT_ERROR):
            noise = 1.0
        tails, is_known = self._subgaussian_scale, support.bounded and not self._is_seen_only
        error, size = self._error_and_size
        return {
            "noise": noise,
            "tails": tails if 0 < tails < math.inf else noise,
            "width": (support.high - support.low or 1.0) if is_known else 1.0,
            "top": support.high if is_known else 1.0,
            "model": 1.0 if error == 1 and size <= _TEXTBOOK_MEANS else max(2 * error, size) or 1.0,
            "model noise": 1.0 if error == 1 else 2 * error,
        }

    @property
    def _error_and_size(self) -> tuple[float, float]:
        """The deviation of a reward from its mean in a context, and how large such means are."""
        return float(self._noise.max()), float(np.abs(self.means).max())

    def _held_to(self, limits: Support) -> "Bandit":
        """A pilot cannot vouch for the range that an algorithm needs, so each reward is checked."""
        if not self._is_seen_only or limits == Support():
            return self
        held = copy.copy(self)
        held._limits = limits
        return held

    @property
    def _ranges(self) -> tuple[Floats, Floats]:
        """Each arm's least and largest reward, or bounds on them."""
        return np.full(self.n_arms, self._support.low), np.full(self.n_arms, self._support.high)

    def _arguments(self) -> dict[str, object]:
        """The constructor's arguments, but for the names and anything in `_stored`."""
        return {"means": self.means.tolist()}

    def _record(self) -> object:
        """For a result's `parameters`."""
        return {"type": type(self).__name__, "arguments": self._arguments()}

    def _stored(self) -> Stored:
        """Parameters that can be large, as variables of a result."""
        return {}

    def _digests(self) -> dict[str, str]:
        arrays = [values for _, values in self._stored().values()]
        return {"the table of rewards": digest_of_arrays(*arrays)} if arrays else {}

    @classmethod
    def _restored(cls, arguments: dict[str, Json], data: xr.Dataset) -> "Bandit | None":
        """None if the file does not hold its observations."""
        return cls(**arguments, names=data["arm"].values.tolist())

    def _stepping_dtype(self, horizon: int) -> np.dtype:
        counts_fit = horizon + self.n_arms <= 2**24
        is_delicate = self._prefers_float64 or self._needs_float64(horizon)
        return np.dtype("f4" if counts_fit and not is_delicate else "f8")

    def _needs_float64(self, horizon: int) -> bool:
        """Whether float32, with 32 random bits a reward, would distort a run of this length."""
        size = np.maximum(np.abs(self._means), self._noise)
        exact = (self._noise == 0) & np.isin(self._means, (-1, 0, 1))
        resolved = size * math.sqrt(horizon) <= _FLOAT32_RATIO * self._noise
        in_range = (size >= _FLOAT32_RANGE[0]) & (size <= _FLOAT32_RANGE[1])
        return not np.all(exact | (resolved & in_range))


@functools.lru_cache(maxsize=8)
def _on_device(bandit: Bandit, dtype: np.dtype, device: object) -> World:
    """A long log of rewards is prepared and copied once, and not for each chunk."""
    # To the default device, which is `device`. Arrays committed to it would cost a recompilation.
    return jax.device_put(bandit._sampler(dtype))


def per_arm(values: Operand, arm: Array) -> Array:
    """An arm out of range gets some other arm's value, and is reported later."""
    if len(values) <= _MOST_SELECTED:
        return functools.reduce(
            lambda found, i: jnp.where(arm == i, values[i], found), range(1, len(values)), values[0]
        )
    return values.at[arm].get(mode="clip", wrap_negative_indices=False)


def arm_parameters(**given: ArrayLike) -> list[Floats]:
    """Each argument as an array of shape (K,). A single number stands for every arm."""
    _checks.same_order(**given)
    arrays = [_checks.vector(name, _checks.listed(values)) for name, values in given.items()]
    lengths = [len(array) for array in arrays if len(array) > 1]
    if len(set(lengths)) > 1:
        raise InputError(f"{' and '.join(given)} must have one entry for each arm, got {lengths}")
    return [np.resize(array, max(lengths, default=1)) for array in arrays]


def _arm_names(names: Iterable[Any], n_arms: int) -> Any:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise InputTypeError(f"names must be a list with a name for each arm, got {names!r}")
    given = list(names)
    if len(given) != n_arms:
        raise InputError(f"names has {len(given)} entries for {n_arms} arms: give one for each")
    numbered = all(isinstance(name, numbers.Integral) for name in given)
    result = tuple(int(name) if numbered else str(name) for name in given)
    name, count = collections.Counter(result).most_common(1)[0]
    if count > 1:
        raise InputError(f"names has {name!r} {count} times: give each arm its own name")
    return result
