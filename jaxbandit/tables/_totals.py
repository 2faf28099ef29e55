"""Rows that sum up other rows, and so would count them twice.

A word such as "all" or "average" can also name an arm, a segment or a class. A row with one is
taken for a total only if its numbers bear that out.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxbandit._checks import Floats
from jaxbandit.tables._numbers import MISSING
from jaxbandit.tables._table import Mask, Table, labels_of

_TOTAL = re.compile(r"(grand|sub)?[ -]?totals?|overall|gesamt|summe|totale|totaal")
_AVERAGE = re.compile(r"mean|average|avg")
_SUBTOTAL = re.compile(r"(.+) (?:sub)?total|(?:sub)?total (?:for |of )?(.+)")
_PERHAPS = re.compile(rf"{_TOTAL.pattern}|{_AVERAGE.pattern}|{_SUBTOTAL.pattern}|sum|all( \w+)?")
_UNNAMED = {text.casefold() for text in MISSING}
_NEARLY_ALL = 0.8


def is_total(text: str) -> bool:
    return bool(_TOTAL.fullmatch(_plain(text)))


def without_total_counts(table: Table, key: str, counts: Sequence[str]) -> Table:
    """For rows of `counts`, the last of which is the number of trials, grouped by `key`."""
    values = np.column_stack([table.counts(name) for name in counts])
    codes, names = table.labels(key)
    others = [table.labels(name) for name in table.others([key, *counts])]
    totals = _groups_of_totals(codes, names, values, counted=True)
    totals |= _subtotals(table, codes, others, values, ~totals)
    for marks, words in others:  # SQL's ROLLUP leaves the column that it sums over empty
        blank = np.array([_plain(word) in _UNNAMED for word in words])[marks] & ~totals
        if len(counts) > 1 and blank.any():
            totals |= blank & _sum_up(codes, blank, ~blank & ~totals, values, least=2)
    rest = np.flatnonzero(~totals)
    if len(counts) > 1 and len(rest) > 3:  # a last row adds up in any language
        totals[rest[-1]] = _are_equal(values[rest[-1]], np.nansum(values[rest[:-1]], axis=0))
    return table.leaving_out_totals(totals)


def without_totals(table: Table, key: str, values: Floats, others: Sequence[str] = ()) -> Table:
    """For rows of measured `values`, shape (rows, columns), grouped by `key`."""
    codes, names = table.labels(key)
    totals = _groups_of_totals(codes, names, values, counted=False)
    for column in others:
        marks, words = table.labels(column)
        marked = _matching(_PERHAPS, words)[marks] & ~totals
        for mark in np.unique(marks[marked]):
            rows = marked & (marks == mark)
            if _sum_up(codes, rows, ~marked & ~totals, values, least=2, or_average=True):
                totals |= rows
    return table.leaving_out_totals(totals)


def without_closing_totals(table: Table) -> Table:
    """For rows that are not grouped, such as examples."""
    totals = np.zeros(len(table.cells), bool)
    columns = [labels_of(table.cells[place]) for place in table.cells]
    for codes, words in columns:
        alone = _matching(_PERHAPS, words) & (np.bincount(codes, minlength=len(words)) == 1)
        for row in np.flatnonzero(alone[codes]):
            cells = [texts[places[row]] for places, texts in columns]
            is_headed = sum(bool(re.search(r"[^\W\d]{3}", cell)) for cell in cells) == 1
            word = _plain(words[codes[row]])
            totals[row] |= is_headed and bool(
                _TOTAL.fullmatch(word) or _AVERAGE.fullmatch(word) or word == "sum"
            )
    if not totals.any() and len(totals) > 4:
        totals[-1] = _ends_with_a_total(table)
    return table.leaving_out_totals(totals)


def _ends_with_a_total(table: Table) -> bool:
    """Whether the last row is the sum or the mean of the others, and could be no example."""
    columns = []
    for name in table.others([]):
        try:
            columns.append(table.numbers(name))
        except ValueError:
            continue
    if not columns:
        return False
    values = np.column_stack(columns)
    last, above = values[-1], pd.DataFrame(values[:-1])
    if _are_equal(last, above.sum().to_numpy()):
        return bool((last > above.max().to_numpy()).any())
    means, whole = above.mean().to_numpy(), (above.fillna(0) % 1 == 0).all(axis=None)
    is_odd = (last % 1 > 0).any() if whole else np.allclose(last, means, 1e-6, 0, equal_nan=True)
    return bool(is_odd and above.nunique().max() > 1 and _are_equal(last, means, rounded=True))


def _groups_of_totals(codes: np.ndarray, names: list[str], values: Floats, counted: bool) -> Mask:
    """The rows whose group is no group, but a total."""
    words = [_plain(name) for name in names]
    suspect = np.array([word in _UNNAMED or bool(_PERHAPS.fullmatch(word)) for word in words])
    if not suspect[codes].any():
        return np.zeros(len(codes), bool)
    rows = np.bincount(codes, minlength=len(names))
    sums = (
        pd.DataFrame(values).groupby(codes).sum(min_count=1).reindex(range(len(names))).to_numpy()
    )
    plain, places = ~suspect & (rows > 0), {word: place for place, word in enumerate(words)}
    means = pd.DataFrame(values[plain[codes]]).mean().to_numpy()
    of_plain, of_all = np.nansum(sums[plain], axis=0), np.nansum(sums, axis=0)
    plain_rows, largest = rows[plain].sum(), np.nanmax(sums[plain, -1], initial=0)
    is_repeated = rows[plain].max(initial=0) > 1

    def is_one(group: int) -> bool:
        word, own = words[group], sums[group]
        if (part := _SUBTOTAL.fullmatch(word)) and (part[1] or part[2]) in places:
            return _are_equal(own, sums[places[part[1] or part[2]]])
        if rows[group] >= plain_rows or (rows[group] > 1 and not (counted or is_total(word))):
            return False
        if _are_equal(own, of_plain) or _are_equal(own, of_all - np.nan_to_num(own)):
            return True
        if counted:  # a total need not add up, as one visitor can be in several rows
            return is_total(word) and own[-1] > 1.1 * largest
        if rows[group] > 1 or word in _UNNAMED:
            return False
        is_named = is_total(word) or bool(_AVERAGE.fullmatch(word))
        return (is_named and is_repeated) or _are_equal(own, means, rounded=True)

    totals = np.zeros(len(names), bool)
    for group in np.flatnonzero(suspect & (rows > 0)).tolist():
        totals[group] = is_one(group)
    found = totals[codes]
    if counted and len(codes) > 2:  # ROLLUP has one NULL for the total, and may have a real one
        rest = np.nansum(values[~found], axis=0)
        found |= suspect[codes] & np.isclose(2 * values, rest, 1e-9, 0).all(axis=1)
    return found


def _subtotals(
    table: Table,
    codes: np.ndarray,
    others: Sequence[tuple[np.ndarray, list[str]]],
    counts: Floats,
    live: Mask,
) -> Mask:
    """The rows that a further column marks as all of their group, where its parts are there too."""
    totals = np.zeros(len(codes), bool)
    marks = np.array([_matching(_PERHAPS, words)[places] for places, words in others], bool)
    if not marks.any():
        return totals
    parts = live & ~marks.any(axis=0)
    marked = live & ~parts & np.isin(codes, codes[parts])
    kinds = np.unique(marks, axis=1, return_inverse=True)[1].ravel()
    for kind in np.unique(kinds[marked]):
        rows = marked & (kinds == kind)
        beside = parts & np.isin(codes, codes[rows])
        if _sum_up(codes, rows, parts, counts, least=1):
            totals |= rows
        elif np.nansum(counts[rows, -1]) >= _NEARLY_ALL * np.nansum(counts[beside, -1]):
            raise ValueError(
                f"{table.source}, {table.places(rows)}: these look like totals, but the other rows "
                "do not add up to them. Delete either the totals or their parts, or rename them."
            )
    return totals


def _sum_up(
    codes: np.ndarray, rows: Mask, parts: Mask, values: Floats, least: int, or_average: bool = False
) -> bool:
    """Whether, in every group that has `rows`, they come to the same as `least` or more `parts`."""
    own = pd.DataFrame(values[rows]).groupby(codes[rows]).sum(min_count=1)
    theirs = pd.DataFrame(values[parts]).groupby(codes[parts])
    enough = theirs.size().reindex(own.index) >= least * np.bincount(codes[rows])[own.index]
    if least > 1 and not enough.all():
        return False
    return _are_equal(own.to_numpy(), theirs.sum().reindex(own.index).to_numpy()) or (
        or_average
        and _are_equal(own.to_numpy(), theirs.mean().reindex(own.index).to_numpy(), rounded=True)
    )


def _are_equal(written: Floats, computed: Floats, rounded: bool = False) -> bool:
    """Wherever something is written. If `rounded`, to the decimals that it has."""
    given = ~np.isnan(written)
    written, computed = written[given], computed[given]
    decimals = next((d for d in range(12) if (written.round(d) == written).all()), 12)
    slack = 0.51 * 10.0**-decimals if rounded else 0
    return bool(given.any() and np.allclose(written, computed, 1e-9, slack))


def _matching(pattern: re.Pattern[str], texts: Sequence[str]) -> Mask:
    return np.array([bool(pattern.fullmatch(_plain(text))) for text in texts], bool)


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[():*\[\]_]", " ", text).casefold().split())
