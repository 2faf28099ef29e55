"""Group measured items, and say which of them to measure again."""

import dataclasses
from typing import Literal

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from numpy.typing import ArrayLike, NDArray
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, warn
from jaxbandit._engine.compiling import compiled, pinned_settings
from jaxbandit._engine.runner import Chunk
from jaxbandit.clustering._fit import embed, kmeans, lloyd, one_hot
from jaxbandit.clustering._group_count import count_groups, feature_weights
from jaxbandit.clustering._markers import misfit
from jaxbandit.clustering._measured import MeasuredArms, check_measured

_STARTS, _STEPS = 100, 100
_PRIOR_FREEDOM = 4  # the weight of the other items' noise in an item's own
_FARTHEST = 1e6  # standard errors


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Assignment:
    """What `assign` returns. Each array has an entry for each of `items`.

    `labels` are the groups, numbered from 0 in order of first appearance, and `rivals` the groups
    across the nearest boundary. `margins` are the distances to that boundary, in standard
    deviations of the items within their groups: they are not probabilities. `errors` are the
    margins' standard errors from measurement noise, and `counts` the measurements so far.
    `noise_share` is the part of the variance within groups that is measurement noise, or NaN if
    no item was measured twice; all of it is then taken for noise.

    `means` has a row for each group and a column for each feature, in the table's own units.
    `separating` has the share of each feature's variance that lies between the groups, the largest
    first. `weights` multiply the features, and are above 1 for any that shows groups by itself.
    With one group there is no boundary, so the margins and their errors are NaN.
    """

    items: list[str]
    labels: NDArray[np.int64]
    rivals: NDArray[np.int64]
    margins: Floats
    errors: Floats
    counts: NDArray[np.int64]
    noise_share: float
    means: pd.DataFrame = dataclasses.field(default_factory=pd.DataFrame, kw_only=True)
    separating: pd.Series = dataclasses.field(default_factory=pd.Series, kw_only=True)
    weights: Floats | float = dataclasses.field(default=1.0, kw_only=True)

    def table(self) -> pd.DataFrame:
        """A row for each item."""
        columns = {
            "group": self.labels,
            "rival": self.rivals,
            "margin": self.margins,
            "margin_se": self.errors,
            "measurements": self.counts,
        }
        return pd.DataFrame(columns, pd.Index(self.items, name="item"))

    def next(self, budget: int) -> NDArray[np.int64]:
        """How to share `budget` further measurements among the items.

        An item's stake is how far beyond its boundary its true mean is expected to lie:
        e (φ(z) − z Φ(−z)), for a standard error e and a margin z e. With N measurements so far,
        m more win m/(N + m) of the stake, and each goes where it wins most.
        """
        budget = checks.integer("budget", budget, most=10**9)
        z, counts = self._distances(), self.counts
        errors = np.nan_to_num(self.errors, nan=1)
        # The two terms cancel for a large z, where their difference is φ(z)/z².
        shortfall = 1 - z * np.sqrt(np.pi / 2) * special.erfcx(z / np.sqrt(2))
        shortfall = np.where(z < 100, shortfall, 1 / (3 + z**2))
        stakes = np.log(np.maximum(errors, 1e-300) * counts) + np.log(shortfall) - z**2 / 2
        stakes = np.maximum(stakes - stakes.max(), -200)

        def taken(price: float) -> NDArray[np.int64]:
            """The m-th measurement wins stake × N/((N + m − 1)(N + m)). Count those worth more."""
            totals = np.floor(0.5 + np.sqrt(0.25 + np.exp(stakes - price)))
            return np.clip(totals - counts, 0, budget + 1).astype(np.int64)

        low, high = -100.0, 0.0
        for _ in range(60):
            middle = (low + high) / 2
            low, high = (middle, high) if taken(middle).sum() > budget else (low, middle)
        shares = taken(high)
        tied = taken(low) - shares
        return shares + np.clip(budget - shares.sum() - (np.cumsum(tied) - tied), 0, tied)

    def expected_changes(self, further: ArrayLike | None = None) -> float:
        """Roughly how many items would change group, after `further` measurements of each.

        By default, after unlimited ones. The boundaries are held where they are.
        """
        share = np.ones(len(self.items))
        if further is not None:
            further = checks.integers("further", further, least=0)
            share = further / (further + self.counts)
        moving = share > 0
        return float(special.ndtr(-self._distances()[moving] / np.sqrt(share[moving])).sum())

    def __repr__(self) -> str:
        sizes = np.bincount(self.labels).tolist()
        return f"Assignment({len(self.items):,} items, group sizes {sizes})"

    def _distances(self) -> Floats:
        distances = self.margins / np.maximum(self.errors, self.margins / _FARTHEST + 1e-300)
        return np.nan_to_num(distances, nan=_FARTHEST)


def assign(arms: MeasuredArms, n_groups: int | Literal["auto"], seed: int = 0) -> Assignment:
    """Group the items of `from_table` by k-means on their means: the best of many starts.

    With "auto", `count_groups` gives the number of groups, which may be 1. If some feature shows
    groups by itself, k-means is also run with more weight on it, and the better fit is kept.

    >>> from jaxbandit import clustering
    >>> rows = pd.DataFrame({"vial": list("aabbcc"), "pH": [6.9, 7.1, 3.8, 4.2, 6.0, 6.6]})
    >>> clustering.assign(clustering.from_table(rows, item="vial"), n_groups=2).labels
    array([0, 1, 0])
    """
    check_measured(arms)
    seed = checks.seed(seed)
    if isinstance(n_groups, str) and n_groups == "auto":
        n_groups = count_groups(arms, seed=seed).n_groups
    n_groups = checks.integer("n_groups", n_groups)
    if n_groups == 1:
        return _as_one_group(arms)
    if n_groups > (distinct := len(np.unique(arms.means, axis=0))):
        raise InputError(
            f"{n_groups} groups were asked for, and the items have only {distinct} distinct "
            "means: ask for fewer"
        )
    labels, weights = _grouped(arms, n_groups, seed)
    points = (arms.means - arms.means.mean(axis=0)) * weights
    if labels.max() + 1 < n_groups:
        warn(f"Only {labels.max() + 1} of {n_groups} groups have items.")
    centers = np.array([points[labels == k].mean(axis=0) for k in range(labels.max() + 1)])
    rivals, depths, normals = _boundaries(points, centers, labels)

    residuals, deviations = points - centers[labels], arms._deviations() * weights
    owners, repeats = np.repeat(np.arange(arms.n_arms), arms.counts), arms.counts - 1
    spread, noise = np.empty((2, arms.n_arms))
    for pair in np.unique(np.column_stack([labels, rivals]), axis=0):
        # Only what lies across the boundary counts, and real noise differs by direction and item.
        here = (labels == pair[0]) & (rivals == pair[1])
        normal = normals[here][0]
        spread[here] = ((residuals @ normal) ** 2).sum() / max(arms.n_arms - len(centers), 1)
        scatter = np.bincount(owners, (deviations @ normal) ** 2)
        pooled = scatter.sum() / max(repeats.sum(), 1)
        noise[here] = ((scatter + _PRIOR_FREEDOM * pooled) / (repeats + _PRIOR_FREEDOM))[here]
    noise = noise / arms.counts if repeats.any() else spread
    # A mean varies at least by its noise, however few the items that show it.
    spread = np.maximum(np.maximum(spread, noise.mean()), 1e-24 * points.var())
    share = float(noise.mean() / spread.mean()) if repeats.any() else np.nan
    margins, errors = np.maximum(depths, 0) / np.sqrt(spread), np.sqrt(noise / spread)
    found = labels, rivals, margins, errors, arms.counts, share
    return Assignment(arms.items, *found, weights=weights, **_described(arms, labels))


def _grouped(arms: MeasuredArms, n_groups: int, seed: int) -> tuple[NDArray[np.int64], Floats]:
    """The labels, and the weights of the features under which they were found."""
    points, weights, fits = arms.means - arms.means.mean(axis=0), feature_weights(arms, seed), []
    for each in [weights, np.ones(arms.dim)] if (weights > 1).any() else [weights]:
        with pinned_settings():
            found = np.asarray(_partition(points * each, Chunk(np.uint64(seed), 0, 1), n_groups))
        fits.append((pd.factorize(found)[0].astype(np.int64), each))
    return min(fits, key=lambda fit: misfit(points, fit[0]))


def _as_one_group(arms: MeasuredArms) -> Assignment:
    labels, unknown = np.zeros(arms.n_arms, np.int64), np.full(arms.n_arms, np.nan)
    noise = arms.sigma**2 * (1 / arms.counts).mean()
    spread = max(arms.means.var(axis=0, ddof=1).mean(), noise, 1e-300)
    share = float(noise / spread) if (arms.counts > 1).any() else np.nan
    described = _described(arms, labels)
    return Assignment(arms.items, labels, labels, unknown, unknown, arms.counts, share, **described)


def _described(
    arms: MeasuredArms, labels: NDArray[np.int64]
) -> dict[str, pd.DataFrame | pd.Series]:
    items = pd.DataFrame(arms.means, columns=arms.features)
    means = items.groupby(labels).mean().rename_axis("group")
    shares = (means.iloc[labels].var() / items.var()).fillna(0)
    return {
        "means": means * arms.scales + arms.offsets,
        "separating": shares.sort_values(ascending=False, kind="stable"),
    }


def _best_partition(points: Array, chunk: Chunk, n_groups: int) -> Array:
    """In high dimension random starts fail, so a spectral one competes with them."""

    def polished(space: Array) -> tuple[Array, Array]:
        labels = kmeans(space, n_groups, chunk.common_stream(), _STARTS, _STEPS)
        members = one_hot(labels, n_groups, points)
        sizes = jnp.maximum(members.sum(axis=1, keepdims=True), 1)
        return lloyd(points, members @ points / sizes, _STEPS)

    direct, spectral = polished(points), polished(embed(points, n_groups))
    return jnp.where(direct[1] <= spectral[1], direct[0], spectral[0])


_partition = compiled(_best_partition, static_argnames="n_groups")


def _boundaries(
    points: Floats, centers: Floats, labels: NDArray[np.int64]
) -> tuple[NDArray[np.int64], Floats, Floats]:
    """The group across each point's nearest boundary, the distance to it, and its unit normal."""
    rivals, depths, normals = np.empty_like(labels), np.empty(len(points)), np.empty_like(points)
    for group, center in enumerate(centers):
        here, lengths = labels == group, np.linalg.norm(centers - center, axis=1)
        lengths[group] = np.inf
        directions = (centers - center) / lengths[:, None]
        distances = lengths / 2 - (points[here] - center) @ directions.T
        rivals[here], depths[here] = distances.argmin(axis=1), distances.min(axis=1)
        normals[here] = directions[rivals[here]]
    return rivals, depths, normals
