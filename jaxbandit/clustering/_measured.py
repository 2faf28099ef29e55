"""Arms that resample real measurements."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.types import AnyArray
from jaxbandit._engine.binomial import binomial
from jaxbandit._engine.streams import Stream
from jaxbandit.clustering._arms import Arms, Sampler

_ONE_BY_ONE = 512  # pulls of an arm in a round: beyond these, a multinomial draw is cheaper
_Totals = tuple[Array, Array]  # Σx and Σ‖x‖²


class _Resampler(NamedTuple):
    rows: AnyArray  # item by item
    starts: AnyArray
    sizes: AnyArray

    def pull(self, stream: Stream, order: Array, counts: Array) -> tuple[Array, Array]:
        starts, sizes, arms = self.starts[order], self.sizes[order], jnp.arange(len(order))

        def add(totals: _Totals, places: Array, times: Array) -> tuple[Array, Array]:
            rows = self.rows[starts + jnp.minimum(places, sizes - 1)]
            return totals[0] + times[:, None] * rows, totals[1] + times * (rows**2).sum(axis=1)

        def pull_once(number: Array, totals: _Totals) -> tuple[Array, Array]:
            places = stream.at(number, 0).uniform(arms, 0, jnp.float64) * sizes
            return add(totals, places.astype(int), number < counts)

        def visit_row(place: Array, carry: tuple[_Totals, Array]) -> tuple[_Totals, Array]:
            totals, left = carry
            chance = 1 / jnp.maximum(sizes - place, 1)
            times = binomial(stream.at(place, 1).at(arms), left, chance)
            return add(totals, place, times), left - times

        totals = jnp.zeros((len(order), self.rows.shape[1])), jnp.zeros(len(order))
        totals = lax.fori_loop(0, jnp.minimum(counts.max(), _ONE_BY_ONE), pull_once, totals)
        left = jnp.maximum(counts - _ONE_BY_ONE, 0).astype(jnp.float64)
        return lax.fori_loop(0, jnp.where(left.any(), sizes.max(), 0), visit_row, (totals, left))[0]


class MeasuredArms(Arms):
    """What `from_table` returns: an arm is an item, and a pull is one of its rows, drawn at random.

    `items` and `features` are names. `rows` (measurements, dim) are sorted by item, of which each
    has `counts` rows with these `means`. `sigma` is the root of the mean variance of a feature
    within an item. `left_out` gives the reason for each column that is not a feature, and
    `unusable` names the items that had no usable row.
    """

    def __init__(
        self,
        rows: Floats,
        codes: NDArray[np.intp],
        items: Sequence[str],
        features: Sequence[str],
        groups: Sequence[str] | None,
        left_out: Mapping[str, str],
        unusable: Sequence[str],
        standardized: bool,
        *,
        offsets: Floats | float = 0.0,
        scales: Floats | float = 1.0,
    ) -> None:
        self.items, self.features, self.unusable = list(items), list(features), list(unusable)
        self.left_out, self.standardized = dict(left_out), standardized
        self.offsets, self.scales = offsets, scales  # which give the table's own units back
        self.rows, self.counts = rows[np.argsort(codes, kind="stable")], np.bincount(codes)
        self.n_arms, self.dim = len(items), len(features)
        self._starts, self._groups = np.cumsum(self.counts) - self.counts, groups
        self.means: Floats = np.add.reduceat(self.rows, self._starts) / self.counts[:, None]
        freedom = self.dim * max(len(rows) - self.n_arms, 1)
        self.sigma = float(np.sqrt((self._deviations() ** 2).sum() / freedom))

    @functools.cached_property
    def labels(self) -> NDArray[np.int64]:
        """Each item's true group, numbered in the sorted order of the groups' names."""
        if self._groups is None:
            raise InputError(
                "These arms have no true groups to measure an error against: name their column "
                "with from_table(..., group=), or find groups with clustering.assign"
            )
        return np.unique(self._groups, return_inverse=True)[1]

    @functools.cached_property
    def centers(self) -> Floats:
        """The mean of the items' means in each true group."""
        return np.array([self.means[self.labels == k].mean(axis=0) for k in np.unique(self.labels)])

    def __repr__(self) -> str:
        return f"MeasuredArms({self.n_arms:,} items, {len(self.rows):,} rows, {self.dim} features)"

    def _deviations(self) -> Floats:
        return self.rows - np.repeat(self.means, self.counts, axis=0)

    def _measure(self, generator: np.random.Generator, arm: int, count: int) -> Floats:
        return self.rows[self._starts[arm] + generator.integers(self.counts[arm], size=count)]

    def _sampler(self, dtype: np.dtype) -> Sampler:
        return _Resampler(self.rows, self._starts, self.counts)

    def _record(self) -> dict[str, object]:
        return {
            "type": "MeasuredArms",
            "features": self.features,
            "standardized": self.standardized,
            "rows": len(self.rows),
            "sigma": self.sigma,
        }


def check_measured(arms: MeasuredArms) -> None:
    if not isinstance(arms, MeasuredArms):
        raise InputTypeError(f"arms must come from clustering.from_table, got {arms!r}")
