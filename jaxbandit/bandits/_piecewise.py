"""Arms that change abruptly."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike, NDArray

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit._types import AnyArray, Operand, PyTree
from jaxbandit.bandits._bandit import Bandit, per_arm
from jaxbandit.bandits._changing import Paying, Scheduled
from jaxbandit.bandits._families import Family
from jaxbandit.montecarlo import Chunk, Stream


class _PiecewiseWorld(NamedTuple):
    """Its state is the number of the segment."""

    means: Operand
    ends: AnyArray
    paying: Paying

    def init(self, stream: Stream) -> Array:
        return jnp.int32(0)

    def noise(self, stream: Stream, steps: Array) -> PyTree:
        return self.paying.noise(stream, steps)

    def expected(self, state: Array, t: Array) -> Array:
        return per_arm(self.means, state)

    def pull(self, state: Array, t: Array, arm: Array, noise: PyTree) -> tuple[Array, Array]:
        reward = self.paying.reward(self.expected(state, t), noise, arm)
        return jnp.where(t + 1 == per_arm(self.ends, state), state + 1, state), reward


class Piecewise(Scheduled):
    """For `lengths[s]` steps, arm a has the mean `means[s][a]`. `means` is (segments, K).

    Rewards follow `family`: "bernoulli", "gaussian" (with `sigma`), "poisson" or "exponential".
    Regret is dynamic, Σₜ (maxₐ μₐ(t) − μ_{Aₜ}(t)). The horizon is at most the sum of the lengths.
    The attributes `means`, `gaps` and `stds` are averages over the steps.

    >>> bandit = Piecewise([[0.3, 0.9], [0.7, 0.1]], lengths=[1000, 4000])
    >>> bandit.breakpoints.tolist(), bandit.gaps.round(2).tolist()
    ([1000], [0.12, 0.48])
    """

    def __init__(
        self,
        means: ArrayLike,
        lengths: ArrayLike,
        family: str = "bernoulli",
        sigma: ArrayLike = 1.0,
        *,
        names: Iterable[Hashable] | None = None,
    ) -> None:
        table = self._table = _checks.array("means", means)
        if table.ndim != 2 or not table.size:
            raise InputError(
                f"means has shape {table.shape}: give a row for each segment, as in "
                "[[0.3, 0.9], [0.7, 0.1]]"
            )
        self._lengths = _checks.integers("lengths", lengths, 1, _checks.MAX_HORIZON)
        if self._lengths.shape != table.shape[:1]:
            raise InputError(
                f"lengths has {self._lengths.size} entries, and means has {len(table)} segments: "
                "give one length for each row of means"
            )
        self._family = Family.checked(family, sigma)
        names = getattr(means, "columns", None) if names is None else names
        self._follow(table.T, self._lengths, names, "means holds")

    @property
    def segment_means(self) -> Floats:
        """Shape (segments, K)."""
        return self._table

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The steps in each segment."""
        return self._lengths.copy()

    @property
    def breakpoints(self) -> NDArray[np.int64]:
        """The number of pulls before each change."""
        return self._lengths.cumsum()[:-1]

    @property
    def _follows_its_law(self) -> bool:
        return True

    def _for_horizon(self, horizon: int) -> Bandit:
        lengths = self._lengths_within(horizon)
        return Piecewise(self._table[: len(lengths)], lengths, *self._family, names=self.names)

    def _lengths_within(self, horizon: int) -> NDArray[np.int64]:
        if horizon > (total := int(self._lengths.sum())):
            raise InputError(
                f"horizon is {horizon:,}, but the lengths add up to {total:,}: lower it, or "
                "lengthen the last segment"
            )
        lengths = np.diff(np.minimum(self._lengths.cumsum(), horizon), prepend=0)
        return lengths[lengths > 0]

    def _segment_means(self, chunk: Chunk) -> Floats:
        return self._table[..., None]

    def _arguments(self) -> dict[str, object]:
        arguments = {"means": self._table.tolist(), "lengths": self._lengths.tolist()}
        return arguments | {"family": self._family.name, "sigma": self._family.sigma.tolist()}

    def _sampler(self, dtype: np.dtype) -> _PiecewiseWorld:
        return _PiecewiseWorld(self._table, self._lengths.cumsum(), self._paying(dtype))
