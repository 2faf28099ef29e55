"""The verdict of `jaxbandit compare`, for a reader who knows no bandits: as text and a slide."""

import textwrap
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import special

from jaxbandit._results import style
from jaxbandit._studies.observed.arms import Observed
from jaxbandit._studies.regret import RegretResult
from jaxbandit.bandits import Bernoulli
from jaxbandit.cli._compare_study import Contest, Gain
from jaxbandit.cli._output import decimals, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ARMS_DRAWN = 12
_IN_WORDS = {
    "Thompson": "Thompson sampling",
    "Greedy": "the greedy rule, which always picks the leader so far,",
}


class Terms(NamedTuple):
    """The table's own words for an arm, for pulls and for the rewards."""

    arm: str
    pulls: str
    rewards: str
    are_counted: bool


class Verdict(NamedTuple):
    """`observed` is in the table's own terms, whether or not lower values are better."""

    contest: Contest
    observed: Observed
    terms: Terms
    truth: str
    minimise: bool

    def paragraph(self) -> str:
        return " ".join([self._headline(), *self._support()])

    def what_if(self) -> str:
        """What is left to say if the data show no difference."""
        gain = self.contest.gain(self.contest.best_rival)
        if self.truth == "observed":
            return f"If the observed gaps were real all the same, {self._expectation(gain)}."
        return (
            f"Against the best A/B test, the data leave room for a change in {self.terms.rewards} "
            f"of anything from {self._span(gain)} in the best bandit's favour. The chance that it "
            f"does worse is {percent(gain.worse)}, even if there is some difference."
        )

    def draw(self, ax: "Axes") -> None:
        ax.figure.set(size_inches=(12, 6.75), dpi=160)
        (self._draw_losses if self.observed.arms_differ else self._draw_arms)(ax)
        ax.tick_params(labelsize=13)
        ax.set_title("")  # where a user's style may have put it
        title, small = textwrap.fill(self._headline(), 84), " ".join(self._support())
        ax.figure.suptitle(title, x=0.01, ha="left", fontsize=17, weight="bold", **style.PLAIN_TEXT)
        ax.figure.supxlabel(
            textwrap.fill(small, 132), x=0.01, ha="left", fontsize=12, **style.PLAIN_TEXT
        )

    def _headline(self) -> str:
        if not self.observed.arms_differ:
            return (
                f"The data do not show that one {self.terms.arm} differs from another, so no gain "
                "from a bandit can be promised."
            )
        if self.contest.result.data.sizes["run"] == 1:
            return "One run cannot rank the policies: raise --runs."
        expectation = self._expectation(self.contest.gain(self.contest.best_rival))
        return f"{expectation[0].upper()}{expectation[1:]}."

    def _support(self) -> list[str]:
        contest, arm = self.contest, self.terms.arm
        if not self.observed.arms_differ:
            return [
                f"If every {arm} were equally good, chance alone would give gaps as large as these "
                f"{percent(self.observed.p_value)} of the time.",
                "Thompson sampling, like any bandit, gains only if there is a real difference.",
                "One may yet exist, and more data could show it.",
                *self._grouping(),
            ]
        if contest.result.data.sizes["run"] == 1:
            return []
        best = contest.gain(contest.best_rival)
        sentences = [
            f"The gain could really be anywhere from {self._span(best)}, and the chance that the "
            f"bandit does worse is {percent(best.worse)}.",
            f"It {self._mistakes(best)}.",
        ]
        if contest.thompson not in (None, best.name):
            own = contest.gain(str(contest.thompson))
            sentences.append(
                f"Thompson sampling would give about {self._amount(own)}, with a gain from "
                f"{self._span(own)} and a chance of {percent(own.worse)} that it does worse; it "
                f"{self._mistakes(own)}."
            )
        tried = f"tries each {arm} {contest.tests[contest.best_test]:,} times"
        sentences.append(f"The A/B test {tried}, and then keeps the winner.")
        if floor := contest.floor(best.name):
            sentences.append(f"The bandit gives each {arm} at least {100 * floor:.3g}% throughout.")
        return [*sentences, self._assumptions(), *self._grouping()]

    def _expectation(self, gain: Gain) -> str:
        kind, result = self.contest.kind(gain.name), self.contest.result
        name = _IN_WORDS.get(kind, f"the bandit {kind}")
        if len(self.contest.rivals) > 1:
            name = f"the best bandit tried, {_IN_WORDS.get(kind, kind).removesuffix(',')},"
        return (
            f"over {result.data.attrs['horizon']:,} {self.terms.pulls}, {name} would give about "
            f"{self._amount(gain)} than the best A/B test"
        )

    def _amount(self, gain: Gain) -> str:
        change, terms = -gain.expected if self.minimise else gain.expected, self.terms
        more = "more" if change >= 0 else "fewer" if terms.are_counted else "less"
        what = terms.rewards if terms.are_counted else f"total {terms.rewards}"
        total = float(self.contest.table().total_reward[self.contest.best_test])
        if self.minimise:
            horizon = self.contest.result.data.attrs["horizon"]
            total = horizon * isinstance(self.observed.bandit, Bernoulli) - total
        share = 100 * change / total if total > 0 else 0
        share_text = f" ({share:+z,.{min(decimals(abs(share), 2), 4)}f}%)" if total > 0 else ""
        return f"{abs(change):,.{self._digits(gain)}f} {more} {what}{share_text}"

    def _span(self, gain: Gain) -> str:
        digits = self._digits(gain)
        low, high = (f"{end:z,.{digits}f}" for end in (gain.low, gain.high))
        return f"{low} to {high} ({gain.coverage:.0%} of cases)"

    def _digits(self, gain: Gain) -> int:
        return decimals(max(abs(gain.expected), (gain.high - gain.low) / 4), 2)

    def _mistakes(self, gain: Gain) -> str:
        arm, terms = self.terms.arm, self.terms
        if self.observed.periods is None:
            return f"settles on a wrong {arm} in {percent(gain.wrong)} of cases"
        return f"gives {percent(gain.wrong)} of the {terms.pulls} to a wrong {arm} for their period"

    def _assumptions(self) -> str:
        parameters, pulls = self.contest.result.parameters, self.terms.pulls
        batch, delay = parameters.get("batch", 1), parameters.get("delay", 0)
        updates = f"updates every {batch:,} {pulls}" if batch > 1 else "instant updates"
        if isinstance(delay, list):
            updates += f" and a random lag of up to {len(delay) - 1:,} updates"
        elif delay:
            updates = f"{updates} and" if batch > 1 else "continual updates with"
            updates += f" a lag of {delay:,} {pulls}"
        noise = "allows for the noise in the data"
        if self.truth == "observed":
            noise = (
                "takes the observed means for the true ones, and so ignores the noise in the data"
            )
        course = "stay as they are" if self.observed.periods is None else "change as in the table"
        return f"All this {noise}. It assumes that the true means {course}, with {updates}."

    def _grouping(self) -> list[str]:
        column, _, inflation = self.observed.grouping
        sentence = (
            f"Rows with the same {column} go together, so the data count for only "
            f"{1 / inflation:.0%} as many independent ones."
        )
        return [sentence] if self.observed.grouping.is_notable else []

    def _draw_losses(self, ax: "Axes") -> None:
        """Of the A/B tests, only the best. The even split may leave the top, as it flattens all."""
        contest, terms, result = self.contest, self.terms, self.contest.result
        test = contest.best_test
        names = [n for n in result.policy.values.tolist() if n not in contest.tests or n == test]
        kinds = [contest.kind(name) for name in names]
        labels = [k if kinds.count(k) == 1 else name for name, k in zip(names, kinds, strict=True)]
        labels[0], labels[names.index(test)] = "even split", "best A/B test"
        shown = RegretResult(result.data.sel(policy=names).assign_coords(policy=labels))
        shown.plot(ax, band=None)  # a band of the simulation's noise would pass for the range
        ax.set_title("", loc="left")
        for line, name in zip(ax.lines, names, strict=False):
            line.set_linewidth(3 if name in (test, contest.best_rival) else 1.3)
        if 0 < (top := 1.25 * np.max(shown.regret.values[1:, -1])) < ax.get_ylim()[1]:
            ax.set_ylim(0, top)
        lost = f"extra {terms.rewards}" if self.minimise else f"{terms.rewards} lost"
        ax.set_xlim(0, result.data.attrs["horizon"])
        ax.set_xlabel(terms.pulls, fontsize=14, **style.PLAIN_TEXT)
        ylabel = f"{lost}, on average,\nagainst always choosing the best"
        ax.set_ylabel(ylabel, fontsize=14, **style.PLAIN_TEXT)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
        lines, labels = ax.lines[: len(names)], [style.shortened(x, 28) for x in labels]
        legend = ax.legend(
            lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=14
        )
        for text in legend.get_texts():
            text.set(**style.PLAIN_TEXT)

    def _draw_arms(self, ax: "Axes") -> None:
        """Curves of losses would suggest a gain, so the slide shows the doubt instead."""
        bandit, terms = self.observed.bandit, self.terms
        centres, errors, freedom = self.observed.estimates()
        best = np.argsort(bandit.means * (1 if self.minimise else -1), kind="stable")[:_ARMS_DRAWN]
        margins = special.stdtrit(freedom, 0.975) * errors
        limits = (0, 1) if isinstance(bandit, Bernoulli) else (-np.inf, np.inf)
        low, high = (np.clip(end[best], *limits) for end in (centres - margins, centres + margins))
        what = (
            f"{terms.rewards} over {terms.pulls}" if terms.are_counted else f"mean {terms.rewards}"
        )
        some = f", for the best {len(best)} of {bandit.n_arms:,}" * (len(best) < bandit.n_arms)
        style.axes(ax, f"{what}, with 95% intervals{some}", "", "")
        ax.xaxis.label.set_fontsize(14)
        places = np.arange(len(best))
        ax.hlines(places, low, high, color=style.colour(0), linewidth=3)
        ax.plot(bandit.means[best], places, "o", color=style.colour(0), markersize=10)
        labels = [style.shortened(bandit.names[arm], 32) for arm in best]
        ax.set_yticks(places, labels, **style.PLAIN_TEXT)
        ax.set_ylim(len(best) - 0.5, -0.5)
