"""What `jaxbandit evaluate` concludes, prints and draws."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from jaxbandit._results import Comparison, style
from jaxbandit.cli._output import say, say_paragraph, say_table
from jaxbandit.contextual import Log

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAMES = {"ips": "IPS", "snips": "SNIPS", "dm": "direct method", "dr": "doubly robust"}
_MOST_PAIRS = 6  # beyond these, only the leader's are shown


class Verdict(NamedTuple):
    """Each target less the logging policy, and less each target that is behind it, the best first.

    All the intervals hold together, as a reader picks the best.
    """

    gains: dict[str, Comparison]
    leads: dict[tuple[str, str], Comparison]
    level: float
    minimise: bool

    @classmethod
    def of(cls, log: Log, targets: Mapping[str, Any], level: float, minimise: bool) -> "Verdict":
        each = 1 - (1 - level) / math.comb(len(targets) + 1, 2)  # Bonferroni's rule
        gains = {name: log.compare(target, level=each) for name, target in targets.items()}
        order = sorted(gains, key=lambda name: gains[name].difference, reverse=not minimise)
        pairs = list(itertools.combinations(order, 2))
        pairs = pairs if len(pairs) <= _MOST_PAIRS else pairs[: len(order) - 1]
        leads = {(a, b): log.compare(targets[a], targets[b], level=each) for a, b in pairs}
        return cls({name: gains[name] for name in order}, leads, level, minimise)

    def is_better(self, gain: Comparison) -> bool:
        return not gain.note and (gain.high < 0 if self.minimise else gain.low > 0)

    def headline(self) -> str:
        winners = [name for name, gain in self.gains.items() if self.is_better(gain)]
        if not winners:
            what = next(iter(self.gains)) if len(self.gains) == 1 else "any of these targets"
            return f"The log does not show that {what} would beat the policy that made it."
        best, sentence = (
            winners[0],
            f"{_capitalised(winners[0])} would beat the policy that made the log",
        )
        if len(self.gains) == 1:
            return f"{sentence}."
        beaten = [b for (a, b), lead in self.leads.items() if a == best and self.is_better(lead)]
        rivals = [name for name in self.gains if name not in (best, *beaten)]
        if not rivals:
            return f"{sentence}, and every other target too."
        more = f" or {len(rivals) - 1:,} more" * (len(rivals) > 1)
        return f"{sentence}, but is not shown to beat {rivals[0]}{more}."


def conclude(verdict: Verdict, reward: str) -> None:
    def tell(name: str, gain: Comparison, other: str = "") -> None:
        finding = "is not shown to be better or worse"
        if not gain.low <= 0 <= gain.high:
            side = "better" if (gain.low > 0) != verdict.minimise else "worse"
            finding = f"looks {side}" if gain.note else f"is {side}"
        finding += f" than {other}" * bool(other)
        finding += ", but see its warning" * finding.startswith("looks")
        change, low, high = _figures([gain.difference, gain.low, gain.high], gain.se, "+")
        say(f"  {_capitalised(name)} {finding}: mean {reward} {change} ({low} to {high}).")

    say(verdict.headline())
    together = ", all together" * (len(verdict.gains) > 1)
    say(f"Against that policy, with {100 * verdict.level:.10g}% confidence{together}:")
    for name, gain in verdict.gains.items():
        tell(name, gain)
    if verdict.leads:
        say("Against each other:")
    for (name, other), lead in verdict.leads.items():
        tell(name, lead, other)
    say("These are doubly robust. They hold for a policy that was not chosen on this log.\n")


def introduce(log: Log, decisions: int, reward: str, logged: float) -> None:
    counted = f", with {decisions:,} decisions," * (decisions != len(log))
    say(f"The log has {len(log):,} rows{counted} and {len(log.arms):,} arms.")
    say(f"The policy that made it had a mean {reward} of {logged:.6g}.")


def tabulate(name: str, table: pd.DataFrame, level: float, rows: int) -> None:
    size = table.ess.iloc[0]
    say(f"\n{_capitalised(name)}: an effective sample size of {size:,.1f} in {rows:,}\n")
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
