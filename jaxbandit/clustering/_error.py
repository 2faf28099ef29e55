"""The error of a clustering, under the best relabelling."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxbandit._errors import InputError


def misplaced(labels: ArrayLike, truth: ArrayLike) -> NDArray[np.bool_]:
    """Which arms are in the wrong group, once the groups are matched one to one at best.

    The matching is exact for any number of groups, and the two sides may have different numbers.
    Labels are any numbers or texts, of shape (n_arms,).

    >>> misplaced([1, 1, 0, 0, 0], ["a", "a", "a", "b", "b"]).tolist()
    [False, False, True, False, False]
    """
    labels, truth = np.asarray(labels), np.asarray(truth)
    if labels.ndim != 1 or labels.shape != truth.shape or not len(labels):
        raise InputError(
            f"labels has shape {labels.shape} and truth {truth.shape}: give two flat, equal lists"
        )
    found, true = (np.unique(each, return_inverse=True)[1] for each in (labels, truth))
    partner = np.full(found.max() + 1, -1)
    rows, columns, _ = _matching(found, true)
    partner[rows] = columns
    return partner[found] != true


def error(labels: ArrayLike, truth: ArrayLike) -> float:
    """The share of arms that are `misplaced`.

    >>> error([1, 1, 0, 0, 0], [0, 0, 0, 1, 1])
    0.2
    """
    return float(misplaced(labels, truth).mean())


def errors(labels: NDArray[np.int64], truth: NDArray[np.int64]) -> NDArray[np.float64]:
    """The `error` of each row of (runs, n_arms), without its cost for each call."""
    n_arms = labels.shape[1]
    if labels.min() < 0 or labels.max() >= n_arms:
        labels = np.array([np.unique(row, return_inverse=True)[1] for row in labels])
    right = np.array([_matching(*pair)[2] for pair in zip(labels, truth, strict=True)])
    return (n_arms - right) / n_arms


def _matching(found: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    from scipy.optimize import linear_sum_assignment

    height, width = found.max() + 1, true.max() + 1
    table = np.bincount(found * width + true, minlength=height * width).reshape(height, width)
    rows, columns = linear_sum_assignment(table, maximize=True)
    return rows, columns, table[rows, columns].sum()
