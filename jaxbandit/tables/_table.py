"""A user's table: its columns as labels or numbers, and errors that name the cell."""

import collections
import dataclasses
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxbandit._checks import Floats
from jaxbandit.tables._header import find_column
from jaxbandit.tables._numbers import Spellings

_TOTALS = ("total", "totals", "grand total", "sum", "all", "overall")
Mask = NDArray[np.bool_]


class Groups(NamedTuple):
    """The usable `rows` of a table, and for each of them the place of its label in `names`."""

    rows: Mask
    codes: NDArray[np.intp]
    names: list[str]


@dataclasses.dataclass(frozen=True)
class Table:
    """`cells` has the columns that were read, keyed by their place in `columns`.

    Its index numbers the records, and `locate` turns such a number into words, like "line 7".
    `decimal` is the mark if it is known; otherwise `doubtful` holds those that may group digits.
    """

    source: str
    columns: list[str]
    cells: pd.DataFrame
    locate: Callable[[int], str]
    decimal: str | None = None
    doubtful: str = ","

    def numbers(self, column: str) -> Floats:
        """A column as float64, with NaN where a cell is empty. Words and infinities are refused."""
        cells, mark = self._column(column), self.decimal
        if cells.dtype.kind in "biuf":
            values = cells.to_numpy(np.float64, na_value=np.nan)
        else:
            codes, texts = _distinct(cells)
            spellings = Spellings(texts)
            mark = mark or spellings.evident_mark()
            if mark is None:
                self.refuse(
                    spellings.depend_on(self.doubtful)[codes],
                    column,
                    "is ambiguous: its mark may be a decimal mark or a thousands separator. Name "
                    "the decimal mark with --decimal . or --decimal , (in Python, decimal=).",
                )
            values = spellings.read(mark or ".")[codes]
        style = " with a decimal comma" if mark == "," else ""
        self.refuse(np.isinf(values), column, f"is not a finite number{style}. Mend or empty it.")
        return values

    def counts(self, column: str) -> Floats:
        """Like `numbers`, for whole numbers that are not negative."""
        values = self.numbers(column)
        wrong = (values < 0) | (np.floor(values) < values)
        self.refuse(wrong, column, "is not a count. It must be a whole number, 0 or more.")
        return values

    def labels(self, column: str) -> tuple[NDArray[np.intp], list[str]]:
        """For each row, the place of its text in a list of the distinct texts, trimmed."""
        codes, texts = _distinct(self._column(column))
        plain = (unicodedata.normalize("NFC", text).replace("\xa0", " ").strip() for text in texts)
        trimmed = np.array(list(plain), object)
        merged, names = pd.factorize(trimmed)
        return merged[codes], list(names)

    def groups(self, column: str, usable: Mask, lacking: str) -> Groups:
        """Group the `usable` rows by their label, and say aloud how many rows are `lacking`."""
        codes, names = self.labels(column)
        named = np.array([name != "" for name in names], bool)[codes]
        self.refuse(usable & ~named, column, "stands beside a value. Fill it in or delete the row.")
        if not usable.any():
            raise ValueError(f"{self.source} has no usable row: every row has no {lacking}")
        used, present = pd.factorize(codes if usable.all() else codes[usable])
        if skipped := int(np.count_nonzero(named & ~usable)):
            lost = [names[code] for code in np.setdiff1d(pd.unique(codes[named]), present)]
            also = f" That leaves nothing of {column} {_some(lost)}." if lost else ""
            rows = "1 row" if skipped == 1 else f"{skipped:,} rows"
            warnings.warn(f"Skipped {rows} with no {lacking} in {self.source}.{also}", stacklevel=2)
        kept = [names[code] for code in present]
        spellings = collections.Counter(map(_likeness, kept))
        if twins := [name for name in kept if spellings[_likeness(name)] > 1]:
            warnings.warn(
                f"In column {column!r}, {_some(twins)} differ only in case or spacing, and are "
                "kept "
                "apart. If they are the same, spell them alike.",
                stacklevel=2,
            )
        return Groups(usable, used, kept)

    def without_totals(self, label: str, numbers: Sequence[str]) -> "Table":
        """Drop a last row that adds up the rows above it, unless that may be a coincidence."""
        if len(self.cells) < 3:
            return self
        name = str(self._column(label).iloc[-1]).strip().casefold().rstrip(":")
        if name not in _TOTALS and not (len(numbers) > 1 and (not name or len(self.cells) > 3)):
            return self
        columns = [self.numbers(column) for column in numbers]
        if not all(np.isclose(np.nansum(values[:-1]), values[-1], 1e-9, 0) for values in columns):
            return self
        where = self.locate(self.cells.index[-1])
        warnings.warn(f"Left out the row of totals at {where} of {self.source}.", stacklevel=2)
        return dataclasses.replace(self, cells=self.cells.iloc[:-1])

    def refuse(self, wrong: Mask, column: str, complaint: str) -> None:
        """Raise for the first `wrong` row, as "file, line 7, column 'x': 'abc' <complaint>"."""
        if wrong.any():
            row = int(wrong.argmax())
            text = _text(self._column(column).iloc[row])
            raise ValueError(
                f"{self.source}, {self.locate(self.cells.index[row])}, column {column!r}: "
                f"{repr(text[:60]) if text.strip() else 'an empty cell'} {complaint}"
            )

    def _column(self, column: str) -> pd.Series:
        return self.cells[find_column(self.columns, column, self.source)]


def is_blank(cells: pd.Series) -> Mask:
    if cells.dtype.kind in "biuf":
        return cells.isna().to_numpy()
    codes, texts = _distinct(cells)
    return np.array([not text.strip() for text in texts])[codes]


def _distinct(cells: pd.Series) -> tuple[NDArray[np.intp], list[str]]:
    """A log has few distinct cells, so text is examined once for each. Code −1 is an empty cell."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes, values = cells.cat.codes.to_numpy(), cells.cat.categories
    else:
        codes, values = pd.factorize(cells)
    return codes, [*map(_text, values.tolist()), ""]


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    # A column of whole numbers turns into floats once it has a gap.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _likeness(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(repr(name) for name in names[:5]) + more
