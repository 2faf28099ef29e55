"""Delimited text, compressed or not."""

import bz2
import csv
import functools
import gzip
import io
import itertools
import lzma
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from jaxbandit._core.errors import InputError
from jaxbandit._data.header import (
    HEAD_ROWS,
    MAX_BYTES,
    Header,
    Request,
    find_column,
    find_header,
    records,
    refuse_oversize,
)
from jaxbandit._data.numbers import MISSING, Spellings
from jaxbandit._data.table import Table
from jaxbandit._data.totals import is_total

_LONGEST_LINE = 2**20
_TEXT, _IGNORED, _INFERRED = "object", "S1", None  # how pandas is to read a column


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"{path.name} holds {len(names)} files: unpack it, and give one")
        return archive.open(names[0])


_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def read_delimited(path: Path, request: Request) -> Table:
    if path.suffix.lower() in _UNPACKERS:
        refuse_oversize(path, _unpacked_size(path))
    try:
        return _Text(path, request.encoding or "utf-8-sig", request.named).table(request)
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {request.encoding or 'UTF-8'} text. Save it as UTF-8 CSV, or name "
            "its encoding, as in --encoding cp1252 or --encoding utf-16 (in Python, encoding=)."
        ) from None
    except csv.Error as error:
        raise InputError(f"{path.name} is not a table ({error}): look for a stray quote") from None


def _bytes(path: Path) -> IO[bytes]:
    unpack = _UNPACKERS.get(path.suffix.lower())
    return unpack(path) if unpack else path.open("rb")


def _unpacked_size(path: Path) -> int:
    """Counted no further than the limit."""
    size = 0
    try:
        with _bytes(path) as file:
            while size <= MAX_BYTES and (block := file.read(2**24)):
                size += len(block)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.error) as error:
        raise InputError(
            f"{path.name} cannot be unpacked ({error}): unpack it yourself, or give it the ending "
            "of its real format"
        ) from None
    return size


class _Text:
    """Delimited text that can be read more than once."""

    def __init__(self, path: Path, encoding: str, wanted: Sequence[str]) -> None:
        self.name, self._path, self._encoding = path.name, path, encoding
        with self._open() as file:
            lines = iter(functools.partial(file.readline, _LONGEST_LINE), "")
            head = list(itertools.islice(lines, HEAD_ROWS))
        if not "".join(head).strip():
            raise InputError(f"{self.name} is empty")
        self.header: Header = find_header(head, wanted)
        self._totals: tuple[int, ...] = ()  # rows that say so in a cell beyond the header's

    def table(self, request: Request) -> Table:
        header, decimal = self.header, request.decimal
        text_places = [find_column(header.names, name, self.name) for name in request.labels]
        number_places = [find_column(header.names, name, self.name) for name in request.numbers]
        # Where commas separate the cells, a point is a decimal point. Elsewhere it may not be.
        commas = header.separator == ","
        if decimal is None and not commas:
            first = (cell for place in number_places for cell in header.first_cells(place))
            decimal = Spellings(first).evident_mark()
        kinds: dict[int, str | None] = {
            place: _TEXT if request.also_wants(name, header.first_cells(place)) else _IGNORED
            for place, name in enumerate(header.names)
        }
        kinds |= dict.fromkeys(number_places, _INFERRED if decimal or commas else _TEXT)
        kinds |= dict.fromkeys(text_places, _TEXT)
        with self._open() as file:
            cells = self._parse(file, kinds, decimal or ".")
        cells = cells[[place for place, kind in kinds.items() if kind != _IGNORED]]
        # Not read as categories in the first place, as pandas would then turn 007 into 7.
        for place in (place for place, kind in kinds.items() if kind == _TEXT):
            cells[place] = pd.Categorical.from_codes(*pd.factorize(cells[place].to_numpy()))
        doubtful = "," if commas else ".,"
        table = Table(self.name, header.names, cells, self._locate, decimal, doubtful)
        return table.leaving_out_totals(cells.index.isin(self._totals))

    def _open(self) -> IO[str]:
        try:
            return io.TextIOWrapper(_bytes(self._path), self._encoding, newline="")
        except LookupError:
            raise InputError(
                f"encoding {self._encoding!r} is unknown: try cp1252 or utf-16"
            ) from None

    def _parse(self, file: IO[str], kinds: dict[int, str | None], decimal: str) -> pd.DataFrame:
        header = self.header
        for _ in range(header.lines):
            file.readline()
        # Spare columns catch the cells that pandas would silently drop or shift.
        spare = range(len(kinds), max(map(len, [header.names, *header.first_rows])) + 1)
        given = {place: kind for place, kind in kinds.items() if kind != _INFERRED}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.ParserWarning)
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # `numbers` reads any mix
            try:
                cells = pd.read_csv(
                    file,
                    sep=header.separator,
                    names=[*kinds, *spare],
                    dtype=given | dict.fromkeys(spare, _IGNORED),
                    decimal=decimal,
                    index_col=False,
                    keep_default_na=False,
                    na_values=dict.fromkeys(kinds.keys() - given.keys(), MISSING),
                    skip_blank_lines=False,
                    skipinitialspace=True,
                )
            except pd.errors.ParserError:
                self._refuse_long_rows()
                raise InputError(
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
                raise InputError(
                    f"{self.name}, line {line} has {len(cells)} cells, and the header has {width}. "
                    f"Put quotes around any cell that holds a {self.header.separator!r}."
                ) from None
