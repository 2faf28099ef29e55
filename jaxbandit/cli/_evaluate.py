"""`jaxbandit evaluate`: what would another policy have earned, on the traffic of my log?"""

from pathlib import Path
from typing import Annotated, Any

import typer

from jaxbandit import _checks
from jaxbandit.cli._options import Decimal, Encoding, Minimise, Plot, Sheet
from jaxbandit.cli._output import check_outputs, save_plot, save_table


def evaluate(
    file: Annotated[
        Path, typer.Argument(metavar="LOG", help="A CSV, .xlsx or Parquet file of past decisions.")
    ],
    *,
    arm: Annotated[str, typer.Option(metavar="COL", help="The arm that was chosen.")],
    reward: Annotated[str, typer.Option(metavar="COL", help="What it paid.")],
    probability: Annotated[
        str | None, typer.Option(metavar="COL", help="The chance with which it was chosen.")
    ] = None,
    uniform: Annotated[
        bool, typer.Option("--uniform", help="Instead: every arm was always equally likely.")
    ] = False,
    always: Annotated[
        list[str] | None,
        typer.Option(metavar="ARM", help="Judge always choosing this arm. Can be repeated."),
    ] = None,
    choices: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Judge the arms that this column chose. Can be repeated."),
    ] = None,
    even: Annotated[
        bool, typer.Option("--even", help="Judge even traffic, which is the default.")
    ] = False,
    context: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL", help="A column that was known before the choice. Can be repeated."
        ),
    ] = None,
    empty_as: Annotated[
        float | None, typer.Option(metavar="X", help="The value of an empty reward.")
    ] = None,
    level: Annotated[float, typer.Option(metavar="L", help="Of the intervals.")] = 0.95,
    minimise: Minimise = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write a row for each estimate.")
    ] = None,
    plot: Plot = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """What would another policy have earned? LOG has a row for each past decision."""
    level = _checks.fraction("--level", level)
    check_outputs(file, out, plot)

    import pandas as pd

    from jaxbandit import contextual
    from jaxbandit.cli import _evaluate_report as report

    log = contextual.Log(
        file,
        arm,
        reward,
        probability,
        uniform=uniform,
        context=context,
        empty_as=empty_as,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
    )
    targets: dict[str, Any] = {f"always {name}": name for name in always or ()}
    targets |= {f"following {name}": log.column(name) for name in choices or ()}
    if even or not targets:
        targets["even traffic"] = dict.fromkeys(log.arms, 1 / len(log.arms))
    jointly = 1 - (1 - level) / len(targets)  # Bonferroni's rule, as a reader picks the best
    tables = {name: log._estimates(target, None, level) for name, target in targets.items()}
    gains = {name: log.compare(target, level=jointly) for name, target in targets.items()}

    arms = log.summary()
    logged = float(arms.rows @ arms.mean_reward / len(log))
    report.introduce(log, reward, logged)
    for name, table in tables.items():
        report.tabulate(name, table, level, len(log))
    report.conclude(gains, reward, level, minimise)
    if out is not None:
        save_table(pd.concat(tables, names=["policy"]).reset_index(), out)
    if plot is not None:
        save_plot(lambda ax: report.draw(ax, tables, reward, logged, level), plot)
