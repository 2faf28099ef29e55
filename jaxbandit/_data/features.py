"""A table's columns as features that suit a linear model."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, warn
from jaxbandit._data.cells import Name, sorted_labels, warn_of_stray_values, without_codes
from jaxbandit._data.columns import Kind, judged
from jaxbandit._data.header import find_column
from jaxbandit._data.numbers import Spellings
from jaxbandit._data.table import Table, warn_of_twins
from jaxbandit._engine.machine import require_memory

MOST_FEATURES = 2000
_FEWEST_TO_JUDGE = 20  # rows, or distinct values
_FEWEST_COUNTED = 12  # rows: fewer may rise by one each by chance
_MOSTLY = 0.8
_TENTHS = np.linspace(0, 0.9, 10)
_NARROWEST = 0.01  # a range of which a ridge of 1 would hide the effect for 10⁴ rounds


class _Column(NamedTuple):
    """Numbers, or the places of its cells among its `levels`."""

    name: str
    values: np.ndarray
    levels: list[Name] | None = None

    @property
    def names(self) -> list[str]:
        return [self.name] if self.levels is None else [f"{self.name}={x}" for x in self.levels]

    @property
    def spans_a_constant(self) -> bool:
        return self.levels is not None or self.values.min() == self.values.max() != 0


class Features(NamedTuple):
    """`matrix` is (rows, d), with a name for each feature. Many levels leave it mostly zeros."""

    matrix: sparse.csr_array
    names: list[str]
    columns: list[_Column]

    @property
    def values(self) -> Floats:
        rows, dim = self.matrix.shape
        require_memory(16 * rows * dim, f"{rows:,} rows of {dim:,} features", "use fewer of either")
        return self.matrix.toarray()

    @property
    def segments(self) -> list[np.ndarray]:
        """For each column, each row's level, or else its tenth of the numbers."""
        return [
            values if levels else np.searchsorted(np.quantile(values, _TENTHS), values)
            for _, values, levels in self.columns
        ]

    def check_for_copies(self, outcome: np.ndarray, name: str, are_named: bool) -> None:
        """A column that is the outcome under other names is used only if the user named it."""
        codes, distinct = pd.factorize(outcome)
        if len(codes) < _FEWEST_TO_JUDGE or not 1 < len(distinct) < len(codes) / 2:
            return
        first = np.unique(codes, return_index=True)[1]
        for column in self.columns:
            mapped = column.values[first]
            if len(set(mapped)) == len(mapped) and (mapped[codes] == column.values).all():
                complaint = (
                    f"Column {column.name!r} gives {name} away in every row. Name the columns that "
                    "are known before the choice, with features= or context=."
                )
                if not are_named:
                    raise InputError(complaint)
                warn(complaint)


def read_features(
    table: Table,
    names: Sequence[str],
    categories: Sequence[str] = (),
    scale: float | None = None,
    *,
    are_named: bool,
) -> Features:
    """Unless the user has `named` the columns, those that cannot be features are left out."""
    scale = None if scale is None else checks.positive("scale", scale)
    coded = {find_column(table.columns, name, table.source) for name in categories}
    columns, skipped = [], []
    if not are_named:
        counts = collections.Counter(filter(None, table.columns))
        skipped = [f"{name!r} (the name of {n} columns)" for name, n in counts.items() if n > 1]
    for name in names:
        is_code = find_column(table.columns, name, table.source) in coded
        kind, numbers = (Kind.TEXT, None) if is_code else judged(table, name)
        if numbers is None:
            column = _Column(name, *sorted_labels(*table.checked_labels(name)))
        else:
            column = _Column(name, numbers)
        if reason := _reason_to_skip(column, kind, are_named or is_code):
            skipped.append(f"{name!r} ({reason})")
        elif numbers is not None:
            columns.append(_scaled(table, column, scale))
        else:
            columns.append(column)
            warn_of_twins(name, [str(level) for level in column.levels or () if level != ""])
            if not is_code and kind in (Kind.TEXT, Kind.MIXED):
                _warn_of_amounts(table, column)
    if skipped:
        warn(
            f"Left out of the features of {table.source}: {', '.join(skipped)}. To choose the "
            "columns yourself, name them."
        )
    if not columns:
        raise InputError(f"{table.source} has no column of features: add some, or name them")
    lacks_constant = not any(column.spans_a_constant for column in columns)
    every = [_Column("constant", np.ones(len(table.cells)))] * lacks_constant + columns
    return Features(_matrix(every), [name for each in every for name in each.names], columns)


def _reason_to_skip(column: _Column, kind: Kind, is_named: bool) -> str:
    if kind is Kind.EMPTY and column.levels is None:
        return kind
    if is_named:
        return ""
    if column.levels is None:
        is_chance = kind is Kind.COUNTER and len(column.values) < _FEWEST_COUNTED
        return "" if kind is Kind.DATA or is_chance else kind
    if len(column.levels) < _FEWEST_TO_JUDGE:  # a few shops or days can have a feature each
        return ""
    if kind in (Kind.IDENTIFIER, Kind.TIME):
        return kind
    is_unique = len(column.levels) >= _MOSTLY * len(column.values)
    return "a different text in nearly every row" * is_unique


def _warn_of_amounts(table: Table, column: _Column) -> None:
    levels = [str(level) for level in column.levels or () if level != ""]
    spellings = Spellings(levels)
    if len(levels) >= _FEWEST_TO_JUDGE and spellings.begin_as_numbers.mean() >= _MOSTLY:
        warn(
            f"Column {column.name!r} of {table.source} has text such as "
            f"{levels[spellings.are_numbers.argmin()]!r}, so each of its {len(levels):,} values is "
            "a feature. If it holds amounts, leave only numbers and empty cells in it."
        )


def _scaled(table: Table, column: _Column, scale: float | None) -> _Column:
    values = without_codes(table, column.name, column.values)
    warn_of_stray_values(table, column.name, values)
    if (empty := np.isnan(values)).any():
        warn(
            f"{table.source}, {table.places(empty)}, column {column.name!r}: an empty cell gets "
            "the column's mean."
        )
        values = np.where(empty, values[~empty].mean(), values)
    if scale is not None:
        values = values / scale
    elif np.abs(values).max() > 1 or 0 < np.ptp(values) < _NARROWEST:
        values = (values - values.min()) / (np.ptp(values) or 1)
    return column._replace(values=values)


def _matrix(columns: Sequence[_Column]) -> sparse.csr_array:
    sizes = [1 if column.levels is None else len(column.levels) for column in columns]
    rows, dim = len(columns[0].values), sum(sizes)
    if dim > MOST_FEATURES:
        widest = columns[int(np.argmax(sizes))].name
        raise InputError(
            f"The columns make {dim:,} features, over the limit of {MOST_FEATURES:,}, and "
            f"{widest!r} alone makes {max(sizes):,}: leave some out, or merge their rare values"
        )
    entries, places = np.ones((rows, len(columns))), np.tile(np.cumsum([0, *sizes[:-1]]), (rows, 1))
    for number, column in enumerate(columns):
        if column.levels is None:
            entries[:, number] = column.values
        else:
            places[:, number] += column.values
    starts = len(columns) * np.arange(rows + 1)
    return sparse.csr_array((entries.ravel(), places.ravel(), starts), (rows, dim))
