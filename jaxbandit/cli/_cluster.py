"""`jaxbandit cluster`: which group is each item in, and what should I measure next?"""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from jaxbandit import _checks, clustering
from jaxbandit.cli import _cluster_report as report
from jaxbandit.cli._options import Decimal, Encoding, Sheet, TableFile, whole_number
from jaxbandit.cli._output import check_outputs, say
from jaxbandit.results import replacing
from jaxbandit.tables import csv_text


def cluster(
    file: TableFile,
    *,
    item: Annotated[str, typer.Option(metavar="COL", help="The column that names the items.")],
    groups: Annotated[
        int, typer.Option(metavar="K", parser=whole_number, help="The number of groups.")
    ],
    features: Annotated[
        str | None,
        typer.Option(
            metavar="COL,...",
            help="The measured columns. By default, numbers but not keys, times or counters.",
        ),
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
    seed: Annotated[int, typer.Option(metavar="S", help="For the starts of k-means.")] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write a row for each item.")
    ] = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Group the items that FILE measures repeatedly, and say which to measure again."""
    _checks.integer("--groups", groups, least=2)
    if budget is not None:
        _checks.integer("--next", budget, most=10**9)
    check_outputs(file, out)
    names = None if features is None else list(filter(None, map(str.strip, features.split(","))))
    arms = clustering.from_table(
        file,
        item=item,
        features=names,
        standardize=standardise,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
    )
    report.describe_columns(arms, file.name)
    assignment = clustering.assign(arms, groups, seed)
    table = assignment.table()
    table[["group", "rival"]] += 1
    if budget is not None:
        table["next"] = assignment.next(budget)
    report.list_items(table, item, everything=out is None)
    report.advise(assignment, table, item)
    if out is not None:
        with replacing(out) as scratch:
            scratch.write_text(csv_text(_every_item(table, arms.unusable, item)), "utf-8")
        say(f"Wrote {out}")


def _every_item(table: pd.DataFrame, unusable: list[str], item: str) -> pd.DataFrame:
    """An item that could not be grouped keeps its row, with empty cells."""
    whole = table.astype(dict.fromkeys(table.select_dtypes("integer"), "Int64"))
    whole = whole.reindex([*table.index, *unusable])
    return whole.rename_axis("item" if item in table else item).reset_index()
