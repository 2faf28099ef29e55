"""Measured values and their intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit._types import FloatOrArray
from jaxbandit.results import exact_interval

# Some 60 simulated equalities then raise a false alarm less than once in a thousand reports.
MISS = 1e-5
_WIDTH = -float(special.ndtri(MISS / 2))


class Measured(NamedTuple):
    """One value or an array of them. The interval of an exact value has no width."""

    value: FloatOrArray
    low: FloatOrArray
    high: FloatOrArray


def as_measured(values: Measured | ArrayLike) -> Measured:
    return values if isinstance(values, Measured) else estimate(values, 0.0)


def estimate(value: ArrayLike, se: ArrayLike) -> Measured:
    centre, margin = np.asarray(value, float), _WIDTH * np.asarray(se, float)
    return Measured(centre, centre - margin, centre + margin)


def standard_error(samples: ArrayLike) -> FloatOrArray:
    """Of the mean over the last axis."""
    return np.asarray(samples).std(axis=-1, ddof=1) / np.sqrt(np.shape(samples)[-1])


def mean(samples: ArrayLike, other_se: ArrayLike = 0.0) -> Measured:
    """Over the last axis. `other_se` is the error of a simulated value that it is set against."""
    values = np.asarray(samples, float)
    return estimate(values.mean(axis=-1), np.hypot(standard_error(values), other_se))


def share(events: ArrayLike) -> Measured:
    """Over the last axis, with Clopper and Pearson's interval, which is safe for rare events."""
    hits, runs = np.count_nonzero(events, axis=-1), np.shape(events)[-1]
    return Measured(hits / runs, *exact_interval(hits, runs, 1 - MISS))
