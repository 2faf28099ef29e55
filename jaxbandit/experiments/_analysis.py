"""What `analyse` gives: its figures, their words, and their plot."""

import dataclasses
import math
import textwrap
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jaxbandit._results import laid_out, style
from jaxbandit.experiments._design import Design

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ARMS_DRAWN, _MOST_TICKS = 7, 8


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Analysis:
    """Where a real experiment stands. Print it for the verdict in words.

    Args:
        shares: By arm, the next period's split, if the experiment goes on.
        lifts: By arm, the `lift` over the control, and its interval from `low` to `high`. They are
            0 for the control, and NaN for an arm that has shared no period with it.
        winner: The name of the arm that has won, or None.
        stop: Whether the design's rule is met, or its planned size is reached.
        control: The control's name.
        totals: By arm, the `pulls`, their `mean`, and the `chance` of being best. They pool the
            periods, so a trend can bias them. Compare the arms by their lifts.
        history: The lifts at each look, by period and arm.
        notes: Sentences on what was left out, and on any doubt.
        design: The design, with the floor that was used.
        are_rates: Whether each outcome is 0 or 1.
    """

    shares: pd.Series
    lifts: pd.DataFrame
    winner: str | None
    stop: bool
    control: str
    totals: pd.DataFrame
    history: pd.DataFrame
    notes: tuple[str, ...]
    design: Design
    are_rates: bool

    def plot(self, ax: "Axes | None" = None, *, colors: style.Colors = None) -> "Axes":
        """Draw each arm's lift and its interval after each period, and return the axes.

        Of more than seven arms, it shows those with the most pulls.
        """
        unit = ", in percentage points" * self.are_rates
        title = f"Lifts, with intervals that all hold together at {self._level}"
        ylabel = f"lift over {style.shortened(self.control, 30)}{unit}"
        ax, handles = style.axes(ax, "period", ylabel, title), []
        busiest = self.totals.pulls.drop(self.control).nlargest(_MOST_ARMS_DRAWN).index
        arms = [arm for arm in self.totals.index if arm in busiest and len(self.history)]
        periods = self.history.index.unique("period")
        ax.axhline(0, color=style.ink(), linewidth=0.8)
        for number, (arm, look) in enumerate(
            zip(arms, style.looks_in_turn(arms, colors), strict=True)
        ):
            lift, low, high = self._scale * self.history.xs(arm, level="arm").to_numpy().T
            x = np.arange(len(periods)) + 0.4 * ((number + 0.5) / len(arms) - 0.5)
            handles += ax.plot(x, lift, label=arm, markersize=4, **style.marked(look))
            ax.vlines(x, low, high, color=look["color"], alpha=0.45, linewidth=2)
        ends = self._scale * self.lifts.loc[arms].to_numpy()
        if (
            reach := np.abs(ends[np.isfinite(ends)]).max(initial=0)
        ) > 0:  # early ones are far wider
            ax.set_ylim(*np.clip(ax.get_ylim(), -3 * reach, 3 * reach))
        ticks = np.arange(len(periods))[::-1][:: len(periods) // _MOST_TICKS + 1]
        labels = [style.shortened(periods[tick], 12) for tick in ticks]
        ax.set_xticks(ticks, labels, fontsize="small", **style.PLAIN_TEXT)
        style.legend(ax, handles, beside=True)
        return ax

    def __repr__(self) -> str:
        rows = [
            [arm, f"{pulls:,}", self._mean(mean), *self._lift(arm), f"{self.shares[arm]:.1%}"]
            for arm, pulls, mean, _ in self.totals.itertuples()
        ]
        mean, share = "rate" if self.are_rates else "mean", "share" if self.stop else "next share"
        table = laid_out(["arm", "pulls", mean, "lift", f"{self._level} interval", share], rows)
        about = (
            f"A lift is the arm's {mean} less the control's"
            f"{', in percentage points' * self.are_rates}, compared within each period. The "
            "intervals hold for all the arms and all the looks at once, however you stop."
        ) + " The shares are for going on all the same." * self.stop
        paragraphs = (textwrap.fill(x, 100) for x in (self._verdict(), about, *self.notes))
        return "\n\n".join([next(paragraphs), table, *paragraphs])

    @property
    def _level(self) -> str:
        return f"{100 * (1 - self.design.alpha):.10g}%"

    @property
    def _scale(self) -> int:
        return 100 if self.are_rates else 1

    def _verdict(self) -> str:
        pulls, size = self.totals.pulls.sum(), self.design.size
        progress = f"{pulls:,} of the planned {size:,} pulls"
        if not pulls:
            return "Start with the split below. There are no outcomes yet."
        if self.winner == self.control:
            return f"Stop, and keep the control, {self.control!r}. It has won after {progress}."
        if self.winner is not None:
            lift, interval = self._lift(self.winner)
            own = self._mean(self.totals["mean"][self.control])
            return (
                f"Stop: {self.winner!r} has won after {progress}. Its lift is {lift}"
                f"{' points' * self.are_rates} ({self._level} interval {interval}), on the "
                f"control's {own}."
            )
        if not self.stop:
            return f"Go on, with the split below. There is no winner after {progress}."
        if self.design.stop is None:
            return f"Stop: the experiment has ended after {progress}. Its lifts are below."
        return (
            f"Stop: the experiment has ended with no winner after {progress}. That does not show "
            "that the arms are equal: the intervals say how far they may differ."
        )

    def _mean(self, mean: float) -> str:
        if math.isnan(mean):
            return ""
        return f"{self._scale * mean:,.{self._decimals}f}{'%' * self.are_rates}"

    def _lift(self, arm: str) -> tuple[str, str]:
        if arm == self.control or self.lifts.lift.isna()[arm]:
            return "control" if arm == self.control else "", ""
        lift, low, high = (f"{self._scale * x:+,.{self._decimals}f}" for x in self.lifts.loc[arm])
        return lift, f"{low} to {high}"

    @property
    def _decimals(self) -> int:
        """Enough for three digits of the narrowest interval's width."""
        widths = self._scale * (self.lifts.high - self.lifts.low)
        narrowest = widths[(widths > 0) & (widths < np.inf)].min()
        return 2 if math.isnan(narrowest) else max(2 - math.floor(math.log10(narrowest)), 0)
