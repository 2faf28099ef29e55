"""What is asked of a table, and how to find its separator, its header and its columns."""

import collections
import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError

HEAD_ROWS = 200  # where the header is looked for
_SEPARATORS = ",;\t|"
MAX_BYTES = 2 * 10**9
#: Whether to read a column, given its name and its first cells.
Chooser = Callable[[str, Sequence[str]], bool]


class Header(NamedTuple):
    separator: str
    names: list[str]
    lines: int  # from the top of the file to the end of the header
    first_rows: list[list[str]]

    def first_cells(self, place: int) -> list[str]:
        return [row[place] for row in self.first_rows if place < len(row)]


def records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's cells, with the number of the line that it ends on."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader)


def find_header(lines: Sequence[str], wanted: Sequence[str]) -> Header:
    """Of all the ways to split the first `lines`, the one that looks most like a table."""
    candidates = []
    for separator in _SEPARATORS:
        ends, rows = zip(*records(lines, separator), strict=True)
        number, rank = header_row(rows, wanted)
        names = [name.removeprefix("\ufeff").strip() for name in rows[number]]
        candidates.append((rank, Header(separator, names, ends[number], list(rows[number + 1 :]))))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def header_row(rows: Sequence[list[str]], wanted: Sequence[str]) -> tuple[int, tuple[int, ...]]:
    """The number of the row that names the columns, and how much the rows look like a table."""
    keys = {_key(name) for name in wanted}
    widths = collections.Counter(len(cells) for cells in rows if any(cells))
    width, regular = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))

    def merit(number: int) -> tuple[int, bool]:
        # A title is narrower than the table. A header may lack the name of an index column.
        filled = [cell for cell in rows[number] if cell.strip()]
        full = len(filled) >= max(width - 1, min(width, 2), 1)
        return len(keys.intersection(map(_key, filled))), full

    number = max(range(len(rows)), key=merit)  # the first of the best
    return number, (merit(number)[0], len(rows[number]) > 1, regular, len(rows[number]))


def find_column(names: Sequence[str], wanted: object, source: str) -> int:
    """The place of a column. Letter case and spacing matter only to tell two columns apart."""
    exact = [place for place, name in enumerate(names) if name == str(wanted)]
    places = exact or [place for place, name in enumerate(names) if _key(name) == _key(wanted)]
    if not places:
        listed = checks.alternatives(wanted, filter(None, names))
        raise InputError(f"{source} has no column {wanted!r}. {listed}")
    if len(places) > 1:
        raise InputError(f"{source} has {len(places)} columns named {wanted!r}: rename all but one")
    return places[0]


def words_of(name: str) -> str:
    """A name in plain lower-case words, so that userID and User-Id are both "user id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def _key(name: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().replace("_", " ").split())


class Request(NamedTuple):
    """The columns to read, and how. `others` is all the rest, none of them, or a choice."""

    labels: Sequence[str] = ()
    numbers: Sequence[str] = ()
    others: bool | Chooser = False
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    @property
    def named(self) -> list[str]:
        return [*self.labels, *self.numbers]

    def also_wants(self, name: str, first_cells: Sequence[str]) -> bool:
        return self.others if isinstance(self.others, bool) else self.others(name, first_cells)


def refuse_oversize(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path.name} holds {size / 1e9:.1f} GB or more, over the limit of 2 GB for a table: "
            "keep only the columns in use, or sum the rows first"
        )
