"""`jaxbandit cluster`: which group is each item in, and what should I measure next?"""

from pathlib import Path
from typing import Annotated

import typer

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit.cli._options import Decimal, Encoding, Plot, Sheet, TableFile, whole_number
from jaxbandit.cli._output import check_outputs, save_plot, save_table


def cluster(
    file: TableFile,
    *,
    item: Annotated[str, typer.Option(metavar="COL", help="The column that names the items.")],
    groups: Annotated[
        str, typer.Option(metavar="K|auto", help="The number of groups, or auto to find it.")
    ],
    features: Annotated[
        str | None,
        typer.Option(
            metavar="COL,...",
            help="The measured columns. By default, numbers but not keys, times or counters.",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column that is not a feature. Can be repeated."),
    ] = None,
    variable: Annotated[
        str | None,
        typer.Option(metavar="COL", help="For a long table: the column that names the features."),
    ] = None,
    value: Annotated[
        str | None, typer.Option(metavar="COL", help="With --variable: the column of values.")
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(
            "--next",
            metavar="BUDGET",
            parser=whole_number,
            help="Share out this many further measurements.",
        ),
    ] = None,
    standardise: Annotated[
        bool,
        typer.Option(
            "--standardise/--no-standardise",
            "--standardize/--no-standardize",
            help="Give each feature a variance of 1, as is done by default.",
        ),
    ] = True,
    seed: Annotated[int, typer.Option(metavar="S", help="For k-means, and the test.")] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write a row for each item.")
    ] = None,
    plot: Plot = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Group the items that FILE measures repeatedly, and say which to measure again."""
    asked = _asked_groups(groups)
    if budget is not None:
        checks.integer("--next", budget, most=10**9)
    check_outputs(file, out, plot)

    import pandas as pd

    from jaxbandit import clustering
    from jaxbandit.cli import _cluster_report as report
    from jaxbandit.cli._cluster_report import draw_items

    names = None if features is None else list(filter(None, map(str.strip, features.split(","))))
    arms = clustering.from_table(
        file,
        item=item,
        features=names,
        ignore=ignore or (),
        variable=variable,
        value=value,
        standardize=standardise,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
    )
    count = clustering.count_groups(arms, seed=seed)
    assignment = clustering.assign(arms, asked or count.n_groups, seed)
    report.describe_columns(arms, file.name)
    report.say_whether_groups_exist(count, asked, arms.n_arms)
    report.describe_groups(assignment)
    table = assignment.table()
    table[["group", "rival"]] += 1
    if budget is not None:
        table["next"] = assignment.next(budget)
    if assignment.labels.any():
        report.list_items(table, item, everything=out is None)
        report.advise(assignment, table, item, are_groups=count.n_groups > 1)
    else:
        table["rival"] = pd.NA
        report.advise_on_one_cloud(assignment)
    if out is not None:
        save_table(report.every_item(table, arms.unusable, item), out)
    if plot is not None:
        save_plot(lambda ax: draw_items(arms, assignment, count.n_groups > 1, ax), plot)


def _asked_groups(text: str) -> int | None:
    if text.strip().lower() == "auto":
        return None
    try:
        number = whole_number(text)
    except ValueError:
        raise InputError(f"--groups is {text!r}: give a whole number, or auto") from None
    return checks.integer("--groups", number, least=2)
