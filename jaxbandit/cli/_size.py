"""`jaxbandit size`: how many visitors do I need?"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit.cli import _options as options
from jaxbandit.cli._output import check_outputs, save_plot, save_result, say

if TYPE_CHECKING:
    from jaxbandit.cli._size_report import Plan

_CAP_FACTOR = 4
_USUAL_RUNS, _FEWEST_RUNS = 1024, 128
_MOST_WORK = 2e9  # cap × runs × arms, which takes about half a minute on a CPU


def size(
    given: Annotated[
        list[str],
        typer.Argument(
            metavar="RATE... | FILE",
            help="Each arm's rate, the control's first, as in 3% 3.5% or 0.03 0.035. Or a table, "
            "as for compare.",
        ),
    ],
    *,
    alpha: Annotated[
        str,
        typer.Option(
            "--alpha",
            "--level",
            metavar="P",
            help="The two-sided level of the fixed test, and the sequential tests' delta.",
        ),
    ] = "0.05",
    power: Annotated[
        str, typer.Option(metavar="P", help="The chance that the fixed test finds the gap.")
    ] = "0.8",
    control: Annotated[
        str | None,
        typer.Option(metavar="ARM", help="For a table: the arm that the others are compared with."),
    ] = None,
    arm: options.Arm = None,
    reward: options.Reward = None,
    successes: options.Successes = None,
    trials: options.Trials = None,
    mean: options.Mean = None,
    sd: options.Deviation = None,
    wide: options.Wide = False,
    empty_as: options.EmptyAs = None,
    pool: options.Pool = False,
    cumulative: options.Cumulative = False,
    period: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Compare the arms within this column's periods."),
    ] = None,
    minimise: options.Minimise = False,
    runs: Annotated[
        int | None,
        typer.Option(
            metavar="R",
            parser=options.whole_number,
            help="Simulated runs of each sequential test. By default 1,024, or fewer if they are "
            "long.",
        ),
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    out: options.Out = None,
    plot: options.Plot = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """How many visitors do I need? The size of a fixed A/B test, beside two sequential ones."""
    columns = dict(arm=arm, reward=reward, successes=successes, trials=trials, mean=mean, sd=sd)  # noqa: C408
    columns["period"] = period
    reading = {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    of_a_table = *columns.values(), control, empty_as, encoding, sheet
    has_table = wide or pool or cumulative or any(each is not None for each in of_a_table)
    if has_table and len(given) > 1:
        raise InputError("The options of a table need one FILE: give it, or leave them out")
    if len(given) == 1 and not (has_table or any(map(str.isalpha, given[0]))):
        raise InputError("Give a rate for each of two or more arms, with spaces, as in 3% 3.5%")
    check_outputs(Path(given[0]), out, plot)
    level, wanted = _chance("--alpha", alpha), _chance("--power", power)
    if level >= 0.5:
        raise InputError(f"--alpha is the chance of a false alarm, such as 5%, and not {alpha}")
    rates = _rates(given) if len(given) > 1 else []

    from jaxbandit import identification
    from jaxbandit._studies.observed.layouts import Choices, observe
    from jaxbandit.bandits import Bandit, Bernoulli
    from jaxbandit.cli import _size_report as report
    from jaxbandit.cli._compare_report import describe_arms

    bandit: Bandit
    observed = None
    if rates:
        bandit = Bernoulli([1 - rate for rate in rates] if minimise else rates)
        plan = report.Plan.of(bandit, level, wanted, control=0)
    else:
        choices = Choices(reading, options.empty_option(empty_as), pool, cumulative, minimise)
        observed = observe(Path(given[0]), columns, wide, choices)
        simulated = observed.reversed() if minimise else observed
        bandit, names = simulated.bandit, list(map(str, simulated.bandit.names))
        place = None if control is None else names.index(checks.choice("--control", control, names))
        plan = report.Plan.of(bandit, level, wanted, place, observed.grouping.inflation)

    skipped = _why_not_simulated(plan, runs)
    if skipped and (out or plot):
        raise InputError(f"There is nothing for --out or --plot. {skipped}")
    if observed is not None and not observed.arms_differ:
        say("The data do not show that the arms differ, so the gaps below may be all noise.")
        say("It is safer to give, as rates, the smallest gap that would matter to you.\n")
    unit, fixed = trials if trials and len(trials) > 2 else "visitors", plan.for_the_best
    report.describe_fixed(plan, bandit, unit, "the first rate" if rates else repr(control))
    if skipped or fixed is None:
        say(f"\n{skipped}.")
    else:
        cap, procedures = _CAP_FACTOR * fixed.total, report.sequential_tests(bandit, level)
        runs = _affordable_runs(cap, bandit.n_arms) if runs is None else runs
        result = identification.simulate(bandit, procedures, runs, seed, cap=cap, device=device)
        report.tabulate(result, fixed)
        report.conclude(result, fixed)
        if out is not None:
            save_result(result, out)
        if plot is not None:
            save_plot(lambda ax: report.draw(result, fixed, unit, ax), plot)
    if observed is not None:
        report.describe_doubt(simulated)
        describe_arms(observed, simulated)


def _why_not_simulated(plan: "Plan", runs: int | None) -> str:
    if plan.for_the_best is None:
        return "No sequential test is simulated, as those look for the best arm, and the best tie"
    if plan.is_inflated:
        return "No sequential test is simulated, as those need rows that come in no groups"
    cap = _CAP_FACTOR * plan.for_the_best.total
    if runs is None and not _affordable_runs(cap, plan.for_the_best.n_arms):
        ask = f": ask with --runs {_FEWEST_RUNS}" if cap <= checks.MAX_HORIZON else ""
        return f"Runs of up to {cap:,} pulls are too long to simulate quickly{ask}"
    return ""


def _affordable_runs(cap: int, n_arms: int) -> int:
    most = int(_MOST_WORK / (cap * max(n_arms, 4)))
    return min(_USUAL_RUNS, most // _FEWEST_RUNS * _FEWEST_RUNS)


def _rates(texts: list[str]) -> list[float]:
    rates = [_proportion("A rate", text) for text in texts]
    if len({"%" in text for text, rate in zip(texts, rates, strict=True) if rate}) > 1:
        raise InputError(f"Only some of {' '.join(texts)} are percentages: write them all alike")
    return rates


def _chance(option: str, text: str) -> float:
    return checks.fraction(option, _proportion(option, text))


def _proportion(what: str, text: str) -> float:
    """Accepts 0.035, 3.5% and 3,5%."""
    from jaxbandit._data import small_number

    value = small_number(text)
    if value is None or value < 0:
        raise InputError(f"{what} is {text!r}: write a number such as 0.035, or 3.5%")
    if value > 1:
        hint = "" if "%" in text else f": for a percentage, write {text}%"
        raise InputError(f"{what} is {text}, which is above {'100%' if '%' in text else 1}{hint}")
    return value
