"""The names of arms, classes and levels, as a table spells them."""

import re
import warnings
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from jaxbandit.tables import MISSING, Table, is_total

Codes = NDArray[np.intp]
Name = int | str

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0+)?")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?")


def plain(text: str) -> str:
    """A column of whole numbers is saved as 1.0, 2.0, … once it has had a gap."""
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def sorted_labels(codes: Codes, names: Sequence[str]) -> tuple[Codes, list[Name]]:
    """The labels in use, and each row's place among them.

    If all are numbers, they are in the order of their values, and if all are whole, they are ints.
    """
    used = np.flatnonzero(np.bincount(codes)).tolist()
    texts = [names[code] for code in used]
    labels: Sequence[Name]
    ordered: list[Name]
    if all(map(_WHOLE.fullmatch, texts)):
        labels = [int(plain(text)) for text in texts]
        ordered = sorted(set(labels))
    elif _are_numbers(texts):
        labels = [plain(text) for text in texts]
        ordered = sorted(sorted(set(labels)), key=float)
    else:
        labels, ordered = texts, sorted(set(texts))
    place_of = {label: place for place, label in enumerate(ordered)}
    places = np.zeros(len(names), np.intp)
    places[used] = [place_of[label] for label in labels]
    return places[codes], ordered


def unnamed_rows(table: Table, column: str) -> NDArray[np.bool_]:
    """Among numbers, a word such as NA is an empty cell. Among words, it could be North America."""
    codes, names = table.checked_labels(column)
    is_missing = np.isin(names, MISSING)[codes]
    if _are_numbers(name for name in names if name not in MISSING):
        return is_missing
    is_empty = (np.array(names) == "")[codes]
    if (is_doubtful := is_missing & ~is_empty).any():
        warnings.warn(
            f"{table.source}, {table.places(is_doubtful)}, column {column!r}: "
            f"{names[codes[is_doubtful.argmax()]]!r} is taken as a name. If it marks a missing "
            "one, fill it in or delete the row.",
            stacklevel=3,
        )
    return is_empty


def without_total(table: Table, column: str) -> Table:
    """Without a last row that this column calls a total, if it calls no other so."""
    codes, names = table.checked_labels(column)
    totals = np.array([is_total(name) for name in names])[codes]
    return table.leaving_out_totals(totals) if totals.sum() == 1 and totals[-1] else table


def _are_numbers(texts: Iterable[str]) -> bool:
    return all(map(_NUMBER.fullmatch, texts))
