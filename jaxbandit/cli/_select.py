"""`jaxbandit select`: which of my models is the best, and how sure is that?"""

import math
from typing import Annotated

import typer

from jaxbandit import _checks, holdout
from jaxbandit.cli._options import Decimal, Encoding, Sheet, TableFile
from jaxbandit.cli._output import say, say_table
from jaxbandit.holdout._internal import read_losses, read_predictions

_MODELS_SHOWN = 20


def select(
    file: TableFile,
    *,
    losses: Annotated[
        bool, typer.Option("--losses", help="Each column holds a model's losses, in [0, 1].")
    ] = False,
    label: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The true classes. Other columns hold predictions."),
    ] = None,
    delta: Annotated[
        float, typer.Option(metavar="D", help="The chance that a bound may fail.")
    ] = 0.05,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column that is not a model. Can be repeated."),
    ] = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Which model is the best? FILE has a column per model, and a row per validation example."""
    if losses == (label is not None):
        raise ValueError(
            "Give either --losses, if the columns hold losses, or --label COL, if they hold "
            "predictions. Predictions of 0 and 1 look just like losses."
        )
    delta = _checks.fraction("--delta", delta)
    options = {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    if label is None:
        choice = holdout.select(read_losses(file, ignore or (), **options))
    else:
        predictions, labels = read_predictions(file, label, ignore or (), **options)
        choice = holdout.select_from_predictions(predictions, labels)
    _tabulate(choice, "mean loss" if losses else "error rate")
    _conclude(choice, delta)


def _tabulate(choice: holdout.Selection, risk: str) -> None:
    ranking = choice.risks.sort_values(kind="stable")
    shown, least = ranking.iloc[:_MODELS_SHOWN], ranking.iloc[0]
    gaps = (shown - least)[shown > least]
    digits = min(max(4, 1 - math.floor(math.log10(gaps.min()))), 12) if len(gaps) else 4
    say(f"Models: {choice.n_candidates:,}. Examples: {choice.n_examples:,}. The best first:\n")
    rows = [(name, f"{x:.{digits}f}", f"{x - least:.{digits}f}") for name, x in shown.items()]
    say_table(("model", risk, "behind by"), rows)
    if len(ranking) > len(shown):
        say(f"and {len(ranking) - len(shown):,} more")
    ties = int((ranking == least).sum())
    say(f"\nChosen: {choice.best}" + (f" (the first of {ties:,} that tie)" if ties > 1 else ""))


def _conclude(choice: holdout.Selection, delta: float) -> None:
    if choice.n_candidates == 1:
        say("It is the only model, so there was nothing to choose.")
        return
    worst, paired = choice.excess_bound(delta), choice.paired_excess_bound(delta)
    say("Its true risk exceeds the best model's by at most")
    say(f"  {worst:<9.4g} whatever the losses (Hoeffding)")
    say(f"  {paired:<9.4g} given how these models differ (paired empirical Bernstein)")
    say(
        f"Each bound fails with probability at most {delta:g}, if the examples are independent "
        "draws\nthat no model was trained on."
    )
    if paired == 0:
        say("At that level, the chosen model is the best one.")
    else:
        say("At that level, these examples do not prove that the chosen model is the best one.")
