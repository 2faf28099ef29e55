"""What is asked of a table, and how large it may be."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxbandit._errors import InputError

MAX_BYTES = 2 * 10**9

#: Whether to read a column, given its name and its first cells.
Chooser = Callable[[str, Sequence[str]], bool]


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
