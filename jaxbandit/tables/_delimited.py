"""Delimited text, compressed or not."""

import contextlib
import csv
import functools
import itertools
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from pandas.io.common import get_handle, infer_compression

from jaxbandit.tables._header import HEAD_ROWS, Header, find_column, find_header, records
from jaxbandit.tables._numbers import MISSING, Spellings
from jaxbandit.tables._request import MAX_BYTES, Request, refuse_oversize
from jaxbandit.tables._table import Table
from jaxbandit.tables._totals import is_total

_LONGEST_LINE = 2**20


def read_delimited(path: Path, request: Request) -> Table:
    encoding = request.encoding
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"encoding {encoding!r} is unknown: try cp1252 or utf-16") from None
    if compression := infer_compression(path, "infer"):
        refuse_oversize(path, _unpacked_size(path, compression))
    try:
        return _Text(path, encoding, request.named).table(request)
    except UnicodeError:
        raise ValueError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Save it as UTF-8 CSV, or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16 (in Python, encoding=)."
        ) from None
    except csv.Error as error:
        raise ValueError(f"{path.name} is not a table ({error}): look for a stray quote") from None


def _unpacked_size(path: Path, compression: str) -> int:
    """Counted no further than the limit."""
    size = 0
    try:
        with get_handle(path, "rb", compression=compression, is_text=False) as handles:
            while size <= MAX_BYTES and (block := handles.handle.read(2**24)):
                size += len(block)
    except Exception as error:  # each format has errors of its own
        raise ValueError(
            f"{path.name} cannot be unpacked as {compression} ({error}): unpack it yourself, or "
            "give it the ending of its real format"
        ) from None
    return size


class _Text:
    """Delimited text that can be read more than once."""

    def __init__(self, path: Path, encoding: str | None, wanted: Sequence[str]) -> None:
        self.name, self._path, self._encoding = path.name, path, encoding
        with self._open() as file:
            lines = iter(functools.partial(file.readline, _LONGEST_LINE), "")
            head = [line.lstrip("\ufeff") for line in itertools.islice(lines, HEAD_ROWS)]
        if any("\0" in line for line in head):
            raise UnicodeError
        if not "".join(head).strip():
            raise ValueError(f"{self.name} is empty")
        self.header: Header = find_header(head, wanted)
        self._totals: tuple[int, ...] = ()  # rows that say so in a cell beyond the header's

    def table(self, request: Request) -> Table:
        header, decimal = self.header, request.decimal
        text_places = [find_column(header.names, name, self.name) for name in request.labels]
        number_places = [find_column(header.names, name, self.name) for name in request.numbers]
        # Where commas separate the cells, a point is a decimal point. Elsewhere it may not be.
        commas = header.separator == ","
        if decimal is None and not commas:
            first = (row[at] for row in header.first_rows for at in number_places if at < len(row))
            decimal = Spellings(first).evident_mark()
        kinds = {  # S1: read and ignore
            place: "object" if request.also_wants(name) else "S1"
            for place, name in enumerate(header.names)
        }
        kinds |= dict.fromkeys(text_places + number_places, "object")
        cells = None
        if number_places and (decimal or commas):
            plain = dict.fromkeys(set(number_places) - set(text_places), "float64")
            # If they are not all plain numbers, read them as text: each is understood or named.
            with contextlib.suppress(ValueError):
                cells = self._cells(kinds | plain, decimal or ".")
        if cells is None:
            cells = self._cells(kinds, ".")
        doubtful = "," if commas else ".,"
        table = Table(self.name, header.names, cells, self._locate, decimal, doubtful)
        return table.leaving_out_totals(cells.index.isin(self._totals))

    @contextlib.contextmanager
    def _open(self) -> Iterator[IO[str]]:
        encoding = self._encoding or "utf-8-sig"
        with get_handle(self._path, "r", encoding=encoding, compression="infer") as handles:
            yield handles.handle

    def _cells(self, kinds: dict[int, str], decimal: str) -> pd.DataFrame:
        with self._open() as file:
            top = [file.readline() for _ in range(self.header.lines)]
            # Given a path, pandas reads on several cores. It is trusted to skip one plain line.
            is_plain = not self._encoding and len(top) == 1 and top[0].endswith("\n")
            path = self._path if is_plain else None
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
                    index_col=False,
                    keep_default_na=False,
                    na_values=dict.fromkeys(numbers, MISSING),
                    skiprows=header_rows,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                )
            except pd.errors.ParserError:
                self._refuse_long_rows()
                raise ValueError(
                    f"{self.name} has an unclosed quote or stray separators, by line "
                    f"{max(line for line, _ in self._rows())}: mend it"
                ) from None
        overflows = [np.asarray(cells.pop(place), "S1").view(np.uint8) > 0 for place in spare]
        if (long := np.any(overflows, axis=0)).any():
            self._refuse_long_rows()
            self._totals = tuple(np.flatnonzero(long).tolist())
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

    def _refuse_long_rows(self) -> None:
        width = len(self.header.names)
        for line, cells in self._rows():
            if (beyond := "".join(cells[width:]).strip()) and not is_total(beyond):
                raise ValueError(
                    f"{self.name}, line {line} has {len(cells)} cells, and the header has {width}. "
                    f"Put quotes around any cell that holds a {self.header.separator!r}."
                ) from None
