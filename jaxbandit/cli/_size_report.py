"""What `jaxbandit size` prints and draws."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxbandit.bandits import Bandit, Bernoulli
from jaxbandit.bandits._internal import Observed
from jaxbandit.cli._output import say, say_table
from jaxbandit.identification import (
    IdentificationResult,
    Procedure,
    RoundRobin,
    Status,
    TrackAndStop,
)
from jaxbandit.policies._internal import noise_scale
from jaxbandit.results import exact_interval, style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEWEST_EVENTS = 10  # of each outcome in an arm, for the normal approximation
_FEWEST_AMOUNTS = 30


class FixedTest(NamedTuple):
    each: int
    n_arms: int
    alpha: float
    power: float

    @property
    def total(self) -> int:
        return self.each * self.n_arms


def describe_doubt(observed: Observed) -> None:
    say("\nThe sizes below treat these observed means as the truth.")
    if rivals := observed.rivals():
        names = observed.bandit.names
        say(
            f"But the data cannot tell {names[observed.bandit.means.argmax()]!r} from "
            f"{names[rivals[0]]!r} (95% level), so the true gap may be far smaller.\n"
            "Half the gap needs four times the size."
        )
    say()


def describe_fixed(test: FixedTest, bandit: Bandit, unit: str) -> None:
    say(f"A fixed test needs {test.each:,} {unit} an arm, {test.total:,} in all.")
    say(f"It is two-sided at the {_percent(test.alpha)} level, with power {_percent(test.power)}.")
    if (others := test.n_arms - 1) > 1:
        say(
            f"By Bonferroni's correction, each of the best arm's {others:,} comparisons has the "
            f"level {_percent(test.alpha / others)}.\nThe hardest of them sets the size, and has "
            "that power."
        )
    if isinstance(bandit, Bernoulli):
        close = np.sort(bandit.means)[-2:]
        is_rough = test.each * np.minimum(close, 1 - close).min() < _FEWEST_EVENTS
    else:
        is_rough = test.each < _FEWEST_AMOUNTS
    if is_rough:
        say("So small a sample strains the normal approximation: take this size as a floor.")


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
    say(
        "\nSizes in all, from {runs:,} simulated runs, seed {seed}:\n".format_map(result.data.attrs)
    )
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


def conclude(result: IdentificationResult, test: FixedTest) -> None:
    """A test is the cheaper if it is the first to finish in most runs."""
    is_sooner = (result.pulls_used < test.total) & (result.status == Status.STOPPED)
    sooner, runs = is_sooner.sum("run").to_series(), result.data.sizes["run"]
    name, count = str(sooner.idxmax()), int(sooner.max())
    kind, (low, high) = name.partition(",")[0], exact_interval(count, runs, 0.95)
    fact = f"stops before {test.total:,} in {count / runs:.0%} of the runs"
    if high < 0.5:
        say(f"\nThe fixed test is the cheaper one: the quicker of the others {fact}.")
        say("But it must be sized for the true gap, and read once only.")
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
