"""What commands print, and the files that they write."""

import contextlib
import math
import os
import re
import tempfile
import textwrap
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.files import replacing, writable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from jaxbandit._results import Result

_PLOT_SUFFIXES = (".png", ".pdf", ".svg")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "", error: bool = False, colour: str | None = None) -> None:
    try:
        typer.secho(_printable(text), err=error, fg=colour)
    except BrokenPipeError:  # a reader such as `head` has had enough, but files are still to write
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2 if error else 1)


def _printable(text: str) -> str:
    """A control character in a user's label must not drive the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: repr(match[0])[1:-1], text)


def say_paragraph(text: str) -> None:
    say(textwrap.fill(text, 100, subsequent_indent="  ", break_on_hyphens=False))


def say_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The first column is aligned to the left, and the others, the figures, to the right."""
    from jaxbandit._results import laid_out

    say(laid_out(header, [list(map(_printable, row)) for row in rows]))


def decimals(size: float, significant: int) -> int:
    """How many it takes to show that many digits of a number of this size."""
    return max(0, significant - 1 - math.floor(math.log10(size))) if size > 0 else 0


def percent(chance: float) -> str:
    """A chance that was estimated is never shown as impossible, or as certain."""
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def check_outputs(
    source: Path | Collection[Path], out: Path | None = None, plot: Path | None = None
) -> None:
    """Refuse, before any work, outputs that cannot be written or that would destroy a file."""
    if plot is not None:
        checks.choice("The ending of --plot", plot.suffix.lower(), _PLOT_SUFFIXES)
    paths = [writable(path).resolve() for path in (out, plot) if path is not None]
    inputs = [each.expanduser() for each in ([source] if isinstance(source, Path) else source)]
    if len(set(paths)) < len(paths) or any(_are_one(a, b) for a in paths for b in inputs):
        raise InputError("An output would overwrite the input or the other output: rename it")


def _are_one(first: Path, second: Path) -> bool:
    """Under any spelling or link."""
    return os.path.exists(second) and first.exists() and first.samefile(second)  # noqa: PTH110


def save_result(result: "Result", path: Path, raw_data: bool = False) -> None:
    """If that fails, the finished study is kept in the system's temporary folder."""
    try:
        result.save(path, raw_data=raw_data)
    except (OSError, InputError) as error:
        spare = Path(tempfile.mkdtemp(prefix="jaxbandit-")) / path.name
        with contextlib.suppress(OSError):
            result.save(spare, raw_data=raw_data)
        kept = f" The result is in {spare} instead." * spare.exists()
        raise OSError(f"{str(error).removesuffix('.')}.{kept}") from error
    say(f"Wrote {path}")


def save_table(rows: "pd.DataFrame", path: Path) -> None:
    from jaxbandit._data import csv_text

    with replacing(path) as scratch:
        scratch.write_text(csv_text(rows), "utf-8")
    say(f"Wrote {path}")


def save_plot(draw: Callable[["Axes"], object], path: Path) -> None:
    """Call `draw(ax)` on a figure that needs no screen, and write it."""
    from matplotlib.figure import Figure

    from jaxbandit._results import style

    figure = Figure(**style.figure_options())
    draw(figure.add_subplot())
    with replacing(path) as scratch:
        figure.savefig(scratch)
    say(f"Wrote {path}")
