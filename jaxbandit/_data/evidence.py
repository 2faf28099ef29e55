"""A table's rewards, added up by arm and period, and whether they show that the arms differ."""

from typing import NamedTuple

import numpy as np
from scipy import special

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, warn
from jaxbandit._data.table import Codes, Groups, Table
from jaxbandit._data.time import periods_in_order

LEVEL = 0.05  # the chance that equal arms are said to differ
_FEW_EVENTS = 10  # for an arm, below which a count is far from normal
_TRIALS_PER_EVENT = 10  # an amount may be skewed, and so tell as little as a rare event
_MOST_STRETCHES = 50
_FEWEST_GROUPS = 2  # for each arm, on average


class Rows(NamedTuple):
    """Each row's arm, its trials, their mean reward, and their sum of squares about that mean."""

    arms: Codes
    trials: Floats
    means: Floats
    squares: Floats

    @classmethod
    def single(cls, arms: Codes, rewards: Floats) -> "Rows":
        return cls(arms, np.ones(len(arms)), rewards, np.zeros(len(arms)))

    @classmethod
    def counted(cls, arms: Codes, trials: Floats, rates: Floats) -> "Rows":
        return cls(arms, trials, rates, trials * rates * (1 - rates))

    def only(self, kept: np.ndarray) -> "Rows":
        return Rows(*(each[kept] for each in self))

    def cells(self, periods: Codes | None = None) -> "Cells":
        """Without `periods`, all the rows are in one."""
        shape = 1 if periods is None else periods.max() + 1, self.arms.max() + 1
        places = self.arms if periods is None else periods * shape[1] + self.arms

        def summed(values: Floats) -> Floats:
            return np.bincount(places, values, shape[0] * shape[1]).astype(float)

        sizes = summed(self.trials)
        means = summed(self.trials * self.means) / np.maximum(sizes, 1)
        squares = summed(self.squares + self.trials * (self.means - means[places]) ** 2)
        return Cells(*(each.reshape(shape) for each in (sizes, means, squares)))


class Grouping(NamedTuple):
    """Rows that share a `column`'s value go together, and `inflation` times the variance follows.

    That factor is Kish's design effect.
    """

    column: str = ""
    number: float = np.inf
    inflation: float = 1.0

    @property
    def is_notable(self) -> bool:
        return self.inflation > 1.1

    @classmethod
    def of(cls, rows: Rows, column: str, groups: Codes) -> "Grouping":
        """Groups that each saw several arms blur no comparison, and so count for nothing."""
        sizes, means, squares = (each[0] for each in rows.cells())
        _, firsts, parts = np.unique(
            groups * len(sizes) + rows.arms, return_index=True, return_inverse=True
        )
        trials, arms = np.bincount(parts, rows.trials), rows.arms[firsts]
        is_split = np.bincount(groups[firsts])[groups[firsts]] > 1
        is_nested = trials[is_split].sum() < trials[trials > 1].sum() / 2
        if not (is_nested and squares.any() and len(trials) >= _FEWEST_GROUPS * len(sizes)):
            return cls()
        totals = np.bincount(parts, rows.trials * (rows.means - means[rows.arms]))
        spread = (totals**2 / np.maximum(1 - trials / sizes[arms], 0.5)).sum()
        # A few large groups say as little of their spread as a few of equal size would.
        count = max(trials.sum() ** 2 / (trials @ trials), len(sizes) + 1)
        return cls(column, count, max(spread / squares.sum(), 1))


INDEPENDENT = Grouping()


class Cells(NamedTuple):
    """The trials, their mean and their sum of squares, each of shape (periods, K)."""

    sizes: Floats
    means: Floats
    squares: Floats

    @property
    def variances(self) -> Floats:
        """Of each arm's rewards within periods, shape (K,)."""
        return self.squares.sum(axis=0) / np.maximum(self._freedom, 1)

    @property
    def _freedom(self) -> Floats:
        return np.maximum(self.sizes - 1, 0).sum(axis=0)

    def p_value(self, are_coins: bool, grouping: Grouping = INDEPENDENT) -> float:
        """Of the hypothesis that all the arms have the same mean within each period.

        One test adds up each arm's lead over all the periods, as Cochran, Mantel and Haenszel do.
        Another does so within stretches of time, as leads can change sign.
        """
        whole = self.p_value_of_lasting_gaps(are_coins, grouping)
        count = int(min(self._events(are_coins) / _FEW_EVENTS, len(self.sizes), _MOST_STRETCHES))
        if count < 2:
            return whole
        ends = self.sizes.sum(axis=1).cumsum()
        stretches = np.ceil(ends / ends[-1] * count - 1e-9)
        parts = (Cells(*(x[stretches == each] for x in self)) for each in np.unique(stretches))
        misfit, freedom = np.sum([part._misfit(are_coins)[:2] for part in parts], axis=0)
        changing = _tail(
            misfit / grouping.inflation, freedom, grouping.number - self.sizes.shape[1]
        )
        return min(2 * whole, 2 * changing, 1.0)

    def p_value_of_lasting_gaps(self, are_coins: bool, grouping: Grouping = INDEPENDENT) -> float:
        if not (are_coins or self._freedom.any()):
            return 1.0  # the noise is unknown
        misfit, freedom, shares = self._misfit(are_coins)
        left = grouping.number - len(shares)
        if not are_coins:  # Welch's degrees of freedom
            doubt = 3 * ((1 - shares) ** 2 / np.maximum(self._freedom, 1))[shares > 0].sum()
            left = min(left, freedom * (freedom + 2) / max(doubt, 1e-300))
        return _tail(misfit / grouping.inflation, freedom, left)

    def _events(self, are_coins: bool) -> float:
        """How many of the rarer outcome the least tried arm can expect, or the like for amounts."""
        trials = self.sizes.sum(axis=0)
        rate = np.average(self.means, weights=self.sizes)
        return trials[trials > 0].min() * (
            min(rate, 1 - rate) if are_coins else 1 / _TRIALS_PER_EVENT
        )

    def _misfit(self, are_coins: bool) -> tuple[float, int, Floats]:
        """A χ², its degrees of freedom, and each arm's share of the weight."""
        weights = self._weights(are_coins)
        totals = np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        leads = self.means - (weights * self.means).sum(axis=1, keepdims=True) / totals
        shares = weights.sum(axis=0) / totals.sum()
        if len(weights) == 1:
            freedom = max(int(np.count_nonzero(weights)) - 1, 0)
            return float((weights * leads**2).sum()), freedom, shares
        precisions, axes = np.linalg.eigh(precision_of_gaps(weights))
        is_known = precisions > 1e-9 * totals.sum()
        scores = ((weights * leads).sum(axis=0) @ axes)[is_known]
        return float((scores**2 / precisions[is_known]).sum()), len(scores), shares

    def _weights(self, are_coins: bool) -> Floats:
        """The precision of each mean.

        An arm that has missed its rare large rewards looks both poor and steady, so none counts as
        steadier than all of them together.
        """
        if not are_coins:
            pooled = self.squares.sum() / max(self._freedom.sum(), 1)
            least = (1e-12 * np.abs(self.means).max()) ** 2 or 1.0  # rounding is no difference
            return self.sizes / np.maximum(self.variances, max(pooled, least))
        trials = self.sizes.sum(axis=1, keepdims=True)
        rates = (self.sizes * self.means).sum(axis=1, keepdims=True) / np.maximum(trials, 1)
        variances = rates * (1 - rates) * trials / np.maximum(trials - 1, 1)
        if self._events(True) < _FEW_EVENTS:
            variances = np.where(variances > 0, np.maximum(variances, self.variances), 0)
        return self.sizes / np.where(variances > 0, variances, np.inf)


def precision_of_gaps(weights: Floats) -> Floats:
    """Shape (K, K): that of the arms' effects, if each period has a level of its own."""
    totals = np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    return np.diag(weights.sum(axis=0)) - (weights / totals).T @ weights


def _tail(misfit: float, freedom: float, left: float) -> float:
    """`left` is the degrees of freedom behind the variances."""
    return float(special.fdtrc(freedom, min(left, 1e9), misfit / freedom)) if freedom else 1.0


class Periods(NamedTuple):
    """In the order of time. Every arm has some trials in each."""

    names: list[str]
    cells: Cells

    @classmethod
    def of(cls, table: Table, column: str, arms: Groups, rows: Rows) -> "Periods":
        by_day = not _is_a_summary(table.labels(column)[0][arms.rows], arms)
        codes, names = periods_in_order(table, column, arms.rows, by_day)
        cells = rows.cells(codes)
        is_whole = cells.sizes.all(axis=1)
        for period, arm in np.argwhere(cells.sizes == 0)[:1]:
            gap = f"Arm {arms.names[arm]!r} has no trial in {column} {names[period]!r}"
            if not is_whole.any():
                raise InputError(
                    f"{gap}, and no {column} has every arm. Use longer periods, delete the arms "
                    "that are seldom there, or give --pool (in Python, pool=True) in place of the "
                    "period."
                )
            warn(
                f"{gap}. Only the periods that have every arm are used: {is_whole.sum():,} of "
                f"{len(names):,}, with {cells.sizes[is_whole].sum() / cells.sizes.sum():.0%} of "
                "the trials."
            )
        kept = [names[place] for place in np.flatnonzero(is_whole)]
        return cls(kept, Cells(*(each[is_whole] for each in cells)))

    def lengths(self, horizon: int | None) -> np.ndarray:
        """Their own trials, or else shares of `horizon` in proportion to them."""
        ends = self.cells.sizes.sum(axis=1).cumsum()
        ends = ends if horizon is None else ends / ends[-1] * horizon
        lengths = np.diff(np.rint(ends).astype(np.int64), prepend=0)
        if not lengths.all():
            raise InputError(f"A horizon of {horizon:,} leaves no pull for some period: raise it")
        return lengths


def _is_a_summary(periods: Codes, arms: Groups) -> bool:
    """With one row for each arm in each period, even a timestamp is a period of its own."""
    pairs = periods.astype(np.int64) * len(arms.names) + arms.codes
    return len(pairs) == len(np.unique(periods)) * len(arms.names) == len(np.unique(pairs))
