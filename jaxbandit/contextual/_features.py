"""A table's columns as features that suit a linear model."""

import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit.montecarlo import require_memory
from jaxbandit.tables import (
    Table,
    find_column,
    numbers_unless_text,
    reason_in_name,
    reason_in_order,
    warn_of_stray_values,
    without_codes,
)

MOST_FEATURES = 2000
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")
_FEWEST_TO_JUDGE = 20  # rows

Codes = NDArray[np.intp]


class _Column(NamedTuple):
    """Numbers, or the places of its cells among its `levels`."""

    name: str
    values: Any
    levels: list[Any] | None = None

    @property
    def names(self) -> list[str]:
        return [self.name] if self.levels is None else [f"{self.name}={x}" for x in self.levels]

    @property
    def spans_a_constant(self) -> bool:
        return self.levels is not None or self.values.min() == self.values.max() != 0


class Features(NamedTuple):
    """`values` is (rows, d), with a name for each feature."""

    values: Floats
    names: list[str]
    columns: list[_Column]

    def warn_of_copies(self, outcome: Any, name: str) -> None:
        """Of a column that is the outcome under other names, and so gives the answer away."""
        codes, distinct = pd.factorize(outcome)
        if len(codes) < _FEWEST_TO_JUDGE or not 1 < len(distinct) < len(codes) / 2:
            return
        first = np.unique(codes, return_index=True)[1]
        for column in self.columns:
            mapped = column.values[first]
            if len(set(mapped)) == len(mapped) and (mapped[codes] == column.values).all():
                warnings.warn(
                    f"Column {column.name!r} gives {name} away in every row. If it is not known "
                    "before the choice, leave it out of the features.",
                    stacklevel=3,
                )


def sorted_labels(codes: Codes, names: Sequence[str]) -> tuple[Codes, list[Any]]:
    """The labels in use, in order, and each row's place among them. Whole numbers become ints."""
    used = np.flatnonzero(np.bincount(codes)).tolist()
    are_whole = all(_WHOLE.fullmatch(names[code]) for code in used)
    labels: list[Any] = [int(names[code]) if are_whole else names[code] for code in used]
    order = sorted(range(len(labels)), key=labels.__getitem__)
    places = np.zeros(len(names), np.intp)
    places[np.take(used, order)] = np.arange(len(order))
    return places[codes], [labels[place] for place in order]


def read_features(
    table: Table,
    names: Sequence[str],
    categories: Sequence[str] = (),
    scale: float | None = None,
    *,
    are_named: bool,
) -> Features:
    """Unless the user has `named` the columns, those that cannot be features are left out."""
    scale = None if scale is None else _checks.positive("scale", scale)
    coded = {find_column(table.columns, name, table.source) for name in categories}
    columns, skipped = [], []
    for name in names:
        is_code = find_column(table.columns, name, table.source) in coded
        numbers = None if is_code else numbers_unless_text(table, name)
        if numbers is None:
            column = _Column(name, *sorted_labels(*table.checked_labels(name)))
        else:
            column = _Column(name, numbers)
        if reason := _reason_to_skip(column, are_named or is_code):
            skipped.append(f"{name!r} ({reason})")
        else:
            columns.append(column if numbers is None else _scaled(table, column, scale))
    if skipped:
        warnings.warn(
            f"Left out of the features of {table.source}: {', '.join(skipped)}. To choose the "
            "columns yourself, name them.",
            stacklevel=3,
        )
    if not columns:
        raise ValueError(f"{table.source} has no column of features: add some, or name them")
    lacks_constant = not any(column.spans_a_constant for column in columns)
    every = [_Column("constant", np.ones(len(table.cells)))] * lacks_constant + columns
    return Features(_matrix(every), [name for each in every for name in each.names], columns)


def _reason_to_skip(column: _Column, is_named: bool) -> str:
    rows = len(column.values)
    if column.levels is None and np.isnan(column.values).all():
        return "empty"
    if is_named:
        return ""
    if column.levels is None:
        return reason_in_name(column.name) or reason_in_order(pd.Series(column.values))
    return "a different text in each row" * (len(column.levels) == rows >= _FEWEST_TO_JUDGE)


def _scaled(table: Table, column: _Column, scale: float | None) -> _Column:
    values = without_codes(table, column.name, column.values, None)
    warn_of_stray_values(table, column.name, values, None)
    if (empty := np.isnan(values)).any():
        warnings.warn(
            f"{table.source}, {table.places(empty)}, column {column.name!r}: an empty cell gets "
            "the column's mean.",
            stacklevel=4,
        )
        values = np.where(empty, values[~empty].mean(), values)
    if scale is not None:
        values = values / scale
    elif np.abs(values).max() > 1:
        values = (values - values.min()) / (np.ptp(values) or 1)
    return column._replace(values=values)


def _matrix(columns: Sequence[_Column]) -> Floats:
    sizes = [1 if column.levels is None else len(column.levels) for column in columns]
    rows, dim = len(columns[0].values), sum(sizes)
    if dim > MOST_FEATURES:
        widest = columns[int(np.argmax(sizes))].name
        raise ValueError(
            f"The columns make {dim:,} features, over the limit of {MOST_FEATURES:,}, and "
            f"{widest!r} alone makes {max(sizes):,}: leave some out, or merge their rare values"
        )
    require_memory(16 * rows * dim, f"{rows:,} rows of {dim:,} features", "use fewer of either")
    matrix = np.zeros((rows, dim))
    for column, first in zip(columns, np.cumsum([0, *sizes]), strict=False):
        if column.levels is None:
            matrix[:, first] = column.values
        else:
            matrix[np.arange(rows), first + column.values] = 1
    return matrix
