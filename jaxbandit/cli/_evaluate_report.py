"""What `jaxbandit evaluate` prints and draws."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from jaxbandit.cli._output import say, say_paragraph, say_table
from jaxbandit.contextual import Log
from jaxbandit.results import Comparison, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAMES = {"ips": "IPS", "snips": "SNIPS", "dm": "direct method", "dr": "doubly robust"}


def introduce(log: Log, reward: str, logged: float) -> None:
    say(f"The log has {len(log):,} rows and {len(log.arms):,} arms.")
    say(f"The policy that made it had a mean {reward} of {logged:.6g}.")


def tabulate(name: str, table: pd.DataFrame, level: float, rows: int) -> None:
    size = table.ess.iloc[0]
    say(f"\n{_capitalised(name)}: an effective sample size of {size:,.1f} in {rows:,} rows\n")
    cells = [
        (_NAMES[row.Index], *_figures([row.estimate, row.se, row.low, row.high], table.se.min()))
        for row in table.itertuples()
    ]
    say_table(
        ("estimator", "mean", "standard error", f"{100 * level:.10g}% interval"),
        [(name, mean, error, f"{low} to {high}") for name, mean, error, low, high in cells],
    )
    for note in dict.fromkeys(filter(None, table.note.str.split("; ").explode())):
        say_paragraph(f"Warning: {note}.")


def conclude(gains: Mapping[str, Comparison], reward: str, level: float, minimise: bool) -> None:
    together = ", all together" * (len(gains) > 1)
    say(f"\nAgainst the policy that made the log, with {100 * level:.10g}% confidence{together}:")
    for name, gain in gains.items():
        if gain.low <= 0 <= gain.high:
            verdict = "is not shown to be better or worse"
        else:
            verdict = "is better" if (gain.low > 0) != minimise else "is worse"
            if gain.note:
                verdict = f"{verdict.replace('is', 'looks')}, but see its warning"
        change, low, high = _figures([gain.difference, gain.low, gain.high], gain.se, "+")
        say_paragraph(
            f"  {_capitalised(name)} {verdict}: mean {reward} {change} ({low} to {high})."
        )
    say("These are doubly robust. They hold for a policy that was not chosen on this log.")


def draw(
    ax: "Axes", tables: Mapping[str, pd.DataFrame], reward: str, logged: float, level: float
) -> None:
    style.axes(ax, f"mean {reward}", "", f"Estimates from the log, with {100 * level:g}% intervals")
    handles = []
    for number, (key, label) in enumerate(_NAMES.items()):
        rows = pd.DataFrame([table.loc[key] for table in tables.values()])
        places = [place + 0.15 * (number - 1.5) for place in range(len(tables))]
        ax.hlines(places, rows.low, rows.high, color=style.colour(number))
        handles += ax.plot(rows.estimate, places, "o", color=style.colour(number), label=label)
    handles.append(ax.axvline(logged, linestyle=":", color="0.45", label="the logging policy"))
    labels = [style.shortened(name, 24) for name in tables]
    ax.set_yticks(range(len(labels)), labels, **style.PLAIN_TEXT)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    style.legend(ax, handles)


def _capitalised(name: str) -> str:
    return name[0].upper() + name[1:]


def _figures(values: Sequence[float], error: float, sign: str = "") -> list[str]:
    """To six decimals, or more if the error needs them. A large error needs fewer."""
    needed = 2 - math.floor(math.log10(error)) if error > 0 else 6
    digits = min(max(needed, 6), 15) if error < 0.1 else max(needed, 0)
    return [f"{value:{sign},.{digits}f}" for value in values]
