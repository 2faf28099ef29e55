"""`jaxbandit select`: which of my models is the best, and how sure is that?"""

from pathlib import Path
from typing import Annotated

import typer

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit.cli._options import Decimal, Encoding, Sheet, TableFile
from jaxbandit.cli._output import check_outputs, save_table

_METRICS = "error, accuracy, balanced-accuracy, brier, log-loss, absolute-error, squared-error"


def select(
    file: TableFile,
    *,
    losses: Annotated[
        bool, typer.Option("--losses", help="The cells are losses: lower is better.")
    ] = False,
    scores: Annotated[
        bool, typer.Option("--scores", help="The cells are scores: higher is better.")
    ] = False,
    label: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The true labels. The other cells are predictions."),
    ] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"With --label: {_METRICS}.")
    ] = None,
    ends: Annotated[
        tuple[float, float] | None,
        typer.Option(
            "--range",
            metavar="LOW HIGH",
            help="Of the losses or scores, if it is not 0 1, or of the amounts. HIGH may be inf.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="COL", help="For a row per model and example: the model's name."),
    ] = None,
    example: Annotated[
        str | None, typer.Option(metavar="COL", help="With --model: the example's name.")
    ] = None,
    value: Annotated[
        str | None, typer.Option(metavar="COL", help="With --model: the loss, score or prediction.")
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(
            metavar="COL",
            help="Examples that share this column's value go together, as a source's.",
        ),
    ] = None,
    independent: Annotated[
        bool,
        typer.Option(
            "--independent", help="The examples come in no groups, whatever it looks like."
        ),
    ] = False,
    delta: Annotated[
        float, typer.Option(metavar="D", help="The chance that the intervals, or a bound, fail.")
    ] = 0.05,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column that is not a model. Can be repeated."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write a row for each model.")
    ] = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Which model is the best? FILE has a column per model, and a row per validation example."""
    if losses + scores + (label is not None) != 1:
        raise InputError(
            "Give either --losses or --scores, if the cells are those, or --label COL, if they are "
            "predictions. Predictions of 0 and 1 look just like losses."
        )
    if metric is not None and label is None:
        raise InputError("--metric judges predictions: give --label COL too, or leave it out")
    if model is None and (example or value):
        raise InputError("--example and --value are for a long table: give --model COL too")
    if group is not None and independent:
        raise InputError(
            "--independent says that there are no groups: give it or --group, not both"
        )
    delta = checks.fraction("--delta", delta)
    check_outputs(file, out)

    from jaxbandit._data import Long, ModelTable, Scale
    from jaxbandit._studies.selection.metrics import METRICS, checked_metric, chosen_in
    from jaxbandit.cli import _select_report as report

    metric, long = checked_metric(metric), None if model is None else Long(model, example, value)
    reading = {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    table = ModelTable.read(file, ignore or (), long, label, group, independent, **reading)
    choice = chosen_in(table, scores, ends, label, metric, independent)
    heading = METRICS[metric or "error"] if label else f"mean {Scale(scores).noun}"

    ranking = choice.ranking(delta)
    report.conclude(choice, ranking, delta)
    report.tabulate(choice, ranking, heading, delta)
    report.bound_the_cost(choice, delta)
    if out is not None:
        rows = ranking.rename(columns={"mean": heading}).rename_axis("model").reset_index()
        save_table(rows, out)
