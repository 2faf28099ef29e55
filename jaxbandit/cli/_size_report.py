"""What `jaxbandit size` prints and draws."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxbandit import experiments, theory
from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import DeviceLike
from jaxbandit._protocol.bandit import noise_scale
from jaxbandit._results import exact_interval, style
from jaxbandit._studies.observed.arms import Observed
from jaxbandit.bandits import Bandit, Bernoulli
from jaxbandit.cli._output import percent, say, say_paragraph, say_table
from jaxbandit.identification import (
    IdentificationResult,
    Procedure,
    RoundRobin,
    Status,
    TrackAndStop,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SIMULATED_INFLATION = 1.2  # of the variance: the simulations have independent rows
_FEWEST_EVENTS = 10  # of each outcome in an arm, for the normal approximation
_FEWEST_AMOUNTS = 30
_GROUP_RUNS, _MOST_IN_GROUPS = 8192, 100  # of the group-sequential test: its runs, and its arms


class FixedTest(NamedTuple):
    each: int
    n_arms: int
    alpha: float
    power: float

    @property
    def total(self) -> int:
        return self.each * self.n_arms


class Plan(NamedTuple):
    """The fixed tests: of each arm against a control, if there is one, and of the best arm against
    each other, unless the best tie. Rows that come in groups multiply the sizes by `inflation`.
    """

    for_the_control: FixedTest | None
    for_the_best: FixedTest | None
    control: int | None
    inflation: float

    @classmethod
    def of(
        cls, bandit: Bandit, alpha: float, power: float, control: int | None, inflation: float = 1
    ) -> "Plan":
        stds = None if isinstance(bandit, Bernoulli) else bandit.stds

        def sized(control: int | None) -> FixedTest:
            each = theory.fixed_sample_size(
                bandit.means, stds, alpha=alpha, power=power, control=control
            )
            return FixedTest(math.ceil(inflation * each), bandit.n_arms, alpha, power)

        is_tied = np.count_nonzero(bandit.gaps == 0) > 1
        if control is None and is_tied and bandit.gaps.any():
            raise InputError(
                "The best arms tie, so no test can tell them apart. To compare each arm with a "
                "control, name it with --control."
            )
        first = None if control is None else sized(control)
        return cls(first, None if first and is_tied else sized(None), control, inflation)

    @property
    def is_inflated(self) -> bool:
        return self.inflation > MOST_SIMULATED_INFLATION

    @property
    def main(self) -> FixedTest:
        test = self.for_the_control or self.for_the_best
        assert test is not None
        return test


class GroupSequential(NamedTuple):
    """An even split that stops by the lift, with the fixed test's level and about its power."""

    fixed: FixedTest
    design: experiments.Design
    pulls: float
    power: float

    @classmethod
    def simulated(
        cls, plan: Plan, bandit: Bandit, looks: int, seed: int, device: DeviceLike
    ) -> "GroupSequential | None":
        test, control = plan.main, bandit.means.argmax() if plan.control is None else plan.control
        factor = theory.group_sequential_factor(looks, test.alpha / (test.n_arms - 1), test.power)
        each = math.ceil(factor * test.each / looks) * test.n_arms
        is_too_large = each * looks > checks.MAX_HORIZON or test.n_arms > _MOST_IN_GROUPS
        if plan.is_inflated or is_too_large or test.each < _FEWEST_AMOUNTS:
            return None
        design = experiments.Design(
            range(each, each * looks + 1, each), 0, 0, int(control), stop="lift", alpha=test.alpha
        )
        result = experiments.simulate(bandit, design, _GROUP_RUNS, seed, device=device)
        row = result.summary().iloc[0]
        return cls(test, design, row.pulls, row.power)

    @property
    def saving(self) -> float:
        return 1 - self.pulls / self.fixed.total

    def describe(self, unit: str, minimise: bool) -> None:
        looks, change = self.design.looks, "fewer" if self.saving > 0 else "more"
        power = (
            "" if math.isnan(self.power) else f", of which {percent(self.power)} named the best arm"
        )
        flags = f"--size {looks[-1]} --looks {len(looks)} --soften 0 --alpha {self.design.alpha:g}"
        say()
        say_paragraph(
            f"A group-sequential test needs {self.pulls:,.0f} {unit} in all on average, which is "
            f"{abs(self.saving):.0%} {change}, and at most {looks[-1]:,}. It looks {len(looks)} "
            f"times, after every {looks[0]:,}, and stops at O'Brien and Fleming's boundary once it "
            f"has a winner. That is the mean of {_GROUP_RUNS:,} simulated runs{power}. To run it, "
            f"use jaxbandit allocate with {flags}{' --minimise' * minimise}. Periods that do not "
            "end exactly at those looks cost some power."
        )


def describe_fixed(plan: Plan, bandit: Bandit, unit: str, control_name: str) -> None:
    test, best, means = plan.main, plan.for_the_best, bandit.means
    say(f"A fixed test needs {test.each:,} {unit} an arm, {test.total:,} in all.")
    say(f"It is two-sided at the {_percent(test.alpha)} level, with power {_percent(test.power)}.")
    reference = int(means.argmax()) if plan.control is None else plan.control
    if (others := test.n_arms - 1) > 1:
        whom = "the best arm" if plan.control is None else f"the control, which is {control_name}"
        say_paragraph(
            f"It compares {others:,} arms with {whom}. By Bonferroni's correction, each comparison "
            f"has the level {_percent(test.alpha / others)}. The hardest of them sets the size, "
            "and has that power."
        )
    if np.count_nonzero(means == means[reference]) > 1:
        say("An arm that equals the control has no gap to find, and does not set the size.")
    if best and best != test:
        say(f"To single out the best arm takes {best.each:,} an arm, {best.total:,} in all.")
    if isinstance(bandit, Bernoulli):
        close = means[np.argsort(np.abs(means - means[reference]))[:2]]
        is_rough = test.each * np.minimum(close, 1 - close).min() < _FEWEST_EVENTS
    else:
        is_rough = test.each < _FEWEST_AMOUNTS
    if is_rough:
        say("So small a sample strains the normal approximation: take this size as a floor.")


def describe_doubt(observed: Observed) -> None:
    say("\nThe sizes treat the observed means as the truth.")
    names, (column, _, inflation) = observed.bandit.names, observed.grouping
    if rivals := observed.rivals():
        say_paragraph(
            f"But the data cannot tell {names[observed.bandit.means.argmax()]!r} from "
            f"{names[rivals[0]]!r} (95% level), so the true gap may be far smaller."
        )
    say("Half the gap needs four times the size.")
    if round(inflation, 1) > 1:
        say(f"Rows with the same {column} go together, so sizes are {inflation:.2g} times larger.")
    say()


def tabulate(result: IdentificationResult, test: FixedTest) -> None:
    summary, cap = result.summary(), int(result.most_pulls.values[0])
    total = f"{test.total:,}"
    rows: list[tuple[str, ...]] = [
        ("fixed", total, total, f"{_percent(test.power)} (power)", "", "")
    ]
    for name, row in summary.iterrows():
        times = (
            f"over {cap:,}" if row.capped > 1 - level else f"{time:,.0f}"
            for time, level in ((row["median"], 0.5), (row.q90, 0.9))
        )
        shares = 1 - row.error - row.capped, row.error, row.capped
        rows.append((str(name), *times, *(f"{abs(x):.1%}" for x in shares)))
    heading = "\nWith no planned size, from {runs:,} simulated runs, seed {seed}:\n"
    say(heading.format_map(result.data.attrs))
    say_table(("test", "median", "90% stop by", "right", "wrong", "undecided"), rows)
    say(
        "\nThe sequential test splits the traffic evenly, and the adaptive one sends it where the "
        f"doubt is.\nBoth look after every pull, and give up undecided at {cap:,}."
    )
    if (result.guarantee == "proved").all():
        say(f"Whatever the gap, they name a wrong arm at most {_percent(test.alpha)} of the time.")
    else:
        say(
            f"Their limit of {_percent(test.alpha)} on naming a wrong arm is proved for Gaussian "
            "tails, which these rewards may not have."
        )


def conclude(
    result: IdentificationResult, test: FixedTest, grouped: GroupSequential | None
) -> None:
    """A test is the cheaper if it is the first to finish in most runs."""
    is_sooner = (result.pulls_used < test.total) & (result.status == Status.STOPPED)
    sooner, runs = is_sooner.sum("run").to_series(), result.data.sizes["run"]
    name, count = str(sooner.idxmax()), int(sooner.max())
    kind, (low, high) = name.partition(",")[0], exact_interval(count, runs, 0.95)
    fact = f"stops before {test.total:,} in {count / runs:.0%} of the runs"
    if high < 0.5:
        text = (
            f"The fixed test is the cheaper one of these three: the quicker of the others {fact}. "
            "That is their price for needing no planned size, and so no guess at the gap."
        )
        if grouped is not None and grouped.saving > 0:
            text += f" With one, the group-sequential test above saves {grouped.saving:.0%}."
        say()
        say_paragraph(text)
    elif low > 0.5:
        say(f"\nThe {kind} test is usually the cheaper one: it {fact}.")
    else:
        say(f"\nNeither is clearly the cheaper: the {kind} test {fact}.")


def draw(result: IdentificationResult, test: FixedTest, unit: str, ax: "Axes") -> None:
    result.plot(ax, logx=False)
    drawn = [line for line in ax.lines if not str(line.get_label()).startswith("_")]
    x, y = (
        [0, test.total, test.total, int(result.most_pulls.values[0])],
        [0, 0, test.power, test.power],
    )
    drawn += ax.plot(x, y, color="0.4", linestyle=":", label="fixed test, at its power")
    ax.set_xlabel(f"{unit} in all", **style.PLAIN_TEXT)
    ax.xaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    ax.locator_params(axis="x", nbins=5)
    style.legend(ax, drawn, beside=True)


def _percent(chance: float) -> str:
    return f"{100 * chance:.4g}%"


def sequential_tests(bandit: Bandit, delta: float) -> dict[str, Procedure]:
    family, sigma = "gaussian", noise_scale(bandit)
    if isinstance(bandit, Bernoulli):
        family, sigma = "bernoulli", 1.0
    return {
        "sequential, RoundRobin": RoundRobin(delta, family, sigma),
        "adaptive, TrackAndStop": TrackAndStop(delta, family, sigma),
    }
