"""What is asked of a table, and how large it may be."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

MAX_BYTES = 2 * 10**9


class Request(NamedTuple):
    """The columns to read, and how. `others` is all the rest, or those whose names it matches."""

    labels: Sequence[str] = ()
    numbers: Sequence[str] = ()
    others: bool | re.Pattern[str] = False
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    @property
    def named(self) -> list[str]:
        return [*self.labels, *self.numbers]

    def also_wants(self, name: str) -> bool:
        return self.others if isinstance(self.others, bool) else bool(self.others.search(name))


def refuse_oversize(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"{path.name} holds {size / 1e9:.1f} GB or more, over the limit of 2 GB for a table: "
            "keep only the columns in use, or sum the rows first"
        )
