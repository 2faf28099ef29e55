"""Options that several commands take."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError


def whole_number(text: str) -> int:
    """Accepts 100000, 100_000 and 1e5."""
    try:
        return int(text)
    except ValueError:
        if float(text).is_integer():
            return int(float(text))
        raise


TableFile = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, .xlsx or Parquet file.")]
RatesOrFile = Annotated[
    list[str],
    typer.Argument(
        metavar="RATE... | FILE",
        help="Each arm's rate, the control's first, as in 3% 3.5% or 0.03 0.035. Or a table, as "
        "for compare.",
    ),
]
Control = Annotated[
    str | None,
    typer.Option(metavar="ARM", help="For a table: the arm that the others are compared with."),
]
Within = Annotated[
    str | None, typer.Option(metavar="COL", help="Compare the arms within this column's periods.")
]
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
PlannedSize = Annotated[
    int,
    typer.Option(metavar="N", parser=whole_number, help="The planned visitors, of all the arms."),
]
Floor = Annotated[
    str | None,
    typer.Option(
        metavar="P",
        help="The least share of each arm. By default 10%, or half an even share if less.",
    ),
]
Soften = Annotated[
    float,
    typer.Option(
        metavar="X", help="Shares follow the chance of being best to this power; 0 is even."
    ),
]
ControlShare = Annotated[
    str | None, typer.Option(metavar="P", help="A share that the control has throughout.")
]
Stop = Annotated[
    bool, typer.Option("--stop/--no-stop", help="Whether to stop once a lift is shown.")
]
Alpha = Annotated[
    str, typer.Option(metavar="P", help="The chance that some interval misses, at some look.")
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


def rates_option(given: list[str], of_a_table: Iterable[object]) -> list[float]:
    """Empty if a file is given instead. `of_a_table` are the options that need one."""
    has_table = any(each not in (None, False) for each in of_a_table)
    if has_table and len(given) > 1:
        raise InputError("The options of a table need one FILE: give it, or leave them out")
    if len(given) == 1:
        if not (has_table or any(map(str.isalpha, given[0]))):
            raise InputError("Give a rate for each of two or more arms, with spaces, as in 3% 3.5%")
        return []
    rates = [proportion("A rate", text) for text in given]
    if len({"%" in text for text, rate in zip(given, rates, strict=True) if rate}) > 1:
        raise InputError(f"Only some of {' '.join(given)} are percentages: write them all alike")
    return rates


def design_options(
    floor: str | None, soften: float, control_share: str | None, alpha: str
) -> dict[str, Any]:
    """The arguments of a `Design`, without those that were left out."""
    rules = {"soften": soften, "alpha": alpha_option(alpha)}
    if floor is not None:
        rules["floor"] = proportion("--floor", floor)
    if control_share is not None:
        rules["control_share"] = chance("--control-share", control_share)
    return rules


def alpha_option(text: str) -> float:
    if (level := chance("--alpha", text)) >= 0.5:
        raise InputError(f"--alpha is the chance of a false alarm, such as 5%, and not {text}")
    return level


def chance(option: str, text: str) -> float:
    return checks.fraction(option, proportion(option, text))


def proportion(what: str, text: str) -> float:
    """Accepts 0.035, 3.5% and 3,5%."""
    from jaxbandit._data import small_number

    value = small_number(text)
    if value is None or value < 0:
        raise InputError(f"{what} is {text!r}: write a number such as 0.035, or 3.5%")
    if value > 1:
        hint = "" if "%" in text else f": for a percentage, write {text}%"
        raise InputError(f"{what} is {text}, which is above {'100%' if '%' in text else 1}{hint}")
    return value
