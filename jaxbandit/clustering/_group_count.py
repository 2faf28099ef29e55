"""Are there groups at all, and how many?

Write the items' centred means as U S Vᵀ. If they are one Gaussian cloud, of any covariance, U is a
uniformly random frame, whatever S and V are. So clouds with a fresh U and the same S have exactly
the items' own covariance, and the items are one more such cloud: the test is exact.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import spatial

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit.clustering._measured import MeasuredArms, check_measured

_MOST_GROUPS, _MOST_ITEMS, _AXES = 12, 1000, 12
_CLOUDS, _STARTS, _CANDIDATES, _LLOYD_STEPS = 199, 10, 24, 8
_LEAST_P = 1 / (_CLOUDS + 1)
_CLEAR = 0.5  # the silhouette above which Kaufman and Rousseeuw see a reasonable structure

_Points = NDArray[np.float32]


class GroupCount(NamedTuple):
    """What `count_groups` returns. `p_value` is that of one Gaussian cloud, and 0.005 at least."""

    n_groups: int
    p_value: float


class _Split(NamedTuple):
    p_value: float
    labels: NDArray[np.intp]


def count_groups(arms: MeasuredArms, level: float = 0.025, seed: int = 0) -> GroupCount:
    """Test the items of `from_table` against one Gaussian cloud with their own covariance.

    If the p-value is above `level`, there is one group. Otherwise the items are split into the
    number of groups, up to 12, that has the best mean silhouette. Each group is then split in the
    same way if its own p-value is 0.005, and its silhouette above ½.

    The default `level` is half the usual 5%, which leaves room for items that were measured
    unequally often. It looks at the first 12 principal axes of up to 1,000 items, drawn at random.
    A cloud that is skewed, or has outliers, is not Gaussian, and may pass for groups.

    >>> import pandas as pd
    >>> from jaxbandit import clustering
    >>> pH = [4.0, 4.1, 4.2, 3.9, 7.0, 7.1, 6.9, 7.2]
    >>> rows = pd.DataFrame({"vial": list("abcdefgh"), "pH": pH})
    >>> count_groups(clustering.from_table(rows, item="vial")).n_groups
    2
    """
    check_measured(arms)
    level = _checks.real("level", _checks.fraction("level", level), _LEAST_P, 1)
    rng = np.random.default_rng(_checks.integer("seed", seed, least=0))
    means = arms.means[rng.permutation(arms.n_arms)[:_MOST_ITEMS]]

    def count(items: Floats, split: _Split) -> int:
        groups = [items[split.labels == label] for label in np.unique(split.labels)]
        splits = [_best_split(group, rng, is_part=True) for group in groups]
        return sum(
            count(group, own) if own.p_value <= _LEAST_P else 1
            for group, own in zip(groups, splits, strict=True)
        )

    first = _best_split(means, rng)
    return GroupCount(count(means, first) if first.p_value <= level else 1, first.p_value)


def _best_split(means: Floats, rng: np.random.Generator, is_part: bool = False) -> _Split:
    whole = _Split(1.0, np.zeros(len(means), np.intp))
    if len(means) < 3 or not np.ptp(means, axis=0).any():
        return whole
    most = int(np.clip(len(means) // (8 if is_part else 3), 2, _MOST_GROUPS))
    frame, spreads, _ = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    spreads = spreads[: min(_AXES, len(means) - 1)]
    frame, spreads = frame[None, :, : len(spreads)], spreads / np.linalg.norm(spreads)

    # The items are split from several starts. The test, which must treat all clouds alike, has one.
    distances = spatial.distance.squareform(spatial.distance.pdist(frame[0] * spreads))
    fits = _fits(np.repeat(frame, _STARTS, axis=0) * spreads, most, rng)
    partitions = [to_centers[inertias.argmin()].argmin(axis=0) for inertias, to_centers in fits]
    silhouettes = [_silhouette(distances, labels) for labels in partitions]
    if is_part and max(silhouettes) <= _CLEAR:
        return whole

    drawn = rng.standard_normal((_CLOUDS, *frame.shape[1:]))
    frames = np.concatenate([frame, np.linalg.qr(drawn - drawn.mean(axis=1, keepdims=True))[0]])
    logs = np.log(np.maximum([each for each, _ in _fits(frames * spreads, most, rng)], 1e-5))
    tightness = (logs.mean(axis=1, keepdims=True) - logs) / (logs.std(axis=1, keepdims=True) + 1e-4)
    p_value = float(np.mean(tightness.max(axis=0) >= tightness[:, 0].max()))
    return _Split(p_value, partitions[np.argmax(silhouettes)])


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
