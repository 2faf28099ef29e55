"""Hold-out selection from a matrix of losses or scores."""

import math
import warnings
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbandit import _checks, theory
from jaxbandit._checks import Floats
from jaxbandit._files import PathLike
from jaxbandit.holdout import _doubts
from jaxbandit.holdout._distances import Pairs
from jaxbandit.holdout._files import ModelTable
from jaxbandit.holdout._losses import Candidates, Matrix, loss_matrix
from jaxbandit.holdout._scale import UNIT, Scale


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
            examples of equal weight. Otherwise each is the width of the range.
        n_examples, n_candidates: The shape of the losses.
    """

    def __init__(
        self,
        losses: Floats,
        candidates: Candidates,
        *,
        scale: Scale = UNIT,
        strata: np.ndarray | None = None,
        doubts: Sequence[str] = (),
    ) -> None:
        self.n_examples, self.n_candidates = losses.shape
        means, top = losses.mean(axis=0), scale.high if scale.high < math.inf else 0
        if strata is not None:
            means = pd.DataFrame(losses).groupby(strata).mean().to_numpy().mean(axis=0)
        self.index = int(means.argmax() if scale.scores else means.argmin())
        self.best = candidates.name(self.index)
        self.means = candidates.labelled(means, "mean")
        self.risks = candidates.labelled(top - means if scale.scores else means, "risk")
        self.has_excess_bounds = strata is None and scale.width < math.inf
        self.doubts = tuple(doubts)
        self._width = scale.width
        self._pairs = Pairs.of(-losses if scale.scores else losses, self.index, scale.width, strata)
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=4)

    def ranking(self, delta: float = 0.05) -> pd.DataFrame:
        """A row for each candidate, the choice first.

        The columns are its `mean`; how far it is `behind` the choice; an interval from `low` to
        `high` for its true distance from the true best; whether it is `tied`, and so may be the
        best; and, if it is, about how many `more_examples` would separate it from the choice, with
        80% power, were its gap the true one.

        The intervals are paired. With probability about 1 − δ they all hold, and the best is among
        the tied. They rest on the central limit theorem, but for 0–1 losses `tied` is exact.

        >>> choice = select({"old": [1] * 9 + [0] * 11, "new": [0] * 20, "newer": [0] * 19 + [1]})
        >>> choice.ranking().tied.to_dict()
        {'new': True, 'newer': True, 'old': False}
        """
        found = self._pairs.distances(self.index, _checks.fraction("delta", delta))
        means, is_rival = pd.Series(self.means), np.arange(self.n_candidates) != self.index
        columns = {
            "mean": means,
            "behind": (means - means.iloc[self.index]).abs(),
            "low": 0.0 if self.doubts else found.low,
            "high": self._width if self.doubts else np.minimum(found.high, self._width),
            "tied": found.tied | bool(self.doubts),
            "more_examples": np.where(
                found.tied & is_rival, found.examples - self.n_examples, np.nan
            ),
        }
        return pd.DataFrame(columns).sort_values("behind", kind="stable")

    def tied(self, delta: float = 0.05) -> list[Hashable]:
        """The candidates that may be the best, the choice first: see `ranking`."""
        ranking = self.ranking(delta)
        return ranking.index[ranking.tied].tolist()

    @property
    def paired_test(self) -> PairedTest | None:
        """McNemar's exact test, for two candidates with 0–1 losses, and otherwise None.

        It has the choice's `wins` and `losses` where the two differ, and the two-sided `p_value`.
        """
        if self.n_candidates != 2 or self._pairs.discordant is None:
            return None
        wins, losses, p_value = (
            each[1 - self.index] for each in (*self._pairs.discordant, self._pairs.p_values())
        )
        return PairedTest(int(wins), int(losses), float(p_value))

    def excess_bound(self, delta: float = 0.05) -> float:
        """With probability 1 − δ, the choice's true risk is within this of the best candidate's.

        It is 1 ∧ √(2 log((N − 1)/δ)/n) times the width of the range, whatever the losses were. The
        examples must be i.i.d., and unseen by the candidates.
        """
        delta = _checks.fraction("delta", delta)
        if self.n_candidates == 1:
            return 0.0
        bound = theory.holdout_slow_bound(self.n_examples, self.n_candidates, delta=delta)
        return self._width * (min(bound, 1.0) if self.has_excess_bounds else 1.0)

    def paired_excess_bound(self, delta: float = 0.05) -> float:
        """The same promise from the losses seen. It is smaller if rivals agree or are far behind.

        For losses in [0, 1], it is the largest √(2Vₖℓ/n) + 14ℓ/(3(n − 1)) − Dₖ over the rivals k,
        cut to [0, 1]. Dₖ and Vₖ are the mean and sample variance of k's loss minus the choice's,
        and ℓ is log(2(N − 1)/δ): Maurer and Pontil's empirical Bernstein bound. If it is 0, the
        choice is the best candidate, at that confidence. With `doubts`, it promises nothing.
        """
        delta = _checks.fraction("delta", delta)
        if self.n_candidates == 1:
            return 0.0
        if self.n_examples == 1 or self.doubts or not self.has_excess_bounds:
            return self._width
        level = (math.log(2 * (self.n_candidates - 1)) - math.log(delta)) / (self.n_examples - 1)
        spreads = np.sqrt(2 * self._pairs.residuals.var(axis=0) * level)
        bounds = spreads + 14 * self._width * level / 3 - self._pairs.leads
        return float(np.delete(bounds, self.index).max().clip(0, self._width))

    def __repr__(self) -> str:
        return (
            f"Selection(best={self.best!r}, risk={self.risks.min():.4g}, "
            f"n_candidates={self.n_candidates}, n_examples={self.n_examples})"
        )


def select(
    losses: Matrix | PathLike, *, scores: bool = False, range: Sequence[float] | None = (0, 1)
) -> Selection:
    """Choose the candidate with the least mean loss on a validation set.

    `losses` has shape (examples, candidates). It is an array, or a data frame, a dict or the path
    of a table, whose columns name the candidates. With `scores`, higher is better. Each value must
    lie in `range`, whose ends may be infinite.

    >>> choice = select({"tree": [0, 1, 1, 0], "forest": [0, 0, 1, 0]})
    >>> choice.best, choice.risks.tolist(), choice.tied()
    ('forest', [0.5, 0.25], ['forest', 'tree'])
    """
    scale = Scale.checked(scores, range)
    return _checked(*loss_matrix(losses, scale), scale)


def chosen_from(table: ModelTable, scale: Scale) -> Selection:
    return _checked(*loss_matrix(table.figures(scale), scale), scale, table.columns)


def _checked(
    values: Floats, candidates: Candidates, scale: Scale, headings: Sequence[str] | None = None
) -> Selection:
    """A long table has one of its own for `headings`, which are otherwise the candidates' names."""
    if headings is None:
        headings = [] if candidates.names is None else [*map(str, candidates.names)]
    doubts = [*_doubts.of_names(headings, scale), *_doubts.of_counters(values, candidates)]
    return Selection(values, candidates, scale=scale, doubts=doubts)


def validation_size(n_candidates: int, excess: float, delta: float = 0.05) -> int:
    """Examples that put the choice within `excess` of the best candidate, with probability 1 − δ.

    It is the least n whose `excess_bound` is at most ε: ⌈2 log((N − 1)/δ)/ε²⌉, for any losses.

    >>> validation_size(n_candidates=20, excess=0.02, delta=0.05)
    29701
    """
    rivals = _checks.integer("n_candidates", n_candidates) - 1
    excess = _checks.real("excess", _checks.positive("excess", excess), 1e-100, 1)
    delta = _checks.fraction("delta", delta)
    return math.ceil(2 * (math.log(rivals) - math.log(delta)) / excess**2) if rivals else 1
