"""What the bandits whose arms change have in common."""

import dataclasses
from collections.abc import Hashable, Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._checks import Floats
from jaxbandit._types import AnyArray, PyTree
from jaxbandit.bandits._bandit import Bandit
from jaxbandit.bandits._families import Family
from jaxbandit.bandits._worlds import Sampler
from jaxbandit.montecarlo import Stream


class Changing(Bandit):
    _changes = True
    _regret_name = "dynamic regret"

    @property
    def gaps(self) -> Floats:
        """The mean over the steps of max μ − μₐ, shape (K,)."""
        return self._mean_gaps

    @property
    def _subgaussian_scale(self) -> float:
        return np.inf  # the theorems are about fixed arms

    def _average(
        self,
        means: Floats,
        stds: Floats,
        weights: np.ndarray | None,
        names: Iterable[Hashable] | None,
    ) -> None:
        """Set the attributes from the arms at several times, shape (K, times)."""
        self._mean_gaps = np.average(means.max(axis=0) - means, 1, weights)
        average = np.average(means, 1, weights)
        Bandit.__init__(self, average, np.sqrt(np.average(stds**2, 1, weights)), names)


class Scheduled(Changing):
    """Its means depend on the step alone, and its rewards follow a family."""

    _family: Family

    @property
    def _law(self) -> type[Bandit]:
        return self._family.law

    def _follow(
        self, means: Floats, weights: np.ndarray | None, names: Iterable[Hashable] | None, what: str
    ) -> None:
        self._all_arms = self._family.holding(means, what)
        self._support = self._all_arms._support
        self._average(means, self._all_arms.stds.reshape(means.shape), weights, names)

    def _needs_float64(self, horizon: int) -> bool:
        return self._all_arms._needs_float64(horizon)

    def _paying(self, dtype: np.dtype) -> "Paying":
        return Paying(self._family.sigma, self._family.name, np.dtype(dtype))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Paying:
    """Rewards of a family, for means that are known only in the kernel."""

    sigma: AnyArray
    family: str = dataclasses.field(metadata={"static": True})
    dtype: np.dtype = dataclasses.field(metadata={"static": True})

    def noise(self, stream: Stream, steps: Array) -> PyTree:
        return self._sampler(jnp.ones(1)).noise(stream, steps)

    def reward(self, means: Array, noise: PyTree, arm: Array) -> Array:
        return self._sampler(means).reward(noise, arm)

    def _sampler(self, means: Array) -> Sampler:
        return Family(self.family, self.sigma).sampler(means, self.dtype)
