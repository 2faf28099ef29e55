"""Simultaneous paired intervals for each candidate's distance from the best."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._data import Codes, names_a_group
from jaxbandit._studies.selection.losses import Column, Matrix

_FEWEST = 10  # fewer are kinds of example that a set is made to cover, and no sample of groups
_TELLING = 0.01  # the p-value below which a column is taken to group the examples
_PAIRS_AT_ONCE = 2**20
_POWER = 0.8


def split_off(matrix: Matrix, groups: Column | Hashable | None) -> tuple[Matrix, Column | None]:
    """`groups` may name one of the columns of a data frame or a dict."""
    if groups is None and isinstance(matrix, pd.DataFrame):
        _refuse_grouped_index(matrix.index)
    if not isinstance(groups, str):
        return matrix, groups
    if not isinstance(matrix, pd.DataFrame | Mapping):
        raise InputError(f"groups is {groups!r}, but an array has no names: give each row's group")
    checks.choice("groups", groups, list(matrix))
    if isinstance(matrix, pd.DataFrame):
        return matrix.drop(columns=groups), matrix[groups]
    return {name: column for name, column in matrix.items() if name != groups}, matrix[groups]


def _refuse_grouped_index(index: pd.Index) -> None:
    for name in (name for name in index.names if names_a_group(str(name))):
        if 1 < (count := index.get_level_values(name).nunique()) < len(index):
            raise InputError(
                f"The index {name!r} has {count:,} values for {len(index):,} examples, so they "
                f"seem to come in groups. Give groups=frame.index.get_level_values({name!r}). If "
                "it has no bearing on them, drop it with reset_index(drop=True)."
            )


def encoded(groups: Column | None, examples: Matrix) -> Codes | None:
    """Each example's group, counted from 0, or None if no two share one."""
    if groups is None:
        return None
    values = np.asarray(groups, object if isinstance(groups, list | tuple) else None)
    if values.shape != (len(examples),):
        raise InputError(
            f"groups has shape {values.shape}, and there are {len(examples):,} examples: give one "
            "group for each"
        )
    checks.same_order(groups=groups, examples=examples)
    codes, distinct = pd.factorize(values)
    if codes.min() < 0:
        raise InputError(f"groups has no value for example {codes.argmin()}: fill it in")
    return codes if len(distinct) < len(codes) else None


def sums(values: Floats, groups: Codes) -> Floats:
    """From shape (examples, N) to (groups, N)."""
    return np.stack([np.bincount(groups, column) for column in values.T], axis=1)


def most_telling(differences: Floats, candidates: Mapping[str, Codes]) -> str | None:
    """The column whose groups most inflate the variance of the models' `differences`, if one does.

    Each model's differences get a one-way analysis of variance.
    """
    residuals, found = differences - differences.mean(axis=0), {}
    residuals = residuals[:, residuals.any(axis=0)]
    for name, groups in candidates.items() if residuals.size else ():
        sizes, total = np.bincount(groups), (residuals**2).sum(axis=0)
        if not _FEWEST <= len(sizes) < len(groups):
            continue
        squares = sums(residuals, groups) ** 2
        within = 1 - (squares / sizes[:, None]).sum(axis=0) / total
        chances = special.betainc(
            (len(groups) - len(sizes)) / 2, (len(sizes) - 1) / 2, within.clip(0, 1)
        )
        if chances.min() < _TELLING / len(chances):
            found[name] = (squares.sum(axis=0) / total).max()
    return max(found, key=found.__getitem__, default=None)


# Simultaneous paired intervals for each candidate's distance from the best (Edwards and Hsu).
#
# With probability 1 − δ, the N − 1 differences from the truly best candidate are all within their
# intervals, each of level δ/(N − 1). The best is then among those that the choice does not clearly
# beat, and so a distance lies between the extremes of its intervals against those.


class Distances(NamedTuple):
    """`examples` is about how many rows in all would separate a candidate from the choice."""

    low: Floats
    high: Floats
    tied: NDArray[np.bool_]
    examples: Floats


class Pairs(NamedTuple):
    """Each candidate's losses less the choice's, as their means `leads` and `residuals` (n, N).

    Each interval counts two imagined examples, on which a pair differs by its `reach` in either
    direction. For 0–1 losses that is Bonett and Price's interval. It stays honest when the
    examples seen all agree, and when a few large losses carry a mean. If the examples come in
    groups, each of the n rows stands for a group.
    """

    leads: Floats
    residuals: Floats
    reach: Floats
    effective: float  # examples, if they have weights
    discordant: tuple[Floats, Floats] | None  # for 0–1 losses: the choice's wins, and its losses

    @classmethod
    def of(cls, losses: Floats, choice: int, width: float, strata: np.ndarray | None) -> "Pairs":
        """With `strata`, a risk is the mean of the means within each."""
        differences, n = losses - losses[:, [choice]], len(losses)
        least, most = losses.min(), losses.max()
        is_binary = ((losses == least) | (losses == most)).all()
        reach = np.maximum(differences.max(axis=0), -differences.min(axis=0))
        # A candidate that has never differed from the choice may yet differ by anything.
        reach[reach == 0] = width if width < np.inf else most - least or np.inf
        reach[choice] = 0
        if strata is None:
            leads = differences.mean(axis=0)
            counts = (differences > 0).sum(axis=0), (differences < 0).sum(axis=0)
            return cls(leads, differences - leads, reach, n, counts if is_binary else None)
        sizes = np.bincount(strata)
        means = sums(differences, strata) / sizes[:, None]
        weights = n / (len(sizes) * sizes)
        residuals = (differences - means[strata]) * weights[strata, None]
        effective = float(n**2 / (sizes @ weights**2))
        return cls(means.mean(axis=0), residuals, reach * weights.max(), effective, None)

    def in_groups(self, groups: np.ndarray) -> "Pairs":
        """A group's row is its part in the error of the mean, as in Bell and McCaffrey's CR2."""
        shares = np.bincount(groups) / len(groups)
        totals = sums(self.residuals, groups) * len(shares) / len(groups)
        reach = np.abs(totals + self.leads).max(axis=0)
        reach = np.where(self.residuals.any(axis=0) | (self.leads != 0), reach, self.reach)
        residuals = totals / np.sqrt(np.maximum(1 - shares, 1e-12))[:, None]
        effective = min(1 / float(shares @ shares), self.effective)
        return Pairs(self.leads, residuals, reach, effective, None)

    def t_test(self) -> Floats:
        """The two-sided p-values of the leads."""
        errors = np.linalg.norm(self.residuals, axis=0) / len(self.residuals)
        ratios = np.abs(self.leads) / np.maximum(errors, 1e-300)
        # No test of n pairs can be surer than the sign test is when they all agree.
        return np.maximum(
            2 * special.stdtr(max(self.effective - 1, 1), -ratios), 2.0 ** (1 - len(self.residuals))
        )

    def p_values(self) -> Floats:
        """Of McNemar's exact two-sided test against the choice."""
        assert self.discordant is not None
        wins, losses = self.discordant
        return np.minimum(2 * special.bdtr(np.minimum(wins, losses), wins + losses, 0.5), 1)

    def distances(self, choice: int, delta: float) -> Distances:
        n, size = self.residuals.shape
        level = delta / max(size - 1, 1)
        quantile = -special.stdtrit(max(self.effective - 1, 1), level / 2)
        squares = np.einsum("ij,ij->j", self.residuals, self.residuals)

        def ends(others: np.ndarray) -> tuple[Floats, Floats]:
            """Of every candidate's risk less each of theirs, shape (others, N)."""
            gaps = self.leads - self.leads[others, None]
            products = self.residuals[:, others].T @ self.residuals
            scatter = np.maximum(squares + squares[others, None] - 2 * products, 0)
            imagined = np.maximum(self.reach, self.reach[others, None]) ** 2 + gaps**2 * n / (n + 2)
            margins = quantile * np.sqrt(scatter + 2 * imagined) / (n + 2)
            margins[np.arange(len(others)), others] = 0
            centres = gaps * n / (n + 2)
            return np.minimum(centres - margins, gaps), np.maximum(centres + margins, gaps)

        tied = self.p_values() > level if self.discordant else ends(np.array([choice]))[0][0] <= 0
        low, high, rivals = np.full(size, np.inf), np.zeros(size), np.flatnonzero(tied)
        at_once = max(min(_PAIRS_AT_ONCE // size, 256), 1)
        for first in range(0, len(rivals), at_once):
            lows, highs = ends(rivals[first : first + at_once])
            low, high = np.minimum(low, lows.min(axis=0)), np.maximum(high, highs.max(axis=0))
        return Distances(np.maximum(low, 0), high, tied, self._examples_needed(squares, level))

    def _examples_needed(self, squares: Floats, level: float) -> Floats:
        """For the test of each pair to have 80% power, if the leads seen are the true ones."""
        z, n = special.ndtri(_POWER) - special.ndtri(level / 2), len(self.residuals)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            # The root of m²D² = z²(mV + 2 reach²).
            half = z**2 * squares / n / self.leads**2 / 2
            needed = half + np.sqrt(half**2 + 2 * (z * self.reach / self.leads) ** 2)
        return np.where(self.leads > 0, np.maximum(np.ceil(needed), n + 1), np.inf)
