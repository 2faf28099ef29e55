"""What cells mean: the names of arms and classes, codes for no data such as −999, and slips."""

import re
from collections.abc import Sequence

import numpy as np

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import warn
from jaxbandit._data.header import words_of
from jaxbandit._data.numbers import MISSING, Mask, Spellings, as_whole
from jaxbandit._data.table import Codes, Table

Name = int | str
_NO_DATA = [sign * (10.0**n - 1) for n in range(2, 10) for sign in (1, -1)]


def plain(text: str) -> str:
    """With 1 in place of 1.0."""
    whole = as_whole(text)
    return text if whole is None else str(whole)


def sorted_labels(codes: Codes, names: Sequence[str]) -> tuple[Codes, list[Name]]:
    """The labels in use, and each row's place among them.

    If all are numbers, they are in the order of their values, and if all are whole, they are ints.
    """
    used = np.flatnonzero(np.bincount(codes)).tolist()
    texts = [names[code] for code in used]
    wholes = [whole for text in texts if (whole := as_whole(text)) is not None]
    labels: Sequence[Name]
    ordered: list[Name]
    if len(wholes) == len(texts):
        labels, ordered = wholes, sorted(set(wholes))
    elif (spellings := Spellings(texts)).are_numbers.all():
        labels = [plain(text) for text in texts]
        values = spellings.read(spellings.evident_mark() or ".")
        ordered = [label for _, label in sorted(set(zip(values, labels, strict=True)))]
    else:
        labels, ordered = texts, sorted(set(texts))
    place_of = {label: place for place, label in enumerate(ordered)}
    places = np.zeros(len(names), np.intp)
    places[used] = [place_of[label] for label in labels]
    return places[codes], ordered


def unnamed_rows(table: Table, column: str) -> Mask:
    """Among numbers, a word such as NA is an empty cell. Among words, it could be North America."""
    codes, names = table.checked_labels(column)
    is_missing = np.isin(names, MISSING)
    if (is_missing | Spellings(names).are_numbers)[codes].all():
        return is_missing[codes]
    is_empty = (np.array(names) == "")[codes]
    if (is_doubtful := is_missing[codes] & ~is_empty).any():
        warn(
            f"{table.source}, {table.places(is_doubtful)}, column {column!r}: "
            f"{names[codes[is_doubtful.argmax()]]!r} is taken as a name. If it marks a missing "
            "one, fill it in or delete the row."
        )
    return is_empty


_NO_DATA += [sign * nines for nines in (99.9, 99.99, 999.9, 999.99, 9999.9) for sign in (1, -1)]
_NO_DATA += [-777, -888, -7777, -8888, -32768]
_MONEY = re.compile(r"\b(rev|revenue|price|amount|sales|spend|paid|profit|order value|usd|eur)\b")
_FAR, _BELOW = 3, 0.5  # times the range of the other values
_ABSURDLY_FAR = 20
_FEWEST_OTHERS = 5


def without_codes(
    table: Table,
    column: str,
    values: Floats,
    key: str | None = None,
    *,
    are_counts: bool = False,
    are_rewards: bool = False,
) -> Floats:
    """NaN in place of a code such as −999, if it is far from the other values. Each is named."""
    codes = np.isin(values, _NO_DATA)
    if not codes.any():
        return values
    if are_counts:
        codes &= values < 0
    else:
        others = values[~codes & ~np.isnan(values)]
        codes &= _stand_apart(values, others, column)
        table.refuse(
            are_rewards & codes & _could_be_amounts(values, others),
            column,
            "may be a code for no data, or a large reward. If it is a code, delete its rows. If it "
            "is real, add the word 'amount' to the column's name.",
        )
    fate = "looks like a code for no data, and is taken as empty"
    _name_cells(table, column, key, values, codes, fate)
    return np.where(codes, np.nan, values)


def _stand_apart(values: Floats, others: Floats, column: str) -> Mask:
    """Few things measure exactly −999. Many cost 99, and so that takes more to be a code."""
    if len(others) < _FEWEST_OTHERS:
        return np.zeros(len(values), bool)
    below = (values < 0) & (_beyond(values, others, _BELOW) | (others.min() >= 0))
    amounts = others[others != 0]
    above = (values > 0) & _beyond(values, others, _FAR)
    if not np.array_equal(np.unique(others), [0, 1]):
        above &= (len(np.unique(amounts)) > 2) | _beyond(values, others, _ABSURDLY_FAR)
        above &= above.sum() <= len(amounts) / 3 and not _are_prices(others)
    return below | (above & (values > 1000) if _MONEY.search(words_of(column)) else above)


def _could_be_amounts(values: Floats, others: Floats) -> Mask:
    """Gifts of 5 and 20 may go with one of 99. Ratings out of 10 may not, nor weights near 70."""
    least, most = others.min(initial=np.inf), others.max(initial=0)
    are_ratings = most <= 10 and not (others % 1).any()
    is_near = (values > 0) & (values < min(10 * most, 1000))
    return is_near & (least <= most / 3 and not are_ratings)


def _are_prices(values: Floats) -> bool:
    """Among 19, 49 and 9.99, there is nothing odd about 999."""
    cents = np.unique(np.round(100 * values[values > 0]))
    end_in_nine = np.isin(cents % 100, (90, 95, 99)) | (cents % 1000 == 900)
    return bool(len(cents) and end_in_nine.mean() > 0.5)


def warn_of_stray_values(table: Table, column: str, values: Floats, key: str | None = None) -> None:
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
    warn(
        f"{table.source}, {table.places(cells)}, column {column!r}: {values[first]:g}{whose} "
        f"{fate}."
    )
