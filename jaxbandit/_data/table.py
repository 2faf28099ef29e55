"""A user's table: its columns as labels or numbers, and errors that name the cell."""

import collections
import contextlib
import dataclasses
import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, warn
from jaxbandit._data.header import HEAD_ROWS, find_column
from jaxbandit._data.numbers import Mask, Spellings

#: Stands in a cell whose formula has no stored value.
UNCOMPUTED = "#UNCOMPUTED!"
#: What a spreadsheet shows for a formula that failed, in English, French, German and Spanish.
SPREADSHEET_ERROR = re.compile(
    r"#[¡¿]?(DIV/0|VALUE|REF|NAME|NUM|NULL|SPILL|CALC|ERROR|VALEUR|NOM|NOMBRE|WERT|BEZUG|ZAHL|VALOR)"
    rf"[!?]|#N/A|#NV|#{{4,}}|Err:\d+|{UNCOMPUTED}"
)
_ROUNDED_ID = re.compile(r"\d[.,]\d{1,5}E\+(1[1-9]|[2-9]\d)")
_LARGEST_EXACT = 2.0**53
_RECALCULATE = "has no stored value. Open the workbook in a spreadsheet program, and save it."

Codes = NDArray[np.intp]


class Groups(NamedTuple):
    """The usable `rows` of a table, and for each of them the place of its label in `names`."""

    rows: Mask
    codes: Codes
    names: list[str]


@dataclasses.dataclass(frozen=True)
class Table:
    """`cells` has the columns that were read, keyed by their place in `columns`.

    Its index numbers the records, and `locate` turns such a number into words, like "line 7".
    `decimal` is the mark if it is known; otherwise `doubtful` holds those that may group digits.
    `hint` ends a message that a column was not found.
    """

    source: str
    columns: list[str]
    cells: pd.DataFrame
    locate: Callable[[int], str]
    decimal: str | None = None
    doubtful: str = ","
    hint: str = ""

    def numbers(self, column: str) -> Floats:
        """A column as float64, with NaN where a cell is empty. Words and infinities are refused."""
        cells, mark = self._column(column), self.decimal
        if cells.dtype.kind in "biuf":
            values = cells.to_numpy(np.float64, na_value=np.nan)
        else:
            codes, distinct = _distinct(cells)
            # A cell that is already a number is not read again, under some decimal mark.
            typed = np.array([isinstance(each, Real | Decimal) for each in distinct])
            spellings = Spellings(np.where(typed, "", np.array([*map(as_text, distinct)], object)))
            mark = mark or spellings.evident_mark()
            if mark is None:
                self.refuse(
                    spellings.depend_on(self.doubtful)[codes],
                    column,
                    "is ambiguous: its mark may be a decimal mark or a thousands separator. Name "
                    "the decimal mark with --decimal . or --decimal , (in Python, decimal=).",
                )
            values = spellings.read(mark or ".")
            values[typed] = [float(distinct[place]) for place in np.flatnonzero(typed)]
            values = values[codes]
        style = " with a decimal comma" if mark == "," else ""
        self.refuse(np.isinf(values), column, f"is not a finite number{style}. Mend or empty it.")
        return values

    def require_counts(self, column: str, values: Floats) -> Floats:
        wrong = (values < 0) | (np.floor(values) < values)
        self.refuse(wrong, column, "is not a count. It must be a whole number, 0 or more.")
        self.refuse(values > 1e15, column, "is too large for a count: the limit is 1e15.")
        return values

    def settled_by(self, read: Callable[["Table"], object]) -> "Table":
        """With its decimal mark known, if `read` refuses the table under just one of the two."""
        if self.decimal is not None:
            return self
        possible = []
        for mark in ".,":
            with contextlib.suppress(InputError):
                read(table := dataclasses.replace(self, decimal=mark))
                possible.append(table)
        return possible[0] if len(possible) == 1 else self

    def others(self, named: Sequence[str]) -> list[str]:
        """The further columns that were read, if their names tell them apart."""
        taken = {find_column(self.columns, name, self.source) for name in named}
        counts = collections.Counter(self.columns)
        names = (self.columns[place] for place in self.cells if place not in taken)
        return [name for name in names if name and counts[name] == 1]

    def labels(self, column: str) -> tuple[Codes, list[str]]:
        """For each row, the place of its text in a list of the distinct texts, trimmed."""
        return labels_of(self._column(column))

    def first_cells(self, column: str) -> list[str]:
        return first_texts(self._column(column))

    def checked_labels(self, column: str) -> tuple[Codes, list[str]]:
        """Like `labels`, but a spreadsheet's error is refused, and so is a rounded identifier."""
        codes, names = self.labels(column)
        failed = np.array([bool(SPREADSHEET_ERROR.fullmatch(name)) for name in names])
        self.refuse(failed[codes], column, "is a spreadsheet's error. Mend its formula.")
        is_rounded = np.array([bool(_ROUNDED_ID.fullmatch(name)) for name in names])[codes]
        if (cells := self._column(column)).dtype.kind == "f":
            is_rounded |= (cells.abs() > _LARGEST_EXACT).to_numpy(bool, na_value=False)
        self.refuse(
            is_rounded,
            column,
            "is a long number that has lost digits, so different names may have merged. Store the "
            "column as text.",
        )
        return codes, names

    def groups(self, column: str, usable: Mask, lacking: str, advice: str = "") -> Groups:
        """Group the `usable` rows by their label, and say aloud how many rows are `lacking`."""
        codes, names = self.checked_labels(column)
        named = np.array([name != "" for name in names], bool)[codes]
        self.refuse(usable & ~named, column, "stands beside a value. Fill it in or delete the row.")
        if not usable.any():
            raise InputError(f"{self.source} has no usable row: every row has no {lacking}")
        used, present = pd.factorize(codes if usable.all() else codes[usable])
        if skipped := int(np.count_nonzero(named & ~usable)):
            lost = [names[code] for code in np.setdiff1d(pd.unique(codes[named]), present)]
            also = f" That leaves nothing of {column} {some_names(lost)}." if lost else ""
            rows = "1 row" if skipped == 1 else f"{skipped:,} rows"
            warn(f"Skipped {rows} with no {lacking} in {self.source}.{also}{advice}")
        kept = [names[code] for code in present]
        warn_of_twins(column, kept)
        return Groups(usable, used, kept)

    def leaving_out_totals(self, totals: Mask) -> "Table":
        if not totals.any():
            return self
        rows = "the row" if totals.sum() == 1 else f"{totals.sum():,} rows"
        warn(f"Left out {rows} of totals at {self.places(totals)} of {self.source}.")
        return self.only(~totals)

    def only(self, rows: Mask) -> "Table":
        return self if rows.all() else dataclasses.replace(self, cells=self.cells[rows])

    def places(self, rows: Mask) -> str:
        """In words, such as "line 2, line 5"."""
        numbers = self.cells.index[rows]
        more = f" and {len(numbers) - 3:,} more" if len(numbers) > 3 else ""
        return ", ".join(map(self.locate, numbers[:3])) + more

    def refuse(self, wrong: Mask, column: str, complaint: str) -> None:
        """Raise for the first `wrong` row, as "file, line 7, column 'x': 'abc' <complaint>"."""
        if wrong.any():
            row = int(wrong.argmax())
            text = as_text(self._column(column).iloc[row])
            cell = repr(text[:60]) if text.strip() else "an empty cell"
            if text == UNCOMPUTED:
                cell, complaint = "its formula", _RECALCULATE
            raise InputError(
                f"{self.source}, {self.locate(self.cells.index[row])}, column {column!r}: "
                f"{cell} {complaint}"
            )

    def _column(self, column: str) -> pd.Series:
        return self.cells[find_column(self.columns, column, self.source)]


def is_blank(cells: pd.Series) -> Mask:
    if cells.dtype.kind in "biuf":
        return cells.isna().to_numpy()
    codes, distinct = _distinct(cells)
    return np.array([not as_text(each).strip() for each in distinct])[codes]


def first_texts(cells: pd.Series) -> list[str]:
    return [as_text(cell) for cell in cells.iloc[:HEAD_ROWS]]


def labels_of(cells: pd.Series | ArrayLike) -> tuple[Codes, list[str]]:
    codes, distinct = _distinct(pd.Series(cells))
    plain = (unicodedata.normalize("NFC", as_text(each)) for each in distinct)
    trimmed = np.array([text.replace("\xa0", " ").strip() for text in plain], object)
    merged, names = pd.factorize(trimmed)
    return merged[codes], list(names)


def _distinct(cells: pd.Series) -> tuple[Codes, list[Any]]:
    """A log has few distinct cells, so text is examined once for each. Code −1 is an empty cell."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes, values = cells.cat.codes.to_numpy(), cells.cat.categories
    else:
        try:
            codes, values = pd.factorize(cells)
        except TypeError:  # cells that hold lists, as Parquet's may
            codes, values = pd.factorize(cells.astype(str))
    return codes, [*values.tolist(), ""]


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return ""
    if isinstance(value, pd.Timedelta):
        return str(value).removesuffix(" 00:00:00")
    # A column of whole numbers turns into floats once it has a gap.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def warn_of_twins(column: str, names: Sequence[str]) -> None:
    """Of labels that may be one label, typed in two ways."""
    spellings = collections.Counter(map(_likeness, names))
    if twins := [name for name in names if spellings[_likeness(name)] > 1]:
        warn(
            f"In column {column!r}, {some_names(twins)} differ only in case or spacing, or by a "
            "full stop, and are kept apart. If they are the same, spell them alike."
        )


def _likeness(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")


def some_names(names: Sequence[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(repr(name) for name in names[:5]) + more
