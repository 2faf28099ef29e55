"""Hold-out selection from a matrix of losses or scores."""

import math
import os
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbandit import theory
from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, warn
from jaxbandit._core.files import PathLike
from jaxbandit._data import UNIT, ModelTable, Scale
from jaxbandit._studies.selection import distances
from jaxbandit._studies.selection.distances import Pairs
from jaxbandit._studies.selection.losses import (
    Candidates,
    Column,
    Matrix,
    as_frame,
    loss_matrix,
    of_counters,
    of_names,
)


class PairedTest(NamedTuple):
    wins: int
    losses: int
    p_value: float


class Selection:
    """What `select` returns.

    Attributes:
        best: The candidate of least empirical risk: its column's name, or its place in an array.
            A tie goes to the first.
        index: Its place, in either case.
        means: Each candidate's mean loss or score, shape (N,): a series for named candidates, and
            otherwise an array.
        risks: The same for losses. For scores, the top of their range (0 if none) less the means.
        doubts: Any warnings that the input may be miscoded. With one, no rival is ruled out.
        has_excess_bounds: Whether the two bounds say anything. They need a finite range, and
            examples, or groups, of equal weight. Otherwise each is the width of the range.
        n_examples, n_candidates: The shape of the losses.
        n_groups: The number of independent groups, which is `n_examples` if there are none.
    """

    def __init__(
        self,
        losses: Floats,
        candidates: Candidates,
        *,
        scale: Scale = UNIT,
        strata: np.ndarray | None = None,
        doubts: Sequence[str] = (),
        groups: np.ndarray | None = None,
    ) -> None:
        self.n_examples, self.n_candidates = losses.shape
        means, top = losses.mean(axis=0), scale.high if scale.high < math.inf else 0
        if strata is not None:
            means = pd.DataFrame(losses).groupby(strata).mean().to_numpy().mean(axis=0)
        self.index = int(means.argmax() if scale.scores else means.argmin())
        self.best = candidates.name(self.index)
        self.means = candidates.labelled(means, "mean")
        self.risks = candidates.labelled(top - means if scale.scores else means, "risk")
        sizes = np.ones(self.n_examples) if groups is None else np.bincount(groups)
        self.n_groups = len(sizes)
        self.has_excess_bounds = strata is None and scale.width < math.inf and not np.ptp(sizes)
        self.doubts = tuple(doubts)
        self._width = scale.width
        self._pairs = Pairs.of(-losses if scale.scores else losses, self.index, scale.width, strata)
        if groups is not None:
            if self.n_groups == 1:
                raise InputError(
                    "All the examples are in one group, which gives no interval: give a column "
                    "that has several"
                )
            self._group_leads = distances.sums(self._pairs.residuals + self._pairs.leads, groups)
            self._pairs = self._pairs.in_groups(groups)
        for doubt in doubts:
            warn(doubt)

    def ranking(self, delta: float = 0.05) -> pd.DataFrame:
        """A row for each candidate, the choice first.

        The columns are its `mean`; how far it is `behind` the choice; an interval from `low` to
        `high` for its true distance from the true best; whether it is `tied`, and so may be the
        best; and, if it is, about how many `more_examples` would separate it from the choice, with
        80% power, were its gap the true one. With groups, those examples must come in new groups.

        The intervals are paired. With probability about 1 − δ they all hold, and the best is among
        the tied. They rest on the central limit theorem, but for 0–1 losses without groups
        `tied` is exact.

        >>> choice = select({"old": [1] * 9 + [0] * 11, "new": [0] * 20, "newer": [0] * 19 + [1]})
        >>> choice.ranking().tied.to_dict()
        {'new': True, 'newer': True, 'old': False}
        """
        found = self._pairs.distances(self.index, checks.fraction("delta", delta))
        means, is_rival = pd.Series(self.means), np.arange(self.n_candidates) != self.index
        more = np.ceil((found.examples - self.n_groups) * self.n_examples / self.n_groups)
        columns = {
            "mean": means,
            "behind": (means - means.iloc[self.index]).abs(),
            "low": 0.0 if self.doubts else found.low,
            "high": self._width if self.doubts else np.minimum(found.high, self._width),
            "tied": found.tied | bool(self.doubts),
            "more_examples": np.where(found.tied & is_rival, more, np.nan),
        }
        return pd.DataFrame(columns).sort_values("behind", kind="stable")

    def _most_telling(self, columns: Mapping[str, np.ndarray]) -> str | None:
        """Of some ways to group the examples, the one that the losses bear out most, if any."""
        return distances.most_telling(self._pairs.residuals, columns)

    def tied(self, delta: float = 0.05) -> list[Hashable]:
        """The candidates that may be the best, the choice first: see `ranking`."""
        ranking = self.ranking(delta)
        return ranking.index[ranking.tied].tolist()

    @property
    def paired_test(self) -> PairedTest | None:
        """McNemar's exact test, for two candidates with 0–1 losses, and otherwise None.

        It has the choice's `wins` and `losses` where the two differ, and the two-sided `p_value`.
        With groups, it counts the groups that the choice wins and loses, for any losses, and the
        p-value is that of a paired t-test.
        """
        if self.n_candidates == 2 and self.n_groups < self.n_examples:
            leads, p_value = (
                self._group_leads[:, 1 - self.index].round(9),
                self._pairs.t_test()[1 - self.index],
            )
            return PairedTest(int((leads > 0).sum()), int((leads < 0).sum()), float(p_value))
        if self.n_candidates != 2 or self._pairs.discordant is None:
            return None
        wins, losses, p_value = (
            each[1 - self.index] for each in (*self._pairs.discordant, self._pairs.p_values())
        )
        return PairedTest(int(wins), int(losses), float(p_value))

    def excess_bound(self, delta: float = 0.05) -> float:
        """With probability 1 − δ, the choice's true risk is within this of the best candidate's.

        It is 1 ∧ √(2 log((N − 1)/δ)/n) times the width of the range, whatever the losses were. The
        examples must be i.i.d., and unseen by the candidates. With groups, n counts those.
        """
        delta = checks.fraction("delta", delta)
        if self.n_candidates == 1:
            return 0.0
        bound = theory.holdout_slow_bound(self.n_groups, self.n_candidates, delta=delta)
        return self._width * (min(bound, 1.0) if self.has_excess_bounds else 1.0)

    def paired_excess_bound(self, delta: float = 0.05) -> float:
        """The same promise from the losses seen. It is smaller if rivals agree or are far behind.

        For losses in [0, 1], it is the largest √(2Vₖℓ/n) + 14ℓ/(3(n − 1)) − Dₖ over the rivals k,
        cut to [0, 1]. Dₖ and Vₖ are the mean and sample variance of k's loss minus the choice's,
        and ℓ is log(2(N − 1)/δ): Maurer and Pontil's empirical Bernstein bound. If it is 0, the
        choice is the best candidate, at that confidence. With `doubts`, it promises nothing.
        """
        delta = checks.fraction("delta", delta)
        if self.n_candidates == 1:
            return 0.0
        if self.n_groups == 1 or self.doubts or not self.has_excess_bounds:
            return self._width
        level = (math.log(2 * (self.n_candidates - 1)) - math.log(delta)) / (self.n_groups - 1)
        spreads = np.sqrt(2 * self._pairs.residuals.var(axis=0) * level)
        bounds = spreads + 14 * self._width * level / 3 - self._pairs.leads
        return float(np.delete(bounds, self.index).max().clip(0, self._width))

    def __repr__(self) -> str:
        return (
            f"Selection(best={self.best!r}, risk={self.risks.min():.4g}, "
            f"n_candidates={self.n_candidates}, n_examples={self.n_examples})"
        )


def select(
    losses: Matrix | PathLike,
    *,
    scores: bool = False,
    range: Sequence[float] | None = (0, 1),
    groups: Column | str | None = None,
) -> Selection:
    """Choose the candidate with the least mean loss on a validation set.

    `losses` has shape (examples, candidates). It is an array, or a data frame, a dict or the path
    of a table, whose columns name the candidates. With `scores`, higher is better. Each value must
    lie in `range`, whose ends may be infinite.

    If examples go together, as the questions about one document do, give each one's group in
    `groups`, shape (examples,), or the name of the column that has it. The intervals then rest on
    the groups being independent, and not the examples.

    >>> choice = select({"tree": [0, 1, 1, 0], "forest": [0, 0, 1, 0]})
    >>> choice.best, choice.risks.tolist(), choice.tied()
    ('forest', [0.5, 0.25], ['forest', 'tree'])
    """
    scale = Scale.checked(scores, range)
    if isinstance(losses, str | os.PathLike):
        column = groups if isinstance(groups, str) else None
        table = ModelTable.read(losses, (), group=column, has_said=groups is not None)
        return chosen_from(table, scale, table.groups if column else groups)
    losses, groups = distances.split_off(losses, groups)
    if isinstance(losses, Mapping):
        losses = as_frame("losses", losses)
    return _checked(losses, scale, groups)


def chosen_from(table: ModelTable, scale: Scale, groups: Column | None) -> Selection:
    return _checked(table.figures(scale), scale, groups, table.columns)


def _checked(
    losses: Matrix, scale: Scale, groups: Column | None, headings: Sequence[str] | None = None
) -> Selection:
    """A long table has one of its own for `headings`, which are otherwise the candidates' names."""
    values, candidates = loss_matrix(losses, scale)
    if headings is None:
        headings = [] if candidates.names is None else [*map(str, candidates.names)]
    doubts = [*of_names(headings, scale), *of_counters(values, candidates)]
    codes = distances.encoded(groups, losses)
    return Selection(values, candidates, scale=scale, doubts=doubts, groups=codes)


def validation_size(n_candidates: int, excess: float, delta: float = 0.05) -> int:
    """Examples that put the choice within `excess` of the best candidate, with probability 1 − δ.

    It is the least n whose `excess_bound` is at most ε: ⌈2 log((N − 1)/δ)/ε²⌉, for any losses.

    >>> validation_size(n_candidates=20, excess=0.02, delta=0.05)
    29701
    """
    rivals = checks.integer("n_candidates", n_candidates) - 1
    excess = checks.real("excess", checks.positive("excess", excess), 1e-100, 1)
    delta = checks.fraction("delta", delta)
    return math.ceil(2 * (math.log(rivals) - math.log(delta)) / excess**2) if rivals else 1
