"""The one remover of totals: rows that sum up other rows, and so would count them twice.

A word such as "all" or "average" can also name an arm, a segment or a class. A row with one is
taken for a total only if its numbers bear that out.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._data.columns import kind_by_name
from jaxbandit._data.header import find_column
from jaxbandit._data.numbers import MISSING, Mask
from jaxbandit._data.table import Codes, Table, labels_of

_TOTAL = re.compile(r"(grand|sub)?[ -]?totals?|overall|gesamt|summe|totale|totaal")
_AVERAGE = re.compile(r"mean|average|avg")
_SUBTOTAL = re.compile(r"(.+) (?:sub)?total|(?:sub)?total (?:for |of )?(.+)")
_HEADING = re.compile(f"{_TOTAL.pattern}|{_AVERAGE.pattern}|sum")
_PERHAPS = re.compile(rf"{_HEADING.pattern}|{_SUBTOTAL.pattern}|all( \w+)?")
_STATISTICS = {
    "median": re.compile(r"median"),
    "std": re.compile(r"sd|std|st\.? ?dev\w*\.?\w?|std\.? dev\w*\.?|standard deviation"),
    "var": re.compile(r"var(iance)?"),
    "sem": re.compile(r"sem?|std\.? err\w*|standard error"),
    "min": re.compile(r"min(imum)?"),
    "max": re.compile(r"max(imum)?"),
    "count": re.compile(r"count|n"),
}
_FOOTER = 12  # rows
_UNNAMED = {text.casefold() for text in MISSING}
_NEARLY_ALL = 0.8

_Labels = tuple[Codes, list[str]]


def is_total(text: str) -> bool:
    return bool(_TOTAL.fullmatch(_plain(text)))


def without_totals(
    table: Table,
    key: str | None = None,
    figures: Sequence[str] = (),
    *,
    counted: bool = False,
    ignored: Sequence[str] = (),
) -> Table:
    """`key` is the column that groups the rows, such as that of the arms, if they have one.

    `figures` are the columns that a total would sum up: by default, all those of numbers that are
    not `ignored`. If they are `counted`, the last of them has each row's number of trials.
    """
    keys = [] if key is None else [key]
    if not figures:
        figures = [name for name in table.others([*keys, *ignored]) if _holds_figures(table, name)]
    values = np.full((len(table.cells), max(len(figures), 1)), np.nan)
    for place, name in enumerate(figures):
        values[:, place] = table.numbers(name)
    named = {find_column(table.columns, name, table.source) for name in (*keys, *figures)}
    others = [labels_of(table.cells[place]) for place in table.cells if place not in named]
    labels = others if key is None else [table.labels(key), *others]
    if (footer := _footer(labels, values)).any():
        table = table.leaving_out_totals(footer)
        return without_totals(table, key, figures, counted=counted, ignored=ignored)
    if key is None:
        totals, is_unclaimed = np.zeros(len(values), bool), np.ones(len(values), bool)
    else:
        codes, names = table.labels(key)
        is_unclaimed = _suspects(names)[codes]
        totals = _groups_of_totals(codes, names, values, counted)
        if counted:
            totals |= _counted_subtotals(table, codes, others, values, ~totals)
            totals |= _rolled_up(codes, others, values, ~totals)
        else:
            totals |= _measured_subtotals(codes, others, values, ~totals)
    totals |= _headed_as_totals(others, is_unclaimed)
    rest = np.flatnonzero(~totals)
    if counted and len(figures) > 1 and len(rest) > 3:  # a last row adds up in any language
        totals[rest[-1]] = _are_equal(values[rest[-1]], np.nansum(values[rest[:-1]], axis=0))
    elif not totals.any() and len(totals) > 4 and is_unclaimed[-1]:
        totals[-1] = _ends_with_a_total(values)
    return table.leaving_out_totals(totals)


def _holds_figures(table: Table, name: str) -> bool:
    try:
        return not kind_by_name(name) and bool(np.isfinite(table.numbers(name)).any())
    except InputError:  # it may be the word "Total" that is no number
        return False


def _suspects(names: Sequence[str]) -> Mask:
    """The labels that may stand for no group at all."""
    return np.array([_plain(name) in _UNNAMED for name in names]) | _matching(_PERHAPS, names)


def _headed_as_totals(others: Sequence[_Labels], candidates: Mask) -> Mask:
    """The rows whose only word is one such as "Total", which no other row has in that column."""
    totals = np.zeros(len(candidates), bool)
    for codes, words in others if candidates.any() else ():
        alone = _matching(_HEADING, words) & (np.bincount(codes, minlength=len(words)) == 1)
        for row in np.flatnonzero(alone[codes] & candidates):
            cells = [texts[places[row]] for places, texts in others]
            totals[row] |= sum(bool(re.search(r"[^\W\d]{3}", cell)) for cell in cells) == 1
    return totals


def _footer(labels: Sequence[_Labels], values: Floats) -> Mask:
    """The last rows that are named for a statistic, such as the median, and hold it."""
    found, named, end = np.zeros(len(values), bool), {}, len(values)
    while end > max(len(values) - _FOOTER, 4):
        # A word that other rows have too is a name, as SE is Sweden's.
        own = [(codes, texts) for codes, texts in labels if (codes == codes[end - 1]).sum() == 1]
        words = [_plain(texts[codes[end - 1]]) for codes, texts in own]
        statistics = [x for x, name in _STATISTICS.items() if any(map(name.fullmatch, words))]
        if not (statistics or any(map(_HEADING.fullmatch, words))):
            break
        end -= 1
        if statistics:
            named[end] = statistics[0]
    if [*named.values()] == ["max"] and end == len(values) - 1:
        return found  # alone, it is more likely someone's name
    above = pd.DataFrame(values[:end])
    for row, statistic in named.items():
        readings = [above.agg(statistic)]
        readings += [above.agg(statistic, ddof=0)] if statistic in ("std", "var") else []
        found[row] = any(_are_equal(values[row], x.to_numpy(float), rounded=True) for x in readings)
    return found


def _ends_with_a_total(values: Floats) -> bool:
    """Whether the last row has the sums or the means of the others, and could be no example."""
    last, above = values[-1], pd.DataFrame(values[:-1])
    sums, means = above.sum().to_numpy(), above.mean().to_numpy()
    is_sum = np.isclose(last, sums, 1e-9, 0)
    if (is_sum & (last > above.max().to_numpy())).any():
        return bool(
            np.isnan(last[~is_sum]).all() or _are_equal(last[~is_sum], means[~is_sum], True)
        )
    is_whole = (above.fillna(0) % 1 == 0).all().to_numpy()
    is_odd = (last % 1 > 0)[is_whole].any() or np.allclose(last, means, 1e-6, 0, equal_nan=True)
    return bool(is_odd and above.nunique().max() > 1 and _are_equal(last, means, rounded=True))


def _groups_of_totals(codes: Codes, names: list[str], values: Floats, counted: bool) -> Mask:
    """The rows whose group is no group, but a total."""
    words, suspect = [_plain(name) for name in names], _suspects(names)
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


def _measured_subtotals(
    codes: Codes, others: Sequence[_Labels], values: Floats, live: Mask
) -> Mask:
    """The rows that a further column marks as the sum or the mean of their group, and that are."""
    totals = np.zeros(len(codes), bool)
    for marks, words in others:
        marked = _matching(_PERHAPS, words)[marks] & live & ~totals
        for mark in np.unique(marks[marked]):
            rows = marked & (marks == mark)
            if _sum_up(codes, rows, live & ~marked & ~totals, values, least=2, or_average=True):
                totals |= rows
    return totals


def _rolled_up(codes: Codes, others: Sequence[_Labels], counts: Floats, live: Mask) -> Mask:
    """SQL's ROLLUP leaves the column that it sums over empty."""
    totals = np.zeros(len(codes), bool)
    for marks, words in others if counts.shape[1] > 1 else ():
        blank = np.array([_plain(word) in _UNNAMED for word in words])[marks] & live & ~totals
        if blank.any() and _sum_up(codes, blank, live & ~blank & ~totals, counts, least=2):
            totals |= blank
    return totals


def _counted_subtotals(
    table: Table, codes: Codes, others: Sequence[_Labels], counts: Floats, live: Mask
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
            raise InputError(
                f"{table.source}, {table.places(rows)}: these look like totals, but the other rows "
                "do not add up to them. Delete either the totals or their parts, or rename them."
            )
    return totals


def _sum_up(
    codes: Codes, rows: Mask, parts: Mask, values: Floats, least: int, or_average: bool = False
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
