"""`jaxbandit show`."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit.cli._options import Plot
from jaxbandit.cli._output import check_outputs, save_plot, save_table, say

if TYPE_CHECKING:
    import pandas as pd

    from jaxbandit._results import Result


def show(
    file: Annotated[Path, typer.Argument(metavar="FILE.nc", help="A saved result.")],
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Export the summary as tidy CSV.")
    ] = None,
    field: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Export this field instead, such as regret. Can be repeated."
        ),
    ] = None,
    experiment: Annotated[
        bool, typer.Option("--experiment", help="Print only the experiment file that made it.")
    ] = False,
    plot: Plot = None,
) -> None:
    """Print a saved result, and how it was made."""
    check_outputs(file, csv, plot)
    if field and csv is None:
        raise InputError("--field chooses what to export: add --csv FILE.csv")

    from jaxbandit._results import not_a_result
    from jaxbandit._studies.loading import load

    result = load(file)
    if not experiment:
        try:
            _describe(result)
        except (LookupError, AttributeError) as error:  # of a file that has no checksum
            raise not_a_result(file) from error
    elif "experiment" in result.data.attrs:
        say(result.data.attrs["experiment"].removesuffix("\n"))
    else:
        raise InputError(f"{file} was not made from an experiment file: leave out --experiment")
    if csv is not None:
        save_table(_tidy(result, field).reset_index(), csv)
    if plot is not None:
        save_plot(result.plot, plot)


def _describe(result: "Result") -> None:
    attrs = result.data.attrs
    say(f"{result!r}\n")
    if "comment" in attrs:
        say(attrs["comment"])
    for name, value in result.parameters.items():
        say(textwrap.shorten(f"{name}: {json.dumps(value, ensure_ascii=False)}", 2000))
    for name in ("method", "backend"):
        say(f"{name}: {attrs.get(name, 'varies')}")
    versions = json.loads(attrs.get("versions", "{}"))
    say(f"versions: {', '.join(map(' '.join, versions.items()))}")
    if "experiment" in attrs:
        say(f"\nThe experiment file:\n\n{attrs['experiment']}")


def _tidy(result: "Result", fields: list[str] | None) -> "pd.DataFrame":
    if not fields:
        return result.summary()
    data = result.data[[checks.choice("--field", name, result.data.data_vars) for name in fields]]
    if any(set(each.dims) != set(data.dims) for each in data.values()):
        raise InputError(f"The fields {fields} have different dims: export them one at a time")
    return data.to_dataframe(dim_order=data[fields[0]].dims).dropna(how="all")
