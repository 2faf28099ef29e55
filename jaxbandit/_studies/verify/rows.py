"""What a check yields: measured values with their intervals, and each row's verdict."""

import enum
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit._core.types import FloatOrArray
from jaxbandit._results import exact_interval

# Some 60 simulated equalities then raise a false alarm less than once in a thousand reports.
MISS = 1e-5
_WIDTH = -float(special.ndtri(MISS / 2))
_ROUNDING = 1e-8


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


class Verdict(enum.Enum):
    HOLDS = "holds"
    REFUTED = "refuted"  # a printed form, which its counter-example breaks as it should
    TREND = "trend"
    DEFINITION = "definition"
    ALGEBRA = "algebra"
    FAILS = "FAILS"


@dataclass(frozen=True)
class Row:
    """The claim `measured` `relation` `bound`. If `broken`, the whole interval contradicts it."""

    item: str
    statement: str
    verdict: Verdict
    relation: str = ""
    bound: float = math.nan
    measured: Measured | None = None
    broken: bool = False
    fault: str = ""


@dataclass(frozen=True)
class Chart:
    """`measured` values are drawn as points, `exact` ones as lines, and `bounds` dashed."""

    title: str
    xlabel: str
    ylabel: str
    x: ArrayLike
    measured: Mapping[str, Measured] = field(default_factory=dict)
    exact: Mapping[str, ArrayLike] = field(default_factory=dict)
    bounds: Mapping[str, ArrayLike] = field(default_factory=dict)
    xscale: str = "log"
    yscale: str = "log"


Findings = Iterator[Row | Chart]


class Check(NamedTuple):
    """Rows that share a setting. `run` takes the factor by which to multiply its runs."""

    title: str
    setting: str
    run: Callable[[int], Findings]


def check(title: str, setting: str) -> Callable[[Callable[[int], Findings]], Check]:
    return lambda run: Check(title, setting, run)


Values = Measured | ArrayLike


def at_most(
    item: str, statement: str, values: Values, bound: ArrayLike, stated: ArrayLike | None = None
) -> Row:
    """`stated` is the bound written out afresh: a loose bound would hide a wrong constant."""
    return _confirmed(_judged(item, statement, "≤", values, bound), bound, stated)


def at_least(
    item: str, statement: str, values: Values, bound: ArrayLike, stated: ArrayLike | None = None
) -> Row:
    return _confirmed(_judged(item, statement, "≥", values, bound), bound, stated)


def equal(
    item: str, statement: str, values: Values, target: ArrayLike, rtol: float = _ROUNDING
) -> Row:
    return _judged(item, statement, "=", values, target, rtol)


def trend(
    item: str, statement: str, value: Values, limit: float, stated: ArrayLike | None = None
) -> Row:
    """No finite study can contradict a limit, so only its constant is checked."""
    measured = Measured(*map(float, as_measured(value)))
    return _confirmed(Row(item, statement, Verdict.TREND, "→", limit, measured), limit, stated)


def printed(row: Row) -> Row:
    """A statement as it is printed, which passes when the counter-example breaks it."""
    verdict = Verdict.REFUTED if row.broken else Verdict.FAILS
    fault = "" if row.broken else "The counter-example does not break the printed form."
    return replace(row, statement=f"As printed: {row.statement}", verdict=verdict, fault=fault)


def definition(item: str, statement: str) -> Row:
    return Row(item, statement, Verdict.DEFINITION)


def algebra(item: str, statement: str) -> Row:
    return Row(item, statement, Verdict.ALGEBRA)


def _judged(
    item: str,
    statement: str,
    relation: str,
    values: Values,
    bound: ArrayLike,
    rtol: float = _ROUNDING,
) -> Row:
    """Every point of an array must pass, and the row shows the one that comes nearest to failing.

    An inequality needs its whole interval on the right side; an equality, its target inside.
    """
    value, low, high, target = map(np.ravel, np.broadcast_arrays(*as_measured(values), bound))
    slack = rtol * np.where(target == 0, 1e-6, np.abs(target))
    above, below = low > target + slack, high < target - slack
    if relation == "=":
        broken = above | below
        holds = (low <= target + slack) & (high >= target - slack)
        strain = np.abs(value - target) / (high - low + slack)
    elif relation == "≤":
        broken, holds, strain = above, high <= target + slack, (high - target) / slack
    else:
        broken, holds, strain = below, low >= target - slack, (target - low) / slack
    holds &= np.isfinite(target)
    telling = (relation == "≤") & (target < 1)  # a bound of 1 says nothing of a probability
    worst = np.lexsort((strain, telling, ~holds))[-1]
    verdict = Verdict.HOLDS if holds[worst] else Verdict.FAILS
    shown = Measured(float(value[worst]), float(low[worst]), float(high[worst]))
    return Row(item, statement, verdict, relation, float(target[worst]), shown, bool(broken[worst]))


def _confirmed(row: Row, bound: ArrayLike, stated: ArrayLike | None) -> Row:
    if stated is None:
        return row
    # An infimum is restated as a minimum over a grid, which has fewer digits.
    second = _judged("", "", "=", bound, stated, 1e-5)
    if second.verdict is Verdict.HOLDS or second.measured is None:
        return row
    fault = f"The library gives {second.measured.value:.6g}, and the statement {second.bound:.6g}."
    return replace(row, verdict=Verdict.FAILS, fault=fault)
