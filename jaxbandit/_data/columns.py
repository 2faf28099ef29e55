"""The one judge of columns: which hold data, which name groups of rows, and what the others are."""

import enum
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._data.header import find_column, words_of
from jaxbandit._data.numbers import MISSING, Spellings
from jaxbandit._data.table import SPREADSHEET_ERROR, Codes, Table, is_blank
from jaxbandit._data.time import are_dates, are_unix_times

_IDENTIFIER = re.compile(r"(^| )(id|index|key|uuid|serial|barcode)$|^unnamed \d+$")
_TIME = re.compile(r"\b(timestamp|date|datetime)\b|\bepoch( [a-z]+)?$| at$")
_MOSTLY = 0.9
_TOO_LONG_FOR_CHANCE = 12  # rows in order, or without a gap
_FEWEST_AMOUNTS, _MOST_MARKS = 5, 3  # distinct numbers, and distinct words such as "n.d."
_ROW_NUMBER = re.compile(
    r"(row |record |line )?(id|index|idx|key|uuid|pk|no|number)|unnamed( \d+)?|"
)
_GROUP = re.compile(
    r"(user|visitor|customer|client|account|session|subject|participant|patient|store|shop|site"
    r"|school|cluster|source|document|doc|question|prompt|person|member|player|student|employee"
    r"|email|household|family|company|team|seller|merchant|branch|clinic|hospital|classroom|city"
    r"|town|village|region|market)( ?(id|name|no|number))?|uid"
)


class Kind(enum.StrEnum):
    """What a column holds. Each value can follow the word "is" in a message."""

    DATA = "data"
    UNNAMED = "unnamed"
    EMPTY = "empty"
    TEXT = "text"
    MIXED = "numbers and words"
    IDENTIFIER = "an identifier"
    TIME = "a time"
    COUNTER = "a counter"
    SERIAL = "a serial number"
    CONSTANT = "constant"


class Column(NamedTuple):
    """`values` is None unless every cell is a number, or empty."""

    kind: Kind
    values: Floats | None = None


def judged(table: Table, name: str, items: Codes | None = None) -> Column:
    """If the rows are repeated measurements, `items` says which item each row is of."""
    by_name = kind_by_name(name)
    try:
        values = table.numbers(name)
    except InputError:
        if by_name:
            return Column(by_name)
        kind = _kind_of_text(*table.labels(name))
        if kind is Kind.DATA:  # with a slip or two, which the error names
            raise
        return Column(kind)
    known = pd.Series(values).dropna()
    if known.empty:
        return Column(Kind.EMPTY, values)
    is_whole = bool((known % 1 == 0).all())
    # A glycemic_index has fractions, and a model called bm25_index is right or wrong.
    is_measured = not is_whole or (known.isin((0, 1)).all() and len(known) > 2 and items is None)
    if by_name is Kind.TIME or (by_name and not is_measured):
        return Column(by_name, values)
    if items is not None and known.nunique() == 1:
        return Column(Kind.CONSTANT, values)
    return Column(_kind_of_whole_numbers(known, items) if is_whole else Kind.DATA, values)


def data_columns(
    table: Table, named: Sequence[str], items: Codes | None = None, also: Collection[Kind] = ()
) -> tuple[dict[str, Floats], dict[str, Kind]]:
    """Of all the columns that are not `named`: those that hold data, and the kinds of the rest.

    Columns of the kinds in `also` count as data. Words among amounts are refused, by their cell.
    """
    taken = {find_column(table.columns, name, table.source) for name in named}
    found: dict[str, Column] = {}
    for place, name in enumerate(table.columns):
        if name and place not in taken:
            found[name] = judged(table, name, items)
            if found[name].kind is Kind.MIXED:
                table.numbers(name)
        elif not name and not is_blank(table.cells[place]).all():
            found[f"column {place + 1}"] = Column(Kind.UNNAMED)
    kept = {Kind.DATA, *also}
    if not any(kind in kept for kind, _ in found.values()):
        kept.add(Kind.SERIAL)  # a table may be sorted by its only measurement
    data = {name: x for name, (kind, x) in found.items() if kind in kept and x is not None}
    return data, {name: kind for name, (kind, _) in found.items() if name not in data}


def kind_by_name(name: str) -> Kind | None:
    if _IDENTIFIER.search(words_of(name)):
        return Kind.IDENTIFIER
    return Kind.TIME if _TIME.search(words_of(name)) else None


def is_counter(values: pd.Series) -> bool:
    """Whole numbers that count the rows from 0 or 1, or are many, with no repeat and few gaps."""
    if len(values) > 2 and values.iloc[0] in (0, 1) and (np.diff(values) == 1).all():
        return True
    is_dense = len(values) >= max(_MOSTLY * (values.max() - values.min() + 1), _TOO_LONG_FOR_CHANCE)
    return bool(is_dense and values.is_unique and (values % 1 == 0).all())


def _kind_of_text(codes: Codes, texts: list[str]) -> Kind:
    """For a column with some cell that is no number."""
    spellings, cells = Spellings(texts), np.bincount(codes, minlength=len(texts))
    cells[np.isin(texts, MISSING)] = 0
    failed = np.array([bool(SPREADSHEET_ERROR.fullmatch(text)) for text in texts])
    numbers = spellings.are_numbers & (cells > 0)
    if cells[numbers | failed].sum() >= _MOSTLY * cells.sum():
        return Kind.DATA
    words = (cells > 0) & ~(numbers | failed | spellings.are_bounds)
    is_bounded = numbers.any() and not words.any()
    if is_bounded or (numbers.sum() >= _FEWEST_AMOUNTS and words.sum() <= _MOST_MARKS):
        return Kind.MIXED
    return Kind.TIME if are_dates([texts[code] for code in np.flatnonzero(cells)]) else Kind.TEXT


def _kind_of_whole_numbers(values: pd.Series, items: Codes | None) -> Kind:
    if items is not None:
        by_item = values.groupby(items[values.index])
        sizes, distinct, span = by_item.size(), by_item.nunique(), by_item.max() - by_item.min() + 1
        if (sizes > 1).any() and (distinct == 1).all():
            return Kind.IDENTIFIER
        if (sizes > 1).any() and (distinct == sizes).all() and sizes.sum() >= 0.75 * span.sum():
            return Kind.COUNTER
    if is_counter(values):
        return Kind.COUNTER
    in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
    if not (in_order and len(values) >= _TOO_LONG_FOR_CHANCE):
        return Kind.DATA
    if are_unix_times(values.to_numpy()):
        return Kind.TIME
    return Kind.SERIAL if values.is_unique else Kind.DATA


def names_a_group(name: str) -> bool:
    """Whether a column of this name would say who or what a row is about."""
    return kind_by_name(name) is Kind.IDENTIFIER or bool(_GROUP.fullmatch(words_of(name)))


def is_row_number(table: Table, column: str) -> bool:
    """Whether it only tells the rows apart, as `id` may. A `store_id` says what each row is."""
    codes = table.labels(column)[0]
    return bool(_ROW_NUMBER.fullmatch(words_of(column))) and len(np.unique(codes)) == len(codes)


def group_codes(table: Table, column: str) -> Codes:
    """Each row's group, counted from 0. A row that names none is a group of its own."""
    codes, names = table.labels(column)
    alone = len(names) + np.arange(len(codes))
    return pd.factorize(np.where(np.isin(names, MISSING)[codes], alone, codes))[0]
