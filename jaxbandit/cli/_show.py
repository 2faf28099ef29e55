"""`jaxbandit show`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxbandit._core.errors import InputError
from jaxbandit.cli._options import Plot
from jaxbandit.cli._output import check_outputs, save_plot, save_table, say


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
    from jaxbandit.cli import _show_report as report

    result = load(file)
    if not experiment:
        try:
            report.describe(result)
        except (LookupError, AttributeError) as error:  # of a file that has no checksum
            raise not_a_result(file) from error
    elif "experiment" in result.data.attrs:
        say(result.data.attrs["experiment"].removesuffix("\n"))
    else:
        raise InputError(f"{file} was not made from an experiment file: leave out --experiment")
    if csv is not None:
        save_table(report.tidy(result, field).reset_index(), csv)
    if plot is not None:
        save_plot(result.plot, plot)
