"""Which columns hold measurements, and which cells only stand for a missing one."""

import re
import warnings

import numpy as np
import pandas as pd

from jaxbandit._checks import Floats
from jaxbandit.tables._table import SPREADSHEET_ERROR, Mask, Table

_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|index|key|uuid|serial|barcode)$|^unnamed: \d+$)|[a-z](I[Dd]|Key)$"
)
_TIME = re.compile(r"(?i:(^|[\W_])(timestamp|date|datetime|epoch)($|[\W_])|[a-z]_at$)")
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?")
_MOSTLY = 0.9
_TOO_LONG_FOR_CHANCE = 12  # rows in order
_UNIX_SECONDS = 1e9, 2.2e9  # the years 2001 to 2039

_NO_DATA = [sign * (10.0**n - 1) for n in range(2, 10) for sign in (1, -1)]
_NO_DATA += [sign * nines for nines in (99.9, 99.99, 999.9, 999.99, 9999.9) for sign in (1, -1)]
_FAR = 3  # times the range of the other values
_ABSURDLY_FAR = 20
_FEWEST_OTHERS = 5


def reason_in_name(name: str) -> str:
    """Why a column of this name is no measurement, or ""."""
    if not name:
        return "unnamed"
    return "an identifier" if _IDENTIFIER.search(name) else "a time" if _TIME.search(name) else ""


def numbers_unless_text(table: Table, name: str) -> Floats | None:
    """None for a column of text. A stray word among numbers is an error that names its line."""
    try:
        return table.numbers(name)
    except ValueError:
        codes, texts = table.labels(name)
        numeric = [bool(_NUMBER.fullmatch(t) or SPREADSHEET_ERROR.fullmatch(t)) for t in texts]
        written = np.array([text != "" for text in texts])
        if np.array(numeric)[codes].sum() >= _MOSTLY * written[codes].sum():
            raise
        return None


def is_counter(values: pd.Series) -> bool:
    """Whole numbers with no repeats, and few gaps."""
    dense = len(values) >= _MOSTLY * (values.max() - values.min() + 1)
    return bool(dense and values.is_unique and (values % 1 == 0).all())


def reason_in_order(values: pd.Series) -> str:
    """Why whole numbers that only rise, or only fall, down the table are no measurement, or ""."""
    in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
    if not (in_order and len(values) >= _TOO_LONG_FOR_CHANCE and (values % 1 == 0).all()):
        return ""
    if any((values / unit).between(*_UNIX_SECONDS).all() for unit in (1, 1000)):
        return "a time"
    return "a serial number" if values.is_unique else ""


def without_codes(table: Table, column: str, values: Floats, key: str | None) -> Floats:
    """NaN in place of a code such as −999, if it is far from the other values. Each is named."""
    codes = _codes(values)
    fate = "looks like a code for no data, and is taken as empty"
    _name_cells(table, column, key, values, codes, fate)
    return np.where(codes, np.nan, values)


def warn_of_codes(table: Table, column: str, rewards: Floats, key: str | None = None) -> None:
    """Rewards can have long tails, and prices end in nines: only negative codes are suspect."""
    if (rewards <= -99).any():
        fate = "looks like a code for no data. It is kept as a reward: if it is a code, empty it"
        _name_cells(table, column, key, rewards, _codes(rewards) & (rewards < 0), fate)


def _codes(values: Floats) -> Mask:
    nines = np.isin(values, _NO_DATA)
    others = values[~nines & ~np.isnan(values)]
    if len(others) < _FEWEST_OTHERS:
        return np.zeros(len(values), bool)
    return nines & (_beyond(values, others, _FAR) | ((values < 0) & (others.min() >= 0)))


def warn_of_stray_values(table: Table, column: str, values: Floats, key: str | None) -> None:
    """Of a largest or least value that is absurdly far from all the others, as a slip would be."""
    known = values[~np.isnan(values)]
    for extreme in {known.min(), known.max()} if len(known) else ():
        others, stray = known[known != extreme], values == extreme
        is_rare = stray.sum() <= max(1, len(known) // 100)
        if is_rare and len(np.unique(others)) >= _FEWEST_OTHERS:
            fate = "is far from every other value. It is kept: mend or empty it if it is a slip"
            stray &= _beyond(values, others, _ABSURDLY_FAR)
            _name_cells(table, column, key, values, stray, fate)


def _beyond(values: Floats, others: Floats, ranges: float) -> Mask:
    reach = ranges * np.ptp(others)
    return (values < others.min() - reach) | (values > others.max() + reach)


def _name_cells(
    table: Table, column: str, key: str | None, values: Floats, cells: Mask, fate: str
) -> None:
    if not cells.any():
        return
    first, whose = cells.argmax(), ""
    if key is not None:
        codes, names = table.labels(key)
        whose = f", for {key} {names[codes[first]]!r},"
    warnings.warn(
        f"{table.source}, {table.places(cells)}, column {column!r}: {values[first]:g}{whose} "
        f"{fate}.",
        stacklevel=3,
    )
