"""What the bandits whose arms change have in common."""

import dataclasses
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._checks import Floats
from jaxbandit.bandits._bandit import Bandit
from jaxbandit.bandits._families import Family
from jaxbandit.montecarlo import Stream


class MovingWorld(Protocol):
    """Like a `Sampler`, with the functions of an `Environment`. Its noise is drawn in bulk."""

    def init(self, stream: Stream) -> Any: ...

    def noise(self, stream: Stream, steps: Array) -> Any: ...

    def expected(self, state: Any, t: Array) -> Array: ...

    def pull(self, state: Any, t: Array, arm: Array, noise: Any) -> tuple[Any, Array]: ...


def moves(world: Any) -> bool:
    return hasattr(world, "pull")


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

    def _average(self, means: Floats, stds: Floats, weights: Any, names: Any) -> None:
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

    def _follow(self, means: Floats, weights: Any, names: Any, what: str) -> None:
        self._all_arms = self._family.holding(means, what)
        self._support = self._all_arms._support
        self._average(means, self._all_arms.stds.reshape(means.shape), weights, names)

    def _needs_float64(self, horizon: int) -> bool:
        return self._all_arms._needs_float64(horizon)

    def _paying(self, dtype: Any) -> "Paying":
        return Paying(self._family.sigma, self._family.name, np.dtype(dtype))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Paying:
    """Rewards of a family, for means that are known only in the kernel."""

    sigma: Any
    family: str = dataclasses.field(metadata={"static": True})
    dtype: np.dtype = dataclasses.field(metadata={"static": True})

    def noise(self, stream: Stream, steps: Array) -> Any:
        return self._sampler(jnp.ones(1)).noise(stream, steps)

    def reward(self, means: Array, noise: Any, arm: Array) -> Array:
        return self._sampler(means).reward(noise, arm)

    def _sampler(self, means: Array) -> Any:
        return Family(self.family, self.sigma).sampler(means, self.dtype)
