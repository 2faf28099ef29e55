"""Markers: single features along which the items fall into clumps, and not by their rounding."""

import functools

import numpy as np
from numpy.typing import NDArray
from scipy import special

from jaxbandit._core.checks import Floats

_FEWEST_VALUES = 10  # distinct ones, for a pile at one end to be a limit and no category
_PILE = 3  # times the ties of the values next to it
_FLAT_SAMPLES = 1000
_TAIL = 0.1  # of the simulated scores, whose decay is carried on beyond them
_BLOCK = 2**16  # numbers
_POWERS = np.linspace(-2, 4, 25)  # for Yeo and Johnson's transformation
_DOMINANCE = 6  # a marker's variance, over the largest that the other features have together


def unrounded(means: Floats, written: Floats, rng: np.random.Generator) -> Floats:
    """One feature's `means`, each spread over the stretch that its `written` value stands for."""
    grid, shares = np.unique(written), rng.random(len(means))
    if len(grid) < 3 and len(np.unique(means)) < 3:
        return means
    steps = _steps(np.diff(grid))
    places = np.searchsorted((grid[1:] + grid[:-1]) / 2, means)
    spread = means - steps[places] / 2 + shares * (steps[places] + steps[places + 1]) / 2
    for sign in (1, -1):
        spread = sign * _uncensored(sign * means, sign * spread, shares)
    return spread


def _steps(gaps: Floats) -> Floats:
    """Below each value, and above the last. With two digits, it is 0.1 up to 10, and then 1."""
    is_repeated = np.isclose(gaps[1:], gaps[:-1], 1e-6, 0)
    is_regular = np.r_[is_repeated, False] | np.r_[False, is_repeated]
    return np.pad(np.where(is_regular, gaps, np.quantile(gaps, 0.5, method="lower")), 1, "edge")


def _uncensored(values: Floats, spread: Floats, shares: Floats) -> Floats:
    """A pile at the top, with no gap below it, stands for a tail that was cut off."""
    distinct, ties = np.unique(values, return_counts=True)
    if len(distinct) < _FEWEST_VALUES or ties[-1] < _PILE * ties[-4:-1].max():
        return spread
    is_piled = values == distinct[-1]
    rest = np.sort(spread[~is_piled])
    if distinct[-1] - distinct[-2] > rest.std():
        return spread
    near = max(len(rest) // 5, 2)
    density = near / (rest[-1] - rest[-1 - near])
    return np.where(is_piled, rest[-1] - np.log1p(-shares) * ties[-1] / density, spread)


# Markers: single features along which the items fall into clumps, with a valley between.
#
# A density with one peak only falls on one side of any stretch, or on the other. So a stretch that
# is sparser than both of its neighbours speaks against one peak, whatever the skew or the tails.
# Flat densities come nearest to having such valleys, and so they set the p-values.


def valley_p_values(points: Floats) -> Floats:
    """For each feature of `points` (items, d): the p-value of its having one peak."""
    return p_values(_depths(points.T), _flat_depths(len(points)))


def marker_weights(points: Floats, markers: NDArray[np.bool_]) -> Floats:
    """Factors, shape (d,), with which the markers stand out from any number of other features."""
    if markers.all() or not markers.any():
        return np.ones(len(markers))
    others = points[:, ~markers] - points[:, ~markers].mean(axis=0)
    largest = np.linalg.norm(others, 2) ** 2 / len(points)
    wanted = _DOMINANCE * largest / np.maximum(points.var(axis=0), 1e-300)
    return np.where(markers, np.sqrt(np.maximum(wanted, 1)), 1)


def misfit(points: Floats, labels: NDArray[np.intp]) -> float:
    """The ICL of groups with a variance for each feature, which no change of units reorders.

    k-means fits any noise a little, and a skew well. So the features are made symmetric, and only
    those count whose means gain more than they cost.
    """
    points, size, sizes = symmetric(points), len(points), np.bincount(labels)
    means = np.stack([np.bincount(labels, x) for x in points.T], axis=1) / sizes[:, None]
    whole = points.var(axis=0) + 1e-300
    within = ((points - means[labels]) ** 2).mean(axis=0) + 1e-12 * whole
    gains = size * np.log(whole / np.minimum(within, whole)) - (len(sizes) - 1) * np.log(size)
    return float(-np.maximum(gains, 0).sum() / 2 - np.log(sizes[labels] / size).sum())


def symmetric(points: Floats) -> Floats:
    """Each standardised feature, under the likeliest of Yeo and Johnson's powers."""
    scores = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-300)
    signs, logs = np.sign(scores), np.log1p(np.abs(scores))
    best, least = scores, np.full(scores.shape[1], np.inf)
    for power in _POWERS:
        moved = signs * special.boxcox1p(np.abs(scores), np.where(signs < 0, 2 - power, power))
        spreads = np.maximum(moved.std(axis=0), 1e-300)
        loss = np.log(spreads) - (power - 1) * (signs * logs).mean(axis=0)
        best, least = np.where(loss < least, moved / spreads, best), np.minimum(loss, least)
    return best


def p_values(scores: Floats, simulated: Floats) -> Floats:
    """The chances of scores as high. Among the highest and beyond, the tail is an exponential."""
    simulated = np.sort(simulated)
    top = simulated[-round(_TAIL * len(simulated)) :]
    decay = np.maximum(scores - top[0], 0) / max((top - top[0]).mean(), 1e-9)
    below = np.searchsorted(simulated, scores) / len(simulated)
    return np.where(decay > 0, _TAIL * np.exp(-decay), 1 - below)


@functools.lru_cache(maxsize=32)
def _flat_depths(size: int) -> Floats:
    return _depths(np.random.default_rng(0).random((_FLAT_SAMPLES, size)))


def _depths(samples: Floats) -> Floats:
    """Of the deepest valley in each row."""
    blocks = np.array_split(samples, min(1 + samples.size // _BLOCK, len(samples)))
    return np.concatenate([_deepest(np.sort(block, axis=1)) for block in blocks])


def _deepest(ordered: Floats) -> Floats:
    """A valley is some gaps in a row. Each side scores by the likelihood ratio that its own gaps
    are shorter, and the weaker side counts. A short stretch has more places to be, and pays for it.
    """
    size, best = ordered.shape[1], np.zeros(len(ordered))
    span = np.maximum(ordered[:, -1:] - ordered[:, :1], 1e-300)
    x = ((ordered - ordered[:, :1]) / span).astype(np.float32)
    counts = sorted({round(1.7**power) for power in range(20) if 1.7**power <= 0.6 * size})

    @functools.cache
    def log_density(gaps: int) -> NDArray[np.float32]:
        return np.log(gaps / np.maximum(x[:, gaps:] - x[:, :-gaps], 1e-6))

    for middle in (count for count in counts if count <= size / 3):
        valley = log_density(middle)
        left, right = np.zeros((2, *valley.shape), np.float32)
        for side in (count for count in counts[1:] if count + middle < size):
            both, places = side + middle, np.arange(size - side - middle, dtype=np.float32)
            even = both * log_density(both) + np.log1p(np.minimum(places, places[::-1]) / both) / 2
            for scores, beside, own in [
                (left[:, side:], log_density(side)[:, :-middle], valley[:, side:]),
                (right[:, :-side], log_density(side)[:, middle:], valley[:, :-side]),
            ]:
                np.maximum(
                    scores, (side * beside + middle * own - even) * (beside > own), out=scores
                )
        best = np.maximum(best, np.minimum(left, right).max(axis=1))
    return best
