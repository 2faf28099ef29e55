"""Are there groups at all, and how many?

Three tests look for groups, and share the level. One looks for a valley along each feature. The
other two run k-means on the items, and on flat clouds that have exactly the items' covariance:
with the centred items as U S Vᵀ, a cloud has the same S and a fresh U. One of those two looks for
valleys between the centres. The other asks for groups that are tighter than a cloud's.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import spatial

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit.clustering._markers import (
    marker_weights,
    p_values,
    symmetric,
    unrounded,
    valley_p_values,
)
from jaxbandit.clustering._measured import MeasuredArms, check_measured

_LEVEL, _LEAST_P = 0.05, 0.005
_FEATURES, _VALLEYS, _TIGHTNESS = 0.4, 0.2, 0.3  # the tests' shares of the level
_MOST_GROUPS, _MOST_TESTED, _MOST_ITEMS, _AXES = 12, 8, 1000, 12
_CLOUDS, _STARTS, _CANDIDATES, _LLOYD_STEPS = 199, 10, 24, 8
_SHALLOW = 0.1  # the p-value of the valleys that tight groups must have too
_PARTED = 0.5  # the depth of a valley at which its sides may count as two groups
_WINDOW = 0.1  # of the distance between two centres, over which a density is measured

_Points = NDArray[np.float32]
_Labels = NDArray[np.intp]


class GroupCount(NamedTuple):
    """What `count_groups` returns. `p_value` is that of a single cloud, and 0.005 at least."""

    n_groups: int
    p_value: float


def count_groups(arms: MeasuredArms, level: float = _LEVEL, seed: int = 0) -> GroupCount:
    """Test the items of `from_table` against one cloud, which may be skewed, flat or stretched.

    If the p-value is above `level`, there is one group. Otherwise the items are split into the
    number of groups, up to 12, that has the best mean silhouette. If some features show groups
    by themselves, only those count for that. Each group is then split in the same way if its own
    p-value is 0.005.

    It looks at each feature, and at the first 12 principal axes, of up to 1,000 items that are
    drawn at random. A cloud that is strongly bent may pass for groups.

    >>> import pandas as pd
    >>> from jaxbandit import clustering
    >>> pH = [4.0, 4.1, 4.2, 3.9, 7.0, 7.1, 6.9, 7.2]
    >>> rows = pd.DataFrame({"vial": list("abcdefgh"), "pH": pH})
    >>> count_groups(clustering.from_table(rows, item="vial")).n_groups
    2
    """
    check_measured(arms)
    level = checks.real("level", checks.fraction("level", level), _LEAST_P, 1)
    rng = np.random.default_rng(checks.integer("seed", seed, least=0))

    def count(items: Floats, is_part: bool) -> GroupCount:
        if len(items) < 3 or not np.ptp(items, axis=0).any():
            return GroupCount(1, 1.0)
        by_feature = _by_feature(items, arms.standardized)
        p_value, bar = by_feature.min(), _LEAST_P if is_part else level
        if p_value > _LEAST_P and items.shape[1] > 1:
            p_value = min(p_value, _against_clouds(items, rng))
        p_value = float(np.clip(p_value, _LEAST_P, 1))
        if p_value > bar:
            return GroupCount(1, p_value)
        markers = by_feature <= bar
        depth, labels = _best_split(items[:, markers] if markers.any() else items, rng)
        if depth < _PARTED and markers.any():
            labels = max((depth, labels), _best_split(items, rng), key=lambda split: split[0])[1]
        parts = (count(items[labels == label], True) for label in np.unique(labels))
        return GroupCount(sum(part.n_groups for part in parts), p_value)

    return count(_sample(arms, rng), False)


def feature_weights(arms: MeasuredArms, seed: int) -> Floats:
    """Shape (d,): above 1 for a feature that shows groups by itself, as for `count_groups`."""
    items = _sample(arms, np.random.default_rng(seed))
    return marker_weights(items, _by_feature(items, arms.standardized) <= _LEVEL)


def _sample(arms: MeasuredArms, rng: np.random.Generator) -> Floats:
    """Some items' means, without the clumps that rounding or an instrument's limit makes."""
    means = arms.means[rng.permutation(arms.n_arms)[:_MOST_ITEMS]]
    rows = arms.rows[:: 1 + len(arms.rows) // 10**5]
    return np.transpose([unrounded(*pair, rng) for pair in zip(means.T, rows.T, strict=True)])


def _by_feature(items: Floats, are_standardized: bool) -> Floats:
    """P-values that allow for the other features and tests. Units that the user kept are obeyed."""
    variances = items.var(axis=0)
    counts = (variances > 0) & (are_standardized | (variances >= variances.max() / 2))
    share = _FEATURES if items.shape[1] > 1 else _FEATURES + _VALLEYS
    return np.where(counts, valley_p_values(items) * counts.sum() / share, 1)


def _best_split(items: Floats, rng: np.random.Generator) -> tuple[float, _Labels]:
    """By its silhouette, of those that have a valley between any two groups, or else the deepest.

    It comes with the depth of its shallowest valley.
    """
    points = np.multiply(*_principal_axes(items))
    distances = spatial.distance.squareform(spatial.distance.pdist(points))
    most = int(np.clip(len(items) // 3, 2, _MOST_GROUPS))
    fits = _fits(np.repeat(points[None], _STARTS, axis=0), most, rng)
    splits = [to_centers[[inertias.argmin()]] for inertias, to_centers in fits]
    depths = np.array([_valley_depths(split).min() for split in splits])
    parted = np.flatnonzero(depths >= min(_PARTED, depths.max()))
    partitions = ((depths[place], splits[place][0].argmin(axis=0)) for place in parted)
    return max(partitions, key=lambda split: _silhouette(distances, split[1]))


def _against_clouds(items: Floats, rng: np.random.Generator) -> float:
    """Skew and flatness make k-means tight too, so groups must be tighter than a flat cloud's once
    each feature is made symmetric. A skew may run across the features, so they need valleys too.
    """
    flat = _fits_beside_clouds(items, rng)
    valleys = _p_value([_valley_depths(distances).mean(axis=1) for _, distances in flat])
    if valleys > _SHALLOW or valleys / _VALLEYS <= _LEAST_P:
        return valleys / _VALLEYS
    fits = _fits_beside_clouds(symmetric(items) * items.std(axis=0), rng)
    tightness = _p_value([-np.log(np.maximum(inertias, 1e-5)) for inertias, _ in fits])
    return min(valleys / _VALLEYS, max(tightness / _TIGHTNESS, valleys * _LEVEL / _SHALLOW))


def _principal_axes(items: Floats) -> tuple[Floats, Floats]:
    """The first columns of U, and their part of S, with a norm of 1."""
    frame, spreads, _ = np.linalg.svd(items - items.mean(axis=0), full_matrices=False)
    spreads = spreads[: min(_AXES, len(items) - 1)]
    return frame[:, : len(spreads)], spreads / np.linalg.norm(spreads)


def _fits_beside_clouds(
    items: Floats, rng: np.random.Generator
) -> Iterator[tuple[_Points, _Points]]:
    """The items come first, and get the same single start as each flat cloud."""
    frame, spreads = _principal_axes(items)
    drawn = rng.random((_CLOUDS, *frame.shape))
    frames = np.concatenate(
        [frame[None], np.linalg.qr(drawn - drawn.mean(axis=1, keepdims=True))[0]]
    )
    return _fits(frames * spreads, int(np.clip(len(items) // 3, 2, _MOST_TESTED)), rng)


def _p_value(scores: list[_Points]) -> float:
    """From a score of the items and of each cloud, for each number of groups."""
    table = np.array(scores, float)
    clouds = table[:, 1:]
    standard = (table - clouds.mean(axis=1)[:, None]) / (clouds.std(axis=1)[:, None] + 1e-3)
    best = standard.max(axis=0)
    return float(p_values(best[:1], best[1:])[0])


def _valley_depths(distances: _Points) -> _Points:
    """Shape (clouds, groups): how much denser a centre is than the way to its nearest rival.

    `distances` are the squared ones, shape (clouds, groups, items).
    """
    n_groups, labels = distances.shape[1], distances.argmin(axis=1)
    members = (labels[:, None] == np.arange(n_groups)[:, None]).astype(np.float32)
    by_item = distances.swapaxes(1, 2)
    means = members @ by_item / np.maximum(members.sum(axis=2, keepdims=True), 1)
    apart = means - np.diagonal(means, axis1=1, axis2=2)[..., None]
    apart = np.maximum(np.take_along_axis(apart, labels[..., None], axis=1), 1e-6)
    # How far each item is along the way from its own centre to each other one.
    along = 0.5 - (by_item - by_item.min(axis=2, keepdims=True)) / (2 * apart)
    at_centre, halfway = (members @ np.exp(-(((along - x) / _WINDOW) ** 2) / 2) for x in (0, 0.5))
    at_centre, halfway = np.maximum(at_centre - 1, 0), halfway + halfway.swapaxes(1, 2)
    depths = np.sqrt(at_centre + 0.25) - np.sqrt(halfway + 0.25)
    depths = np.minimum(depths, depths.swapaxes(1, 2)) + np.diag(np.full(n_groups, np.inf))
    return np.where(members.sum(axis=2) > 2, depths.min(axis=2), -1)  # outliers are no group


def _silhouette(distances: Floats, labels: NDArray[np.intp]) -> float:
    """The mean of (b − a)/max(a, b), for an item's mean distances to its own and the next group."""
    members = labels[:, None] == np.unique(labels)
    totals, sizes = distances @ members, members.sum(axis=0)
    fellows = members @ sizes - 1
    own = totals[members] / np.maximum(fellows, 1)
    other = np.where(members, np.inf, totals / sizes).min(axis=1)
    return float(np.mean((fellows > 0) * (other - own) / np.maximum(other, own + 1e-300)))


def _fits(given: Floats, most: int, rng: np.random.Generator) -> Iterator[tuple[_Points, _Points]]:
    """k-means of each cloud (items, axes), for 2, 3, ... groups: its inertia, and its distances.

    Each new centre is the candidate that gains most.
    """
    points = np.ascontiguousarray(given.swapaxes(1, 2), np.float32)
    clouds, axes, n_items = points.shape
    norms, every_cloud = (points**2).sum(axis=1, keepdims=True), np.arange(clouds)[:, None]

    def distances_to(centers: _Points) -> _Points:
        return (centers**2).sum(axis=2, keepdims=True) - 2 * centers @ points + norms

    centers, nearest = np.zeros((clouds, 1, axes), np.float32), norms
    for _ in range(most - 1):
        # As in k-means++, far items are the likelier candidates, so a small group is not missed.
        ladder = np.cumsum(np.maximum(nearest, 0), axis=2)
        rungs = rng.random((clouds, _CANDIDATES, 1), np.float32) * ladder[..., -1:]
        places = np.minimum((ladder < rungs).sum(axis=2), n_items - 1)
        candidates = points[every_cloud, :, places]
        left = np.minimum(distances_to(candidates), nearest).sum(axis=2)
        centers = np.hstack([centers, candidates[every_cloud, left.argmin(axis=1)[:, None]]])
        for _ in range(_LLOYD_STEPS):
            distances = distances_to(centers)
            members = (distances == distances.min(axis=1, keepdims=True)).astype(np.float32)
            sizes = members.sum(axis=2, keepdims=True)
            centers = members @ points.swapaxes(1, 2) / np.maximum(sizes, 1)
        distances = distances_to(centers)
        nearest = distances.min(axis=1, keepdims=True)
        yield nearest.sum(axis=(1, 2)), distances
