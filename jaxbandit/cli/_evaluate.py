"""`jaxbandit evaluate`: what would another policy have earned, on the traffic of my log?"""

from pathlib import Path
from typing import Annotated, Any

import typer

from jaxbandit._core import checks
from jaxbandit.cli._options import (
    Cumulative,
    Decimal,
    EmptyAs,
    Encoding,
    Minimise,
    Plot,
    Sheet,
    Successes,
    Trials,
    empty_option,
)
from jaxbandit.cli._output import check_outputs, save_plot, save_table


def evaluate(
    file: Annotated[
        Path, typer.Argument(metavar="LOG", help="A CSV, .xlsx or Parquet file of past decisions.")
    ],
    *,
    arm: Annotated[str, typer.Option(metavar="COL", help="The arm that was chosen.")],
    reward: Annotated[str | None, typer.Option(metavar="COL", help="What it paid.")] = None,
    successes: Successes = None,
    trials: Trials = None,
    probability: Annotated[
        str | None, typer.Option(metavar="COL", help="The chance with which it was chosen.")
    ] = None,
    uniform: Annotated[
        bool, typer.Option("--uniform", help="Instead: every arm was always equally likely.")
    ] = False,
    period: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Instead: the split was set for each of these periods."),
    ] = None,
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
    empty_as: EmptyAs = None,
    cumulative: Cumulative = False,
    pool: Annotated[
        bool, typer.Option("--pool", help="Add up the counts, even if they only grow.")
    ] = False,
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
    """What would another policy have earned? LOG has past decisions, or counts of them."""
    level = checks.fraction("--level", level)
    check_outputs(file, out, plot)

    import pandas as pd

    from jaxbandit import contextual
    from jaxbandit._studies.logs.log import estimates_of
    from jaxbandit.cli import _evaluate_report as report

    log = contextual.Log(
        file,
        arm,
        reward,
        probability,
        uniform=uniform,
        period=period,
        successes=successes,
        trials=trials,
        cumulative=cumulative,
        pool=pool,
        context=context,
        empty_as=empty_option(empty_as),
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
    )
    targets: dict[str, Any] = {f"always {name}": name for name in always or ()}
    targets |= {f"following {name}": log.column(name) for name in choices or ()}
    if even or not targets:
        targets["even traffic"] = dict.fromkeys(log.arms, 1 / len(log.arms))
    verdict = report.Verdict.of(log, targets, level, minimise)
    tables = {name: estimates_of(log, target, None, level) for name, target in targets.items()}

    arms, measure = log.summary(), reward or f"{successes} per trial"
    decisions = int(arms.rows.sum())
    logged = float(arms.rows @ arms.mean_reward / decisions)
    report.conclude(verdict, measure)
    report.introduce(log, decisions, measure, logged)
    for name, table in tables.items():
        report.tabulate(name, table, level, decisions)
    if out is not None:
        save_table(pd.concat(tables, names=["policy"]).reset_index(), out)
    if plot is not None:
        save_plot(lambda ax: report.draw(ax, tables, measure, logged, level), plot)
