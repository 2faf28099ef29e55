"""What `jaxbandit design` simulates, and what it says."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxbandit import experiments
from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._studies.observed.arms import Observed, ObservedArms, with_means
from jaxbandit._studies.sweeps import SweepResult, sweep
from jaxbandit.bandits import Bandit, Bernoulli, Empirical, Gaussian, Piecewise
from jaxbandit.cli._output import decimals, percent, say, say_paragraph, say_table
from jaxbandit.cli._size_report import MOST_SIMULATED_INFLATION
from jaxbandit.experiments import Design, ExperimentResult, even_looks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ADAPTIVE, _EVEN = "adaptive", "even split"
_GIVEN, _EQUAL, _TREND = "as given", "no difference", "trend, no difference"
_TREND_OF_AMOUNTS = 0.2  # deviations


class Forecast(NamedTuple):
    """A design beside an even split, in three cases. If `minimise`, the arms are turned round."""

    result: SweepResult
    cases: Mapping[str, Bandit]
    design: Design
    observed: Observed | None
    minimise: bool

    @classmethod
    def run(
        cls,
        bandit: ObservedArms,
        design: Design,
        observed: Observed | None,
        minimise: bool,
        runs: int,
        seed: int,
    ) -> "Forecast":
        if observed and observed.grouping.inflation > MOST_SIMULATED_INFLATION:
            column = observed.grouping.column
            raise InputError(
                f"Rows with the same {column} go together, and a design needs independent ones: "
                f"add them up to one row for each {column}, and count --size in those"
            )
        names, control = list(map(str, bandit.names)), str(design.control)
        place = names.index(checks.choice("--control", control, names)) if observed else 0
        even = dataclasses.replace(design, soften=0.0, floor=0.0, control_share=None)
        equal = _like_the_control(bandit, place)
        cases = {_GIVEN: bandit, _EQUAL: equal, _TREND: _rising(equal, design, minimise)}

        def study(case: str) -> ExperimentResult:
            return experiments.simulate(cases[case], {_ADAPTIVE: design, _EVEN: even}, runs, seed)

        return cls(sweep(study, {"case": list(cases)}), cases, design, observed, minimise)

    def report(self, unit: str, rewards: str | None) -> None:
        rewards = (
            rewards
            if rewards and len(rewards) > 1
            else "successes"
            if self._are_coins
            else "reward"
        )
        if self.observed and not self.observed.arms_differ:
            say("The data do not show that the arms differ, so the gain below may be all noise.")
        for sentence in (self._gain(unit, rewards), self._cost(), self._errors()):
            say_paragraph(sentence)
        self._tabulate(unit, rewards)
        self._explain(unit)

    def draw(self, ax: "Axes") -> None:
        data = self._given.data
        means = self._are_coins - data.arm_mean if self.minimise else data.arm_mean
        ExperimentResult(data.assign(arm_mean=means)).plot(ax)

    @property
    def _are_coins(self) -> bool:
        return isinstance(self.cases[_GIVEN], Bernoulli)

    @property
    def _given(self) -> ExperimentResult:
        return self.result.sel(case=_GIVEN)

    def _expected(self, case: str, regret: float) -> float:
        """The total over the planned size, in the user's own terms."""
        size = self.design.size
        total = size * self.cases[case].means.max() - regret
        return size * self._are_coins - total if self.minimise else total

    def _gain(self, unit: str, rewards: str) -> str:
        if not self.cases[_GIVEN].gaps.any():
            return "The arms are equal, so there is nothing to gain."
        found = self._given.compare(_ADAPTIVE, _EVEN)
        truth = "the observed means are true" if self.observed else "the rates are as given"
        opening = f"If {truth}, then over {self.design.size:,} {unit} the adaptive design"
        if found.low <= 0 <= found.high:
            return f"{opening} does about as well as an even split."
        change = found.difference if self.minimise else -found.difference
        total = self._expected(_GIVEN, self._given.summary().regret[_EVEN])
        more = "more" if change > 0 else "fewer" if self._are_coins else "less total"
        share = 100 * change / total if total > 0 else 0
        amount = f"{abs(change):,.{decimals(abs(change), 2)}f} {more} {rewards}"
        amount += f" ({share:+.{min(decimals(abs(share), 2), 4)}f}%)" * bool(share)
        return f"{opening} gives on average {amount} than an even split."

    def _cost(self) -> str:
        power = self._given.summary().power
        if power.isna().any():
            return "No arm is better than the control, and one equals it, so none should win."
        found = self._given.compare(_ADAPTIVE, _EVEN, of="power")
        effect = (
            "costs power"
            if found.high < 0
            else "gains power"
            if found.low > 0
            else "has about the same power"
        )
        what = (
            "names the best arm as the winner" if self.design.stop else "shows the best arm's lead"
        )
        return (
            f"It {effect}: it {what} in {percent(power[_ADAPTIVE])} of the runs, and the even "
            f"split in {percent(power[_EVEN])}."
        )

    def _errors(self) -> str:
        def false_rate(case: str) -> float:
            runs = self.result.sel(case=case).data.sel(design=_ADAPTIVE)
            return float((runs.winner >= 0 if self.design.stop else runs.missed).mean())

        what = "names a false winner" if self.design.stop else "shows a false lift at some look"
        return (
            f"With no difference it {what} in {false_rate(_EQUAL):.1%} of the runs, and under a "
            f"trend in {false_rate(_TREND):.1%}."
        )

    def _tabulate(self, unit: str, rewards: str) -> None:
        summary, rows = self.result.summary(), []
        digits = decimals(abs(self._expected(_GIVEN, 0)), 4)
        for (case, name), row in summary.iterrows():
            shares = row.power, row.wrong_winner if self.design.stop else np.nan, row.coverage
            rows.append(
                [
                    f"{case}: {name}",
                    f"{self._expected(case, row.regret):,.{digits}f}",
                    f"{row.pulls:,.0f}",
                    *("" if np.isnan(share) else f"{share:.1%}" for share in shares),
                ]
            )
        attrs = self.result.data.attrs
        say(f"\nMeans of {attrs['runs']:,} simulated runs, seed {attrs['seed']}:\n")
        say_table(
            ["case", rewards, f"{unit} used", "power", "wrong winner", "intervals hold"], rows
        )
        noise = 0.98 / attrs["runs"] ** 0.5
        say(f"\nThe noise of the simulation is at most ±{noise:.1%} in a percentage (95%).")
        for (case, name), note in summary.note[summary.note != ""].items():
            say_paragraph(f"Note on {case}: {name}: {note}.")

    def _explain(self, unit: str) -> None:
        design, trend = self.design, self.cases[_TREND]
        assert isinstance(trend, Piecewise)
        floor = self._given.parameters["designs"][_ADAPTIVE]["arguments"]["floor"]
        sentences = [
            f"The number of looks is {len(design.looks):,}. At each, the adaptive design sets "
            f"shares by each arm's chance of being best, with a floor of {100 * floor:.3g}%."
        ]
        if design.stop:
            sentences.append(
                f"Both stop once a lift over the control is shown, at the level "
                f"{100 * design.alpha:.3g}%. The winner then gets the rest of the {unit}."
            )
        ends = trend.segment_means[[0, -1], 0]
        if trend.traits.family == "bernoulli":
            first, last = (f"{100 * x:.3g}%" for x in (1 - ends if self.minimise else ends))
        else:
            first, last = (f"{x:,.6g}" for x in (-ends if self.minimise else ends))
        sentences.append(
            f"With no difference every arm is like the control, and the trend takes them all from "
            f"{first} to {last}."
        )
        sentences.append("Real periods that miss the looks have a little less power.")
        if design.control_share is None:
            sentences.append(
                "Power is lost if the control is starved, so also try --control-share."
            )
        if self.observed:
            sentences.append(
                "Observed gaps tend to be too large, and so do the gain and the power."
            )
        say_paragraph(" ".join(sentences))


def _like_the_control(bandit: ObservedArms, control: int) -> ObservedArms:
    means = np.full(bandit.n_arms, bandit.means[control])
    if isinstance(bandit, Empirical):
        return Empirical(dict.fromkeys(bandit.names, bandit.samples[control]))
    if isinstance(bandit, Gaussian):
        return Gaussian(means, bandit.stds[control], names=bandit.names)
    return with_means(bandit, means)


def _rising(equal: ObservedArms, design: Design, minimise: bool) -> Piecewise:
    """A rate doubles, or goes half of the way to 1. It rises at each look, in even steps."""
    mean, sd, law = equal.means[0], equal.stds[0], ("bernoulli", 1.0)
    rate = 1 - mean if minimise else mean
    rise = min(rate, (1 - rate) / 2)
    if not isinstance(equal, Bernoulli):
        rise, law = _TREND_OF_AMOUNTS * sd, ("gaussian", sd)
    ends = design.looks if len(design.looks) > 1 else even_looks(design.size, min(design.size, 2))
    levels = np.linspace(0, -rise if minimise else rise, len(ends))
    return Piecewise(
        levels[:, None] + equal.means, np.diff(ends, prepend=0), *law, names=equal.names
    )
