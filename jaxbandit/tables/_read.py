"""From a path or a data frame to a `Table`."""

import contextlib
import csv
import dataclasses
import functools
import io
import itertools
import os
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
import pandas as pd

from jaxbandit import _checks
from jaxbandit.tables._header import Header, find_column, find_header, records
from jaxbandit.tables._numbers import MISSING, Spellings
from jaxbandit.tables._table import Table, is_blank

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_MAX_BYTES = 2 * 10**9
_HEAD_LINES = 200  # where the header is looked for
_LONGEST_LINE = 2**20
_WORKBOOKS = (".xlsx", ".xlsm")


def read_table(
    source: Source,
    *,
    labels: Sequence[str] = (),
    numbers: Sequence[str] = (),
    others: bool = False,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read the columns named in `labels` and `numbers`, and with `others` all the rest as well.

    Rows in which all of those are empty are dropped.
    """
    _checks.choice("decimal", decimal, (None, ".", ","))
    if isinstance(source, pd.DataFrame):
        table = _from_frame(source, decimal)
    elif isinstance(source, str | os.PathLike):
        table = _from_file(Path(source).expanduser(), labels, numbers, others, decimal, encoding)
    else:
        raise TypeError(f"source must be a path or a data frame, got {type(source).__name__}")
    places = [find_column(table.columns, name, table.source) for name in (*labels, *numbers)]
    if len(set(places)) < len(places):
        raise ValueError(f"One column is named for two purposes: {[*labels, *numbers]}")
    cells = table.cells if others else table.cells[places]
    blank = np.all([is_blank(cells[place]) for place in cells], axis=0)
    if blank.all():
        raise ValueError(f"{table.source} has a header but no rows of data")
    return dataclasses.replace(table, cells=cells[~blank] if blank.any() else cells)


def _from_frame(frame: pd.DataFrame, decimal: str | None) -> Table:
    index = frame.index
    frame = frame.reset_index([name for name in index.names if name and name not in frame.columns])
    cells = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    columns = [str(name) for name in frame.columns]
    return Table("The data frame", columns, cells, lambda row: f"row {index[row]}", decimal)


def _from_file(
    path: Path,
    labels: Sequence[str],
    numbers: Sequence[str],
    others: bool,
    decimal: str | None,
    encoding: str | None,
) -> Table:
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise ValueError(f"{path} {problem}: give the path of a CSV or .xlsx file")
    _refuse_oversize(path, path.stat().st_size)
    try:
        text = _Text(path, encoding, [*labels, *numbers])
        return text.table(labels, numbers, others, decimal)
    except UnicodeError:
        raise ValueError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Save it as UTF-8 CSV, or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16 (in Python, encoding=)."
        ) from None
    except csv.Error as error:
        raise ValueError(f"{path.name} is not a table ({error}): look for a stray quote") from None


def _refuse_oversize(path: Path, size: int) -> None:
    if size > _MAX_BYTES:
        raise ValueError(
            f"{path.name} holds {size / 1e9:.1f} GB, over the limit of 2 GB for a table: "
            "keep only the columns in use, or sum the rows first"
        )


def _opener(path: Path, encoding: str | None) -> Callable[[], IO[str]]:
    if path.suffix.lower() in _WORKBOOKS:
        return functools.partial(io.StringIO, _first_sheet(path), newline="")
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"encoding {encoding!r} is unknown: try cp1252 or utf-16") from None
    return functools.partial(path.open, encoding=encoding or "utf-8-sig", newline="")


def _first_sheet(path: Path) -> str:
    """As CSV text, so that a workbook is then read by the same rules."""
    try:
        with zipfile.ZipFile(path) as archive:
            _refuse_oversize(path, sum(part.file_size for part in archive.infolist()))
        sheet = pd.read_excel(path, header=None, dtype=object, na_filter=False, engine="openpyxl")
    except (zipfile.BadZipFile, KeyError):
        raise ValueError(
            f"{path.name} is not an Excel workbook: save it again, or as CSV"
        ) from None
    return sheet.to_csv(header=False, index=False)


class _Text:
    """Delimited text that can be read more than once."""

    def __init__(self, path: Path, encoding: str | None, wanted: Sequence[str]) -> None:
        self.name, self._open = path.name, _opener(path, encoding)
        self._utf8_path = None if encoding or path.suffix.lower() in _WORKBOOKS else path
        with self._open() as file:
            lines = iter(functools.partial(file.readline, _LONGEST_LINE), "")
            head = [line.lstrip("\ufeff") for line in itertools.islice(lines, _HEAD_LINES)]
        if any("\0" in line for line in head):
            raise UnicodeError
        if not "".join(head).strip():
            raise ValueError(f"{self.name} is empty")
        self.header: Header = find_header(head, wanted)

    def table(
        self, labels: Sequence[str], numbers: Sequence[str], others: bool, decimal: str | None
    ) -> Table:
        header, width = self.header, len(self.header.names)
        text_places = [find_column(header.names, name, self.name) for name in labels]
        number_places = [find_column(header.names, name, self.name) for name in numbers]
        # Where commas separate the cells, a point is a decimal point. Elsewhere it may not be.
        commas = header.separator == ","
        if decimal is None and not commas:
            first = (row[at] for row in header.first_rows for at in number_places if at < len(row))
            decimal = Spellings(first).evident_mark()
        kinds = dict.fromkeys(range(width), "object" if others else "S1")  # S1: read and ignore
        kinds |= dict.fromkeys(text_places + number_places, "object")
        cells = None
        if number_places and (decimal or commas):
            plain = dict.fromkeys(set(number_places) - set(text_places), "float64")
            # If they are not all plain numbers, read them as text: each is understood or named.
            with contextlib.suppress(ValueError):
                cells = self._cells(kinds | plain, decimal or ".")
        if cells is None:
            cells = self._cells(kinds, ".")
        return Table(self.name, header.names, cells, self._locate, decimal, "," if commas else ".,")

    def _cells(self, kinds: dict[int, str], decimal: str) -> pd.DataFrame:
        with self._open() as file:
            top = [file.readline() for _ in range(self.header.lines)]
            # Given a path, pandas reads on several cores. It is trusted to skip one plain line.
            path = self._utf8_path if len(top) == 1 and top[0].endswith("\n") else None
            cells = self._parse(path or file, kinds, decimal, header_rows=1 if path else 0)
        # Not read as categories in the first place, as pandas would then turn 007 into 7.
        for place in (place for place, kind in kinds.items() if kind == "object"):
            cells[place] = pd.Categorical.from_codes(*pd.factorize(cells[place].to_numpy()))
        return cells

    def _parse(
        self, source: Path | IO[str], kinds: dict[int, str], decimal: str, header_rows: int
    ) -> pd.DataFrame:
        header = self.header
        # Spare columns catch the cells that pandas would silently drop or shift.
        spare = range(len(kinds), max(map(len, [header.names, *header.first_rows])) + 1)
        numbers = (place for place, kind in kinds.items() if kind == "float64")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.ParserWarning)
            try:
                cells = pd.read_csv(
                    source,
                    sep=header.separator,
                    names=[*kinds, *spare],
                    dtype=kinds | dict.fromkeys(spare, "S1"),
                    decimal=decimal,
                    compression=None,
                    index_col=False,
                    keep_default_na=False,
                    na_values=dict.fromkeys(numbers, MISSING),
                    skiprows=header_rows,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                )
            except pd.errors.ParserError:
                raise ValueError(self._malformed()) from None
        if any(np.asarray(cells.pop(place), "S1").view(np.uint8).any() for place in spare):
            raise ValueError(self._malformed())
        return cells

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each record below the header, with the line that it starts on."""
        start = self.header.lines + 1
        with self._open() as file:
            for end, cells in records(file, self.header.separator):
                if end >= start:
                    yield start, cells
                    start = end + 1

    def _locate(self, row: int) -> str:
        return f"line {next(itertools.islice(self._rows(), row, None))[0]}"

    def _malformed(self) -> str:
        width, line = len(self.header.names), 0
        for line, cells in self._rows():
            if "".join(cells[width:]).strip():
                return (
                    f"{self.name}, line {line} has {len(cells)} cells, and the header has {width}. "
                    f"Put quotes around any cell that holds a {self.header.separator!r}."
                )
        return f"{self.name} has an unclosed quote or stray separators, by line {line}: mend it"
