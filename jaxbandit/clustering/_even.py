"""Sharing the budget evenly, and k-means on the means that it gives."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.parameters import static
from jaxbandit._engine.streams import Stream
from jaxbandit.clustering._fit import Pool, refined, spectral_start
from jaxbandit.clustering._procedure import MAX_BUDGET, Procedure, best, evenly


class EvenState(NamedTuple):
    wanted: Array
    pool: Pool
    labels: Array
    stream: Stream


class Even(Procedure):
    """One round, in which the first arms get what does not divide."""

    def init(self, n_arms: int, dim: int, key: Array) -> EvenState:
        self._check_sizes(n_arms, pulls_per_arm=1)
        wanted = evenly(vars(self)["budget"], jnp.arange(n_arms), n_arms)
        labels = jnp.zeros(n_arms, jnp.int32)
        return EvenState(wanted, Pool.empty(n_arms, dim), labels, Stream.from_key(key))

    def request(self, state: EvenState) -> Array:
        return state.wanted

    def done(self, state: EvenState) -> Array:
        return state.wanted[0] == 0

    def labels(self, state: EvenState) -> Array:
        return state.labels


class UniformKMeans(Even):
    """Share `budget` ≥ n pulls evenly, and cluster the arms' means.

    The best of ten runs of k-means++, in the K − 1 principal axes, is refined by ten sweeps in
    which each arm is compared with centres fitted to the other arms.

    >>> UniformKMeans(n_groups=4, budget=3000)
    UniformKMeans(n_groups=4, budget=3000)
    """

    n_groups: int = static()
    budget: int

    def __post_init__(self) -> None:
        self._require("n_groups", checks.integer, 2)
        self._require("budget", checks.integer, 1, MAX_BUDGET)

    @jax.jit
    def update(self, state: EvenState, sums: ArrayLike, squares: ArrayLike) -> EvenState:
        pool = state.pool.absorb(state.wanted, sums, squares)
        scores = spectral_start(pool.means, self.n_groups, state.stream)
        labels = best(refined(pool, scores))
        return EvenState(jnp.zeros_like(state.wanted), pool, labels, state.stream)
