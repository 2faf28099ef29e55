"""Confidence intervals for a mean over runs, and warnings for when they mislead."""

import html
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.types import FloatOrArray
from jaxbandit._results.tables import in_notebook, rounded_alike

_FEW = 10


class Comparison(NamedTuple):
    """A paired difference, its standard error and interval, and any doubt about them."""

    difference: float
    se: float
    low: float
    high: float
    note: str

    def _repr_html_(self) -> str:
        mean, error, low, high = rounded_alike(self.difference, self.se, self.low, self.high)
        lines = [f"Difference: <b>{mean or 'unknown'}</b>" + f" ± {error}" * bool(error)]
        if low and high:
            side = "below" if self.high < 0 else "above" if self.low > 0 else None
            verdict = f"lies {side} 0" if side else "holds 0, so no difference is shown"
            lines.append(f"Its interval, from {low} to {high}, {verdict}.")
        lines += [f"Note: {html.escape(self.note)}"] * bool(self.note)
        return in_notebook("".join(f"<p>{line}</p>" for line in lines))


def half_width(standard_error: FloatOrArray, runs: int, level: float = 0.95) -> FloatOrArray:
    """Of Student's interval. It is NaN for a single run."""
    quantile = special.stdtrit(max(runs - 1, 1), (1 + checks.fraction("level", level)) / 2)
    return float(quantile) * standard_error


def unseen_share(runs: int, level: float) -> float:
    """Clopper and Pearson's upper limit for the chance of an event that no run saw."""
    return -math.expm1(math.log((1 - level) / 2) / runs)


def exact_interval(
    count: FloatOrArray, runs: FloatOrArray, level: float
) -> tuple[FloatOrArray, FloatOrArray]:
    """Clopper and Pearson's, for the chance of an event that `count` of the runs saw."""
    tail = (1 - checks.fraction("level", level)) / 2
    low = special.betaincinv(np.where(count > 0, count, 1), runs - count + 1, tail)
    high = special.betaincinv(count + 1, np.where(count < runs, runs - count, 1), 1 - tail)
    return np.where(count == 0, 0.0, low), np.where(count == runs, 1.0, high)


def interval(
    mean: FloatOrArray,
    error: FloatOrArray,
    runs: int,
    level: float,
    least: FloatOrArray = 0.0,
    most: FloatOrArray = 1.0,
) -> tuple[FloatOrArray, FloatOrArray]:
    """For a mean of values in [least, most]. If the runs all agree, it allows for unseen ones."""
    margin, unseen = half_width(error, runs, level), (error == 0) * unseen_share(runs, level)
    low, high = mean - margin - unseen * (mean - least), mean + margin + unseen * (most - mean)
    return np.maximum(low, least), np.minimum(high, most)


def spread_note(values: Floats, exact: float = np.nan) -> str:
    """Why the interval for the mean of these runs of a random study is unsafe, or "" if it is not.

    Rare failures can carry a mean, and a study then sees few of them, or none.
    """
    runs = len(values)
    if runs == 1:
        return "one run gives no interval"
    if values.min() == values.max():
        return f"no variance in {runs:,} runs: rarer outcomes may carry the mean"
    deviations = values - values.mean()
    squares = (deviations / np.abs(deviations).max()) ** 2
    # How many runs the variance in effect rests on: a third of them, for normal values.
    effective = squares.sum() ** 2 / (squares**2).sum()
    if effective < min(_FEW, runs / _FEW):
        return "a few runs dominate the variance: the interval is unreliable, so raise runs"
    if abs(values.mean() - exact) > half_width(values.std(ddof=1) / np.sqrt(runs), runs, 0.9999):
        return "far from the exact value: rare outcomes carry the mean, so raise runs"
    return ""


def paired(differences: Floats, level: float, largest: float) -> Comparison:
    """From each run's difference. If they all agree, an unseen one may be as far as `largest`."""
    runs, mean = len(differences), float(differences.mean())
    is_constant = differences.min() == differences.max()
    error = 0.0 if is_constant else float(differences.std(ddof=1)) / math.sqrt(runs)
    error = error if runs > 1 else math.nan
    margin = half_width(error, runs, level) + is_constant * largest * unseen_share(runs, level)
    note = spread_note(differences) if largest or not is_constant or runs == 1 else ""
    return Comparison(mean, error, float(mean - margin), float(mean + margin), note)
