"""The verdict of `jaxbandit compare` for a reader who knows no bandits: a sentence and a slide."""

import math
import textwrap
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxbandit.cli._compare_report import Verdict
from jaxbandit.regret import RegretResult
from jaxbandit.results import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Terms(NamedTuple):
    """The table's own words for a pull and for the rewards, and what was taken for true."""

    pulls: str
    rewards: str
    are_counted: bool
    minimise: bool
    truth: str


def headline(verdict: Verdict, terms: Terms, horizon: int, brief: bool = False) -> str:
    if math.isnan(verdict.margin):
        return "One run cannot rank the policies"
    lead, margin = -verdict.lead if terms.minimise else verdict.lead, verdict.margin
    more = ("more", "fewer") if terms.are_counted else ("more", "less")
    what = terms.rewards if terms.are_counted else f"total {terms.rewards}"

    def amount(value: float) -> str:
        return f"{abs(value):,.{verdict.digits}f}"

    start = f"Over {horizon:,} {terms.pulls}, the bandit {verdict.rival.partition('(')[0]}"
    if verdict.is_clear:
        claim = f"would give about {amount(lead)} {more[lead < 0]} {what} than the best A/B test"
        span = f"{amount(abs(lead) - margin)} to {amount(abs(lead) + margin)}"
    else:
        claim = "and the best A/B test show no clear difference"
        low, high = (f"{amount(x)} {more[x < 0]}" for x in (lead - margin, lead + margin))
        span = f"{low} to {high} {what} for the bandit"
    return f"{start} {claim}" if brief else f"{start} {claim} (95% interval: {span})"


def assumptions(result: RegretResult, terms: Terms) -> str:
    batch, delay = result.parameters.get("batch", 1), result.parameters.get("delay", 0)
    updates = f"updates every {batch:,} {terms.pulls}" if batch > 1 else "instant updates"
    if isinstance(delay, list):
        updates += f" and a random lag of up to {len(delay) - 1:,} updates"
    elif delay:
        updates = f"{updates} and" if batch > 1 else "continual updates with"
        updates += f" a lag of {delay:,} {terms.pulls}"
    return f"assuming {terms.truth}, with {updates}"


def draw(
    result: RegretResult, verdict: Verdict, terms: Terms, tests: list[str], ax: "Axes"
) -> None:
    """Of the A/B tests, only the best. The even split may leave the top, as it flattens all."""
    names = [n for n in result.policy.values.tolist() if n not in tests or n == verdict.test]
    kinds = [name.partition("(")[0] for name in names]
    labels = [
        kind if kinds.count(kind) == 1 else name for name, kind in zip(names, kinds, strict=True)
    ]
    labels[0], labels[names.index(verdict.test)] = "even split", "best A/B test"
    shown = RegretResult(result.data.sel(policy=names).assign_coords(policy=labels))
    figure = ax.figure
    figure.set(size_inches=(12, 6.75), dpi=160)
    shown.plot(ax)
    ax.set_title("")  # where a user's style may have put it
    for line, name in zip(ax.lines, names, strict=False):
        line.set_linewidth(3 if name in verdict[:2] else 1.3)
    if 0 < (top := 1.25 * np.max(shown.regret.values[1:, -1])) < ax.get_ylim()[1]:
        ax.set_ylim(0, top)
    lost = f"extra {terms.rewards}" if terms.minimise else f"{terms.rewards} lost"
    ax.set_xlim(0, result.data.attrs["horizon"])
    ax.set_xlabel(terms.pulls, fontsize=15, **style.PLAIN_TEXT)
    ax.set_ylabel(f"{lost}\nagainst always choosing the best", fontsize=14, **style.PLAIN_TEXT)
    ax.tick_params(labelsize=13)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    lines, labels = ax.lines[: len(names)], [style.shortened(x, 28) for x in labels]
    legend = ax.legend(
        lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=14
    )
    for text in legend.get_texts():
        text.set(**style.PLAIN_TEXT)
    title = textwrap.fill(headline(verdict, terms, result.data.attrs["horizon"], brief=True), 76)
    figure.suptitle(title, x=0.01, ha="left", fontsize=18, weight="bold", **style.PLAIN_TEXT)
    small = (
        f"The difference is {abs(verdict.lead):,.{verdict.digits}f} ± "
        f"{verdict.margin:,.{verdict.digits}f} (95%) over {result.data.sizes['run']:,} simulated "
        f"runs, {assumptions(result, terms)}."
    )
    ax.set_title(textwrap.fill(small, 105), loc="left", fontsize=12, alpha=0.7, **style.PLAIN_TEXT)
