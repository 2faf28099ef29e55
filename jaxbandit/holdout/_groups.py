"""Examples that come in groups, such as the questions about one document."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from scipy import special

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit.holdout._losses import Column, Matrix
from jaxbandit.tables import Codes, names_a_group

_FEWEST = 10  # fewer are kinds of example that a set is made to cover, and no sample of groups
_TELLING = 0.01  # the p-value below which a column is taken to group the examples


def split_off(matrix: Matrix, groups: Column | Hashable | None) -> tuple[Matrix, Column | None]:
    """`groups` may name one of the columns of a data frame or a dict."""
    if groups is None and isinstance(matrix, pd.DataFrame):
        _refuse_grouped_index(matrix.index)
    if not isinstance(groups, str):
        return matrix, groups
    if not isinstance(matrix, pd.DataFrame | Mapping):
        raise InputError(f"groups is {groups!r}, but an array has no names: give each row's group")
    _checks.choice("groups", groups, list(matrix))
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
    _checks.same_order(groups=groups, examples=examples)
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
