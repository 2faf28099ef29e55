"""`jaxbandit allocate`: what split do I use today, and what is the lift?"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jaxbandit._core import checks
from jaxbandit._core.files import replacing
from jaxbandit.cli import _options as options
from jaxbandit.cli._output import check_outputs, save_plot, save_table, say

if TYPE_CHECKING:
    from jaxbandit.experiments import Analysis


def allocate(
    file: options.TableFile,
    *,
    period: Annotated[
        str,
        typer.Option(metavar="COL", help="The column of the periods, in which the split is fixed."),
    ],
    control: Annotated[
        str, typer.Option(metavar="ARM", help="The arm that the others are compared with.")
    ],
    size: options.PlannedSize,
    arm: options.Arm = None,
    reward: options.Reward = None,
    successes: options.Successes = None,
    trials: options.Trials = None,
    mean: options.Mean = None,
    sd: options.Deviation = None,
    looks: Annotated[
        int,
        typer.Option(
            metavar="N",
            help="The number of even looks that were planned. If the periods match them exactly, "
            "the intervals are a little narrower.",
        ),
    ] = 1,
    floor: options.Floor = None,
    soften: options.Soften = 1.0,
    control_share: options.ControlShare = None,
    stop: options.Stop = True,
    alpha: options.Alpha = "0.05",
    waiting: Annotated[
        int,
        typer.Option(metavar="N", help="Leave out the N newest periods, whose outcomes are late."),
    ] = 0,
    new: Annotated[
        list[str] | None,
        typer.Option(metavar="ARM", help="An arm that has no rows yet. Can be repeated."),
    ] = None,
    retire: Annotated[
        list[str] | None,
        typer.Option(metavar="ARM", help="An arm that was switched off. Can be repeated."),
    ] = None,
    minimise: options.Minimise = False,
    cumulative: Annotated[
        bool | None,
        typer.Option("--cumulative/--no-cumulative", help="Whether the rows hold running totals."),
    ] = None,
    empty_as: options.EmptyAs = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Write the split and the lifts (.csv or .json)."),
    ] = None,
    plot: options.Plot = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """What split do I use today? The next shares, the lifts, and whether to stop."""
    if out is not None:
        checks.choice("The ending of --out", out.suffix.lower(), (".csv", ".json"))
    check_outputs(file, out, plot)
    rules = options.design_options(floor, soften, control_share, alpha)

    from jaxbandit.experiments import Design, analyse, even_looks

    now = analyse(
        file,
        Design(even_looks(size, looks), stop="lift" if stop else None, **rules),
        control=control,
        period=period,
        arm=arm,
        reward=reward,
        successes=successes,
        trials=trials,
        mean=mean,
        sd=sd,
        arms=new,
        retired=retire,
        waiting=waiting,
        minimise=minimise,
        cumulative=cumulative,
        empty_as=options.empty_option(empty_as),
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
    )
    say(repr(now))
    if out is not None:
        _save(now, out)
    if plot is not None:
        save_plot(now.plot, plot)


def _save(now: "Analysis", path: Path) -> None:
    if path.suffix.lower() == ".csv":
        rows = now.lifts.assign(stop=now.stop, winner=now.lifts.index == now.winner)
        save_table(now.shares.to_frame().join(rows).reset_index(), path)
        return
    record = {
        "shares": now.shares.to_dict(),
        "stop": now.stop,
        "winner": now.winner,
        "control": now.control,
        "lifts": json.loads(now.lifts.to_json(orient="index", double_precision=15)),  # NaN as null
        "notes": now.notes,
    }
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(record, indent=2) + "\n", "utf-8")
    say(f"Wrote {path}")
