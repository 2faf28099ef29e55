"""`jaxbandit show`."""

import json
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from jaxbandit._load import load
from jaxbandit.cli._options import Plot
from jaxbandit.cli._output import check_outputs, save_plot, say


def show(
    file: Annotated[Path, typer.Argument(metavar="FILE.nc", help="A saved result.")],
    plot: Plot = None,
) -> None:
    """Print a saved result, and how it was made."""
    check_outputs(file, plot=plot)
    result = load(file)
    attrs = result.data.attrs
    say(f"{result!r}\n")
    if "comment" in attrs:
        say(attrs["comment"])
    for name, value in result.parameters.items():
        say(textwrap.shorten(f"{name}: {json.dumps(value, ensure_ascii=False)}", 2000))
    versions = ", ".join(" ".join(pair) for pair in json.loads(attrs["versions"]).items())
    say(f"method: {attrs['method']}, on a {attrs['backend']}, with {versions}")
    if plot is not None:
        save_plot(result.plot, plot)
