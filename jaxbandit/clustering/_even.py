"""The two procedures that share their budget evenly: k-means, and the oracle."""

import dataclasses
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import static
from jaxbandit._core.types import Operand
from jaxbandit._engine.streams import Stream
from jaxbandit.clustering._arms import Arms
from jaxbandit.clustering._fit import START_SWEEPS, Model, Pool, spectral_start
from jaxbandit.clustering._procedure import MAX_BUDGET, Procedure, best, evenly, nearest


class _State(NamedTuple):
    wanted: Array
    pool: Pool
    labels: Array
    stream: Stream


class _Even(Procedure):
    """One round, in which the first arms get what does not divide."""

    def init(self, n_arms: int, dim: int, key: Array) -> _State:
        self._check_sizes(n_arms, pulls_per_arm=1)
        wanted = evenly(vars(self)["budget"], jnp.arange(n_arms), n_arms)
        labels = jnp.zeros(n_arms, jnp.int32)
        return _State(wanted, Pool.empty(n_arms, dim), labels, Stream.from_key(key))

    def request(self, state: _State) -> Array:
        return state.wanted

    def done(self, state: _State) -> Array:
        return state.wanted[0] == 0

    def labels(self, state: _State) -> Array:
        return state.labels


class UniformKMeans(_Even):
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
    def update(self, state: _State, sums: ArrayLike, squares: ArrayLike) -> _State:
        pool = state.pool.absorb(state.wanted, sums, squares)
        scores = spectral_start(pool.means, self.n_groups, state.stream)
        labels = best(Model.of(pool, scores).swept(scores, START_SWEEPS))
        return _State(jnp.zeros_like(state.wanted), pool, labels, state.stream)


class KnownCenters(_Even):
    """The oracle: share `budget` ≥ n pulls evenly, and give each arm to the nearest true centre.

    This is supervised classification with unlimited training. `simulate` supplies the centres.
    Elsewhere, give them as `centers`, of shape (n_groups, dim).

    >>> KnownCenters(budget=3000)
    KnownCenters(budget=3000)
    """

    budget: int
    centers: Operand = None

    _is_light: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._require("budget", checks.integer, 1, MAX_BUDGET)
        if self.centers is not None:
            self._require("centers", checks.array)

    def __repr__(self) -> str:
        given = "" if self.centers is None else f", centers=<{len(self.centers)} given>"
        return f"KnownCenters(budget={self.budget}{given})"

    def init(self, n_arms: int, dim: int, key: Array) -> _State:
        if self.centers is None or self.centers.shape[1:] != (dim,):
            got = None if self.centers is None else f"shape {self.centers.shape}"
            raise InputError(f"KnownCenters needs centers of shape (n_groups, {dim}), got {got}")
        return super().init(n_arms, dim, key)

    def update(self, state: _State, sums: ArrayLike, squares: ArrayLike) -> _State:
        pool = state.pool.absorb(state.wanted, sums, squares)
        labels = nearest(pool.means, jnp.asarray(self.centers, pool.means.dtype))
        return _State(jnp.zeros_like(state.wanted), pool, labels, state.stream)

    def _prepared(self, arms: Arms) -> Self:
        if self.centers is not None:
            return self
        return dataclasses.replace(self, centers=arms.centers)
