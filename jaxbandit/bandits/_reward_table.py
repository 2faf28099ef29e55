"""Rewards that are fixed in advance, as by an oblivious adversary."""

import functools
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import xarray as xr
from jax import Array
from numpy.typing import ArrayLike, NDArray

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit._types import AnyArray, Json
from jaxbandit.bandits._bandit import Bandit, Stored, per_arm
from jaxbandit.bandits._support import Support
from jaxbandit.bandits._worlds import Sampler
from jaxbandit.montecarlo import Stream


class _TableSampler(NamedTuple):
    table: AnyArray

    def noise(self, stream: Stream, steps: Array) -> Array:
        return steps

    def reward(self, noise: Array, arm: Array) -> Array:
        n_arms = self.table.shape[1]
        return per_arm(self.table.ravel(), noise * n_arms + jnp.clip(arm, 0, n_arms - 1))


class RewardTable(Bandit):
    """At step t, counted from 0, arm a pays rewards[t, a] in every run. `rewards` is (steps, K).

    Regret at t is then against the best arm in hindsight, maxₐ Σ rewards[:t, a] less what the
    policy earned, and it can be negative. The horizon is at most the number of rows. A data frame's
    columns name the arms.

    >>> RewardTable([[1, 0], [0, 1], [0, 1], [0, 1]]).means
    array([0.25, 0.75])
    """

    _regret_name = "regret against the best arm in hindsight"
    _prefers_float64 = True  # regret is a small difference of large sums

    def __init__(self, rewards: ArrayLike, *, names: Iterable[Hashable] | None = None) -> None:
        table = self._table = _checks.array("rewards", rewards)
        if table.ndim != 2 or not table.size:
            raise InputError(f"rewards must have shape (steps, arms), got shape {table.shape}")
        self._support = Support.of(table)
        names = getattr(rewards, "columns", None) if names is None else names
        super().__init__(table.mean(axis=0), table.std(axis=0), names)

    @property
    def rewards(self) -> Floats:
        """The table, shape (steps, K)."""
        return self._table

    def __repr__(self) -> str:
        return f"RewardTable({len(self._table):,} steps, {self.n_arms} arms)"

    @property
    def _subgaussian_scale(self) -> float:
        return np.inf  # the theorems are about independent rewards

    @functools.cached_property
    def _best_totals(self) -> Floats:
        return self._table.cumsum(axis=0).max(axis=1)

    def _for_horizon(self, horizon: int) -> Bandit:
        if horizon > len(self._table):
            raise InputError(
                f"horizon is {horizon:,}, but the table has {len(self._table):,} rows: lower it"
            )
        return RewardTable(self._table[:horizon], names=self.names)

    def _best_total(self, times: NDArray[np.int64], means: Floats) -> tuple[Floats, Floats]:
        return self._best_totals[times - 1], np.ones(1)

    def _arguments(self) -> dict[str, object]:
        return {}

    def _stored(self) -> Stored:
        return {"reward_table": (("step", "arm"), self._table)}

    @classmethod
    def _restored(cls, arguments: dict[str, Json], data: xr.Dataset) -> Bandit | None:
        if "reward_table" not in data:
            return None
        return cls(data["reward_table"].values, names=data["arm"].values.tolist())

    def _needs_float64(self, horizon: int) -> bool:
        return False  # it has no noise to resolve

    def _sampler(self, dtype: np.dtype) -> Sampler:
        return _TableSampler(self._table)
