"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from jaxbandit._core.errors import InputError

TableFile = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, .xlsx or Parquet file.")]
Arm = Annotated[str | None, typer.Option(metavar="COL", help="The column that names the arms.")]
Reward = Annotated[str | None, typer.Option(metavar="COL", help="For a log: each row's reward.")]
Successes = Annotated[
    str | None, typer.Option(metavar="COL", help="For a summary: each arm's successes.")
]
Trials = Annotated[
    str | None, typer.Option(metavar="COL", help="For a summary: each arm's trials.")
]
Mean = Annotated[
    str | None, typer.Option(metavar="COL", help="For a summary of amounts: their mean.")
]
Deviation = Annotated[
    str | None, typer.Option(metavar="COL", help="With --mean: their standard deviation.")
]
Wide = Annotated[bool, typer.Option("--wide", help="Each column holds the rewards of one arm.")]
EmptyAs = Annotated[
    str | None,
    typer.Option(metavar="X|skip", help="The value of an empty reward, or skip to leave it out."),
]
Pool = Annotated[
    bool, typer.Option("--pool", help="Add up an arm's rows, even if the split of traffic changed.")
]
Cumulative = Annotated[bool, typer.Option("--cumulative", help="The rows hold running totals.")]
Minimise = Annotated[
    bool, typer.Option("--minimise", "--minimize", help="Lower values are better.")
]
Seed = Annotated[int, typer.Option(metavar="S", help="The same seed gives the same runs.")]
Device = Annotated[
    Literal["cpu", "gpu"] | None,
    typer.Option(help="Where to simulate; by default, wherever it should finish first."),
]
Out = Annotated[Path | None, typer.Option(metavar="FILE.nc", help="Save the result.")]
RawData = Annotated[
    bool, typer.Option("--raw-data", help="Also save the table's observations, to replay runs.")
]
Decimal = Annotated[
    str | None,
    typer.Option(metavar="MARK", help="The decimal mark, . or , for numbers such as 1,234."),
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The file's encoding, if it is not UTF-8.")
]
Sheet = Annotated[
    str | None, typer.Option(metavar="NAME", help="A workbook's sheet, if not the first visible.")
]
Plot = Annotated[
    Path | None, typer.Option(metavar="FILE.png", help="Draw the result (.png, .pdf or .svg).")
]


def empty_option(text: str | None) -> float | Literal["skip"] | None:
    if text is None or text.strip().lower() == "skip":
        return None if text is None else "skip"
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--empty-as is {text!r}: give a number, such as 0, or skip") from None


def delay_option(text: str) -> int | list[float]:
    """Accepts 3000, and 0.5,0.3,0.2."""
    try:
        return [float(each) for each in text.split(",")] if "," in text else whole_number(text)
    except ValueError:
        raise InputError(
            f"--delay is {text!r}: give a number of pulls, or probabilities such as 0.5,0.3,0.2"
        ) from None


def whole_number(text: str) -> int:
    """Accepts 100000, 100_000 and 1e5."""
    try:
        return int(text)
    except ValueError:
        if float(text).is_integer():
            return int(float(text))
        raise
