"""The names of arms, classes and levels, as a table spells them."""

from collections.abc import Sequence

import numpy as np

from jaxbandit._errors import warn
from jaxbandit.tables._numbers import MISSING, Mask, Spellings, as_whole
from jaxbandit.tables._table import Codes, Table

Name = int | str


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
