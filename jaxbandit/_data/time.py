"""Columns of dates and periods, and their order in time however the rows are sorted."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._data.header import words_of
from jaxbandit._data.numbers import Mask, Spellings
from jaxbandit._data.table import Codes, Table

_PERIOD = re.compile(r"\b(date|day|week|month|period|phase|wave|stage)\b")
_CALENDAR = re.compile(r"quarter|hour|weekday")
# Such a time or stage comes after the arm was shown, and may follow from it.
_OUTCOME = re.compile(
    r"\b(last|latest|churn|cancel|purchase|convert|conversion|updated|modified|retain|retention"
    r"|return|funnel|lifecycle|deal|closed|completed|expir)|\b(day|week|month) ?\d|\d (day|week)"
)
_CLOCK = re.compile(r"\b(time|timestamp|datetime|date|ts|epoch|created)\b| at$|^(t|dt|ds)$")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*\\.?"
_DATE = re.compile(
    rf"(?i)\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/]|\. ?)\d\d?\2\d{{2,4}}|\d\d?:\d\d"
    rf"|(?:[a-z]+,? )?(?:\d\d?[ /-]?{_MONTH}|{_MONTH} \d\d?(?:st|nd|rd|th)?),?[ /-]?\d{{2,4}}"
    r"|20\d\d-(?:W?\d\d|Q\d)$|20\d{6}T\d{4}"
)
_COMPACT_DATE = re.compile(r"20\d\d(?:0\d|1[012])[0-3]\d")
_COMPACT_TIME = re.compile(rf"({_COMPACT_DATE.pattern})([01]\d|2[0-3])(?:[0-5]\d){{0,2}}")
_TIME_OF_DAY = re.compile(
    r"(?:^|[T, ]+|(?<=\d{4}):)(\d\d?)(?::\d\d|(?<=T\d\d)\d\d).*?( ?[AaPp][Mm]|$).*"
)
_NUMBERED = re.compile(r"(\D*)(\d+(?:[.,]\d+)?)(\D*)")
_YEAR_AND_NUMBER = re.compile(r"\D*(\d{4})\D+(\d\d?)\D*|\D*(\d\d?)\D+(\d{4})\D*")
_DAY_OF_YEAR = re.compile(rf"(?i)(?:(\d\d?)\.?[ -])?({_MONTH})(?:[ -](\d\d?))?")
_TWO_NUMBERS = re.compile(r"(\d\d?)(?:/|\.(?=.*\.$|0[1-9]$|1[012]$))(\d\d?)\.?")
_UNIX_SECONDS = 1e9, 2.2e9  # the years 2001 to 2039
_UNIX_UNITS = 1, 1e3, 1e6, 1e9
_EXCEL_DAYS = 36_892, 51_135  # the same years
_MOSTLY, _SAMPLE = 0.8, 1000
_MOST_BATCHES_A_DAY = 24
_MOST_PERIODS = 10_000

#: After how many a count starts again, with the word for such periods.
_CYCLES = {7: "weekday", 12: "month", 24: "hour", 31: "day", 53: "week"}


def is_period(name: str) -> bool:
    return bool(_PERIOD.search(words_of(name))) and not _OUTCOME.search(words_of(name))


def tells_time(name: str, cells: Sequence[str]) -> bool:
    """By a column's name and its first cells. A column called time may well hold durations."""
    cells = [cell.strip() for cell in cells if cell.strip()]
    if _OUTCOME.search(words := words_of(name)):
        return False
    if is_period(name) or _CALENDAR.fullmatch(words) or are_dates(cells):
        return True
    if not (cells and _CLOCK.search(words)):
        return False
    values = Spellings(cells).read(".")
    return (
        are_unix_times(values)
        or _are_excel_days(values)
        or all(map(_COMPACT_DATE.fullmatch, cells))
        or all(map(_COMPACT_TIME.fullmatch, cells))
    )


def are_dates(texts: Sequence[str]) -> bool:
    sample = texts[:_SAMPLE]
    return sum(bool(_DATE.match(text)) for text in sample) >= _MOSTLY * max(len(sample), 1)


def are_unix_times(values: Floats) -> bool:
    return _as_seconds(values) is not None


def days(table: Table, column: str, or_hours: bool = True) -> tuple[Codes, list[str]]:
    """Like `Table.labels`, but a timestamp means its day, or its hour if there is only one day."""
    codes, texts = table.labels(column)
    stamps = pd.Series(texts, dtype=object)
    written = stamps[stamps != ""]
    if len(written) and all(map(_COMPACT_TIME.fullmatch, written)):  # or it would be in 2034
        stamps = stamps.str.replace(_COMPACT_TIME, r"\1 \2:00", regex=True)
    elif are_unix_times(Spellings(written[:_SAMPLE]).read(".")):
        seconds = _as_seconds(Spellings(written).read("."))
        if seconds is not None:
            stamps[written.index] = seconds.astype(np.int64).astype("M8[s]").astype(str)
    elif _are_excel_days(Spellings(written[:_SAMPLE]).read(".")):
        stamps = stamps.str.replace(r"[.,]\d*", "", regex=True)
    coarse = stamps.str.replace(_TIME_OF_DAY, "", regex=True)
    if or_hours and coarse[written.index].nunique() == 1:
        coarse = stamps.str.replace(_TIME_OF_DAY, r" \1:00\2", regex=True).str.strip()
    merged, names = pd.factorize(coarse)
    return merged[codes], list(names)


def heads_batches(table: Table, column: str, arms: Codes, are_pulls: bool) -> bool:
    """Whether each timestamp heads a batch that several arms share, and so is a period itself."""
    by_label = pd.Series(arms).groupby(table.labels(column)[0])
    if by_label.nunique().median() <= 1:
        return False
    # A busy site has many pulls a minute.
    return not are_pulls or by_label.ngroups <= _MOST_BATCHES_A_DAY * len(
        set(days(table, column)[0])
    )


def periods_in_order(
    table: Table, column: str, rows: Mask, by_day: bool
) -> tuple[Codes, list[str]]:
    """The period of each of these rows, as a place among the names, which go earliest first."""
    codes, texts = table.checked_labels(column)
    is_empty = np.array([not text for text in texts])[codes]
    table.refuse(rows & is_empty, column, "should name the row's period. Fill it in.")
    if by_day:
        codes, texts = days(table, column)
    used, codes = np.unique(codes[rows], return_inverse=True)
    if len(used) > _MOST_PERIODS:
        raise InputError(
            f"Column {column!r} has {len(used):,} periods, over the limit of "
            f"{_MOST_PERIODS:,}: use longer ones, such as weeks"
        )
    order = in_time_order([texts[code] for code in used], column)
    return np.argsort(order)[codes], [texts[used[place]] for place in order]


def in_time_order(labels: Sequence[str], column: str) -> list[int]:
    """The places of `labels`, earliest first. Words that tell no order stay as they were met."""
    if readings := _months_and_numbers(labels):
        return _by_month(readings)
    if (numbers := _numbered(labels)) is not None:
        return _around_the_cycle(numbers, words_of(f"{column} {labels[0]}"))
    years = [match for label in labels if (match := _YEAR_AND_NUMBER.fullmatch(label))]
    if len(years) == len(labels) and not any(re.search(_MONTH, m[0].casefold()) for m in years):
        return np.argsort([100 * int(m[1] or m[4]) + int(m[2] or m[3]) for m in years]).tolist()
    as_met = list(range(len(labels)))
    orders = {order for dayfirst in (False, True) if (order := _as_dates(labels, dayfirst))}
    if len(orders) > 1 and tuple(as_met) not in orders:
        raise InputError(
            f"In column {column!r}, dates such as {labels[0]!r} may have the day or the month "
            "first, and that decides their order: write them as 2026-11-30, or sort the rows"
        )
    return list(orders.pop()) if len(orders) == 1 else as_met


def _are_excel_days(values: Floats) -> bool:
    return bool(len(values)) and _EXCEL_DAYS[0] <= values.min() <= values.max() <= _EXCEL_DAYS[1]


def _as_seconds(values: Floats) -> Floats | None:
    for unit in _UNIX_UNITS if len(values) else ():
        if _UNIX_SECONDS[0] <= values.min() / unit and values.max() / unit <= _UNIX_SECONDS[1]:
            return values / unit
    return None


def _numbered(labels: Sequence[str]) -> Floats | None:
    """The numbers of labels such as "week 9", if they differ in nothing else."""
    found = [match for label in labels if (match := _NUMBERED.fullmatch(label))]
    if len(found) < len(labels) or len({(m[1].casefold(), m[3]) for m in found}) > 1:
        return None
    return Spellings(match[2].replace(",", ".") for match in found).read(".")


def _around_the_cycle(numbers: Floats, words: str) -> list[int]:
    """Weeks 50, 51, 52, 1 and 2 are in that order. The rows' own order, or a gap, shows it."""
    order = np.argsort(numbers, kind="stable")
    cycles = {4: "q"} if re.search(r"\bq(\d|uarter)", words) else _CYCLES
    cycle = next((length for length in cycles if numbers.max() <= length), None)
    if cycle is None or len(numbers) < 2 or (numbers % 1).any():
        return order.tolist()
    gaps, across = np.diff(numbers[order]), cycle - np.ptp(numbers)
    is_joined = across <= (4 if cycle == 31 else 2)  # a year may end at week 52, a month at day 28
    steps = np.sort(gaps)[:-1]  # days 1, 3, 7 and 30 are no run of days
    is_a_run = across > 0 and (not len(steps) or np.median(steps) < 2)
    for as_met in (np.arange(len(numbers)), np.arange(len(numbers))[::-1]):
        first = numbers[as_met[0]]
        is_turned = (as_met == np.roll(order, -np.searchsorted(numbers[order], first))).all()
        if (
            is_turned
            and first > numbers.min()
            and len(numbers) > (2 if is_a_run else 3)
            and (is_joined or 3 * across < gaps.max())
        ):
            return as_met.tolist()
    is_a_cycle = cycle == 53 or cycles[cycle] in words
    if is_a_cycle and is_joined and is_a_run and gaps.max() > 2 * max(across, steps.max(initial=1)):
        return np.roll(order, -gaps.argmax() - 1).tolist()
    return order.tolist()


def _months_and_numbers(labels: Sequence[str]) -> list[np.ndarray]:
    """The ways to read labels such as "Dec", "30 Dec", "Dec-25" or "12/30", each (2, labels)."""
    named = [match for label in labels if (match := _DAY_OF_YEAR.fullmatch(label))]
    if len(named) == len(labels):
        pairs = [(_MONTHS.index(m[2][:3].casefold()) + 1, int(m[1] or m[3] or 0)) for m in named]
        return [np.transpose(pairs)]
    found = [match.groups() for label in labels if (match := _TWO_NUMBERS.fullmatch(label))]
    both = np.array(found, int).T
    return [x for x in (both, both[::-1]) if x[0].max() <= 12] if len(found) == len(labels) else []


def _by_month(readings: Sequence[np.ndarray]) -> list[int]:
    """The number is a year if that gives a run of months, with few missing, and else a day.

    Time then starts after the longest gap. In a whole year none stands out, and the rows tell.
    """
    for months, years in readings:
        order = np.argsort(counted := 12 * years + months)
        steps = np.diff(counted[order])
        if years.min() > 0 and ((steps >= 1) & (steps <= 6)).all():
            return order.tolist()

    def with_gaps(months: np.ndarray, days: np.ndarray) -> tuple[np.ndarray, Floats]:
        order = np.argsort(times := months + days / 32, kind="stable")
        return order, np.diff(times[order], prepend=times.max() - 12)

    order, gaps = max((with_gaps(*each) for each in readings), key=lambda found: found[1].max())
    start = gaps.argmax() if gaps.max() > 1.5 else np.flatnonzero(order == 0)[0]
    return np.roll(order, -start).tolist()


def _as_dates(labels: Sequence[str], dayfirst: bool) -> tuple[int, ...] | None:
    if dayfirst and re.match(r"\d{4}", labels[0]):
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the format that it guesses
        dates = pd.to_datetime(pd.Index(labels), dayfirst=dayfirst, errors="coerce", utc=True)
    return None if dates.hasnans else tuple(np.argsort(dates, kind="stable").tolist())
