"""Whether a log's arms can have been drawn with its probabilities, and in its order."""

import numpy as np
import pandas as pd
from scipy import special

from jaxbandit._data import in_time_order, tells_time
from jaxbandit._studies.logs.rows import Rows

_IMPLAUSIBLE = 1e-6  # a p-value
_FAR_TOO_FEW = 30  # times, where percentages without their sign would give 100
_ROUNDING = 0.005  # of a probability that was written with three digits
_TWO_DECIMALS = 0.0051  # the most that rounding to them adds
_MATERIAL = 0.05  # of an arm's count. Users who return, and keep their arm, move it by less
_LONG_BLOCK = 5  # rows of one arm. A page with a few slots, or a user who returns, makes short ones


def unevenness(rows: Rows) -> str:
    """Why the arms cannot have been chosen uniformly, or ""."""
    chances, n_arms = rows.chances, len(rows.arms)
    least, most = (rows.locate(rows.origins[at]) for at in (chances.argmin(), chances.argmax()))
    if chances.max() > chances.min() * (1 + 2 * _ROUNDING):
        low, high = chances.min(), chances.max()
        return f"{least} has a probability of {low:.4g}, and {most} one of {high:.4g}"
    if chances.min() > 1 / n_arms + _TWO_DECIMALS:
        return (
            f"{least} has a probability of {chances.min():.4g}, so not all the {n_arms:,} arms "
            "were on offer in it, unless that is a percentage"
        )
    return _uneven_counts(rows, _ROUNDING)


def contradiction(rows: Rows) -> str:
    """Why the probabilities cannot be those with which the arms were chosen, or "".

    Over the decisions for one arm, 1/p adds up to about the number in which that arm was on offer.
    So it can fall short of the whole log, but not exceed it.
    """
    chances, size = rows.chances, rows.counts.sum()
    if rows.are_even:
        reason = _uneven_counts(rows, _MATERIAL)
        return reason and f"every probability is {chances[0]:.4g}, but {reason}"
    decimals = next((d for d in range(2, 7) if np.allclose(chances.round(d), chances, 0, 1e-12)), 7)
    unrounded = np.minimum(chances + 0.5 * 10.0**-decimals, 1)
    totals = np.bincount(rows.places, rows.repeats / unrounded)
    errors = np.sqrt(np.bincount(rows.places, rows.repeats * (1 - unrounded) / unrounded**2))
    errors *= np.sqrt(_stickiness(rows))
    excess = totals - size + special.ndtri(_IMPLAUSIBLE / len(totals)) * errors
    excess[totals <= (1 + _MATERIAL) * size] = 0
    if excess.max() <= 0:
        return ""
    arm = excess.argmax()
    return (
        f"arm {rows.arms[arm]!r} was chosen {rows.counts[arm]:,} times, which at its probabilities "
        f"would take about {totals[arm]:,.0f} decisions, and the log has {size:,}"
    )


def misfit_of_chances(rows: Rows) -> str:
    """If the probabilities are right, and any arm could be chosen anywhere, 1/p averages K."""
    inverses, n_arms = 1 / rows.chances, len(rows.arms)
    mean = rows.mean(inverses)
    error = np.sqrt(rows.mean((inverses - mean) ** 2) / rows.counts.sum())
    finding = (
        f"The probabilities of {rows.table.source} suit about {mean:.4g} arms, and it has "
        f"{n_arms:,}."
    )
    if mean < n_arms / _FAR_TOO_FEW:
        return (
            f"{finding} If they are percentages, write them with a % sign. Otherwise most arms "
            "were barred or rare in each row, and few other policies can be judged."
        )
    if mean - n_arms <= 5 * error + _ROUNDING * n_arms:
        return ""  # less is usual, where some arms are rare or barred
    return (
        f"{finding} Unless some arms were never logged, they are rounded or too small, or rows are "
        "missing, and ips is then too large."
    )


def sortedness(rows: Rows) -> str:
    """Why the rows of a uniform log cannot be in the order of its decisions, or ""."""
    size, n_arms = len(rows.places), len(rows.arms)
    repeats, rises, reason = np.count_nonzero(np.diff(rows.places) == 0), np.diff(rows.rewards), ""
    is_blocked = size - repeats <= max(size / _LONG_BLOCK, n_arms)
    if is_blocked and special.bdtrc(repeats - 1, size - 1, 1 / n_arms) < _IMPLAUSIBLE:
        reason = f"{repeats:,} of the {size:,} rows have the same arm as the row before"
    elif (rises >= 0).all() or (rises <= 0).all():
        ties = np.unique(rows.rewards, return_counts=True)[1]
        if special.gammaln(ties + 1).sum() - special.gammaln(size + 1) < np.log(_IMPLAUSIBLE):
            reason = "the rows are sorted by their rewards"
    return reason if reason and not _has_a_rising_clock(rows) else ""


def _has_a_rising_clock(rows: Rows) -> bool:
    """One that ticks about as often as the arm changes, or more: a date alone proves no order."""
    table = rows.further([], tells_time)
    for name in table.others([rows.columns.arm]):
        codes, texts = table.labels(name)
        ticks = pd.factorize(codes)
        is_fine = len(ticks[1]) > max(int(np.count_nonzero(np.diff(rows.places))), len(codes) / 10)
        if is_fine and tells_time(name, texts) and (np.diff(ticks[0]) >= 0).all():
            order = in_time_order([texts[code] for code in ticks[1]], name)
            if order == sorted(order):
                return True
    return False


def _stickiness(rows: Rows) -> float:
    """By which the variance of an arm's count grows, if it is drawn once for a group of rows."""
    factors = [1.0]
    for codes in rows.groups.values():
        cells = pd.factorize(codes * len(rows.arms) + rows.places)[0]
        sizes = np.bincount(cells, rows.repeats)
        if len(sizes) < 2 * (codes.max() + 1):
            factors.append(sizes @ sizes / sizes.sum())
    return max(factors)


def _uneven_counts(rows: Rows, tolerance: float) -> str:
    counts = rows.counts
    misfit = 2 * special.xlogy(counts, counts / counts.mean()).sum() / _stickiness(rows)
    is_plausible = special.chdtrc(len(counts) - 1, misfit) >= _IMPLAUSIBLE
    if is_plausible or np.abs(counts / counts.mean() - 1).max() <= tolerance:
        return ""
    unit = "rows" if rows.columns.trials is None else rows.columns.trials
    return (
        f"arm {rows.arms[counts.argmax()]!r} has {counts.max():,} {unit}, and arm "
        f"{rows.arms[counts.argmin()]!r} only {counts.min():,}"
    )
