"""The yardsticks: procedures that are told the true centres, or the other arms' true labels."""

import dataclasses
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import derived, with_fields
from jaxbandit._core.types import Operand
from jaxbandit.clustering._arms import Arms
from jaxbandit.clustering._even import Even, EvenState
from jaxbandit.clustering._fit import Model, Pool, certain, leads, one_hot
from jaxbandit.clustering._procedure import MAX_BUDGET, Procedure, best, nearest, nearness
from jaxbandit.clustering._schedule import ROUNDS, even_pulls, narrowing_pulls

_NO_PREFERENCE = 1e9  # arms credited to each group, beside which its true size counts for nothing


class _ToldCenters(Procedure):
    budget: int
    centers: Operand = None

    def __post_init__(self) -> None:
        self._require("budget", checks.integer, 1, MAX_BUDGET)
        if self.centers is not None:
            self._require("centers", checks.array)

    def __repr__(self) -> str:
        given = "" if self.centers is None else f", centers=<{len(self.centers)} given>"
        return f"{type(self).__name__}(budget={self.budget}{given})"

    def _require_centers(self, dim: int) -> None:
        if self.centers is None or self.centers.shape[1:] != (dim,):
            got = None if self.centers is None else f"shape {self.centers.shape}"
            raise InputError(
                f"{type(self).__name__} needs centers of shape (n_groups, {dim}), got {got}"
            )

    def _prepared(self, arms: Arms) -> Self:
        if self.centers is not None:
            return self
        return dataclasses.replace(self, centers=arms.centers)


class KnownCenters(_ToldCenters, Even):
    """The oracle: share `budget` ≥ n pulls evenly, and give each arm to the nearest true centre.

    This is supervised classification with unlimited training. `simulate` supplies the centres.
    Elsewhere, give them as `centers`, of shape (n_groups, dim).

    >>> KnownCenters(budget=3000)
    KnownCenters(budget=3000)
    """

    _is_light: ClassVar[bool] = True

    def init(self, n_arms: int, dim: int, key: Array) -> EvenState:
        self._require_centers(dim)
        return super().init(n_arms, dim, key)

    def update(self, state: EvenState, sums: ArrayLike, squares: ArrayLike) -> EvenState:
        pool = state.pool.absorb(state.wanted, sums, squares)
        labels = nearest(pool.means, jnp.asarray(self.centers, pool.means.dtype))
        return EvenState(jnp.zeros_like(state.wanted), pool, labels, state.stream)


class _State(NamedTuple):
    round: Array
    wanted: Array
    pool: Pool
    labels: Array


class AdaptiveOracle(_ToldCenters):
    """It knows the centres, and spends exactly `budget` ≥ 2n pulls, most on the arms in most doubt.

    Two thirds of the budget are spread evenly. Each of 24 rounds then pulls the arms of least
    N(‖x̄ − c₂‖² − ‖x̄ − c₁‖²), where c₁ and c₂ are the two centres nearest to the mean x̄ of the
    arm's N pulls. That is the schedule of `AdaptiveMargin`, so it is a yardstick, and not a lower
    bound. `centers` is as for `KnownCenters`.

    >>> AdaptiveOracle(budget=3000)
    AdaptiveOracle(budget=3000)
    """

    def init(self, n_arms: int, dim: int, key: Array) -> _State:
        self._require_centers(dim)
        self._check_sizes(n_arms, pulls_per_arm=2)
        wanted = jnp.full(n_arms, even_pulls(self.budget, n_arms), int)
        return _State(jnp.int32(0), wanted, Pool.empty(n_arms, dim), jnp.zeros(n_arms, jnp.int32))

    def request(self, state: _State) -> Array:
        return state.wanted

    def update(self, state: _State, sums: ArrayLike, squares: ArrayLike) -> _State:
        pool = state.pool.absorb(state.wanted, sums, squares)
        scores = pool.counts * nearness(pool.means, jnp.asarray(self.centers, pool.means.dtype))
        margins = leads(scores).max(axis=0)
        # Beside the largest, as they are ranked in float32 whatever their unit.
        wanted = narrowing_pulls(self.budget, state.round, -margins / margins.max())
        return _State(state.round + 1, wanted, pool, best(scores))

    def done(self, state: _State) -> Array:
        return state.round > ROUNDS

    def labels(self, state: _State) -> Array:
        return state.labels


class Supervised(Even):
    """Share `budget` ≥ n pulls evenly, and classify each arm by the other arms' true labels.

    The arm goes to the group under which its mean is likeliest. That group's centre is fitted to
    the other arms, and its own noise is allowed for. The groups' sizes are ignored. This is
    supervised classification with the training data that clustering has. `simulate` supplies the
    labels. Elsewhere, give them as `truth`, of shape (n_arms,).

    >>> Supervised(budget=3000)
    Supervised(budget=3000)
    """

    budget: int
    truth: Operand = None
    _n_groups: int = derived(default=0, init=False)

    def __post_init__(self) -> None:
        self._require("budget", checks.integer, 1, MAX_BUDGET)
        if self.truth is not None:
            groups, codes = np.unique(self.truth, return_inverse=True)
            vars(self).update(truth=codes.astype(np.int32), _n_groups=len(groups))

    def __repr__(self) -> str:
        given = "" if self.truth is None else f", truth=<{self.truth.size} given>"
        return f"Supervised(budget={self.budget}{given})"

    def init(self, n_arms: int, dim: int, key: Array) -> EvenState:
        if self.truth is None or self.truth.shape != (n_arms,):
            got = None if self.truth is None else f"shape {self.truth.shape}"
            raise InputError(
                f"Supervised needs truth, with a label for each of {n_arms} arms, got {got}"
            )
        return super().init(n_arms, dim, key)

    @jax.jit
    def update(self, state: EvenState, sums: ArrayLike, squares: ArrayLike) -> EvenState:
        pool = state.pool.absorb(state.wanted, sums, squares)
        members = one_hot(self.truth, self._n_groups, pool.means)
        model = Model.by_pulls(pool, certain(members), _NO_PREFERENCE)
        # One prior for all, since a group's own would tell of the arm that is left out.
        labels = best(model._replace(shrinkage=model.shrinkage.max()).scores(members))
        return EvenState(jnp.zeros_like(state.wanted), pool, labels, state.stream)

    def _prepared(self, arms: Arms) -> Self:
        return self if self.truth is not None else dataclasses.replace(self, truth=arms.labels)

    def _in_order(self, order: Array) -> Self:
        return with_fields(self, truth=self.truth[order])
