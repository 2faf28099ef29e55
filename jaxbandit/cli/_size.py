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
_MOST_LOOKS = 100
_USUAL_RUNS, _FEWEST_RUNS = 1024, 128
_MOST_WORK = 2e9  # cap × runs × arms, which takes about half a minute on a CPU


def size(
    given: options.RatesOrFile,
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
    looks: Annotated[
        int, typer.Option(metavar="N", help="The even looks of the group-sequential test.")
    ] = 5,
    control: options.Control = None,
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
    period: options.Within = None,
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
    """How many visitors do I need? The size of a fixed A/B test, beside sequential ones."""
    columns = dict(arm=arm, reward=reward, successes=successes, trials=trials, mean=mean, sd=sd)  # noqa: C408
    columns["period"] = period
    reading = {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    of_a_table = *columns.values(), control, empty_as, encoding, sheet, wide, pool, cumulative
    rates = options.rates_option(given, of_a_table)
    check_outputs(Path(given[0]), out, plot)
    level, wanted = options.alpha_option(alpha), options.chance("--power", power)
    checks.integer("--looks", looks, 2, _MOST_LOOKS)

    from jaxbandit import identification
    from jaxbandit._studies.observed.observing import Choices, observe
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
    grouped = report.GroupSequential.simulated(plan, bandit, looks, seed, device)
    if grouped is not None:
        grouped.describe(unit, minimise)
    if skipped or fixed is None:
        say(f"\n{skipped}.")
    else:
        cap, procedures = _CAP_FACTOR * fixed.total, report.sequential_tests(bandit, level)
        runs = _affordable_runs(cap, bandit.n_arms) if runs is None else runs
        result = identification.simulate(bandit, procedures, runs, seed, cap=cap, device=device)
        report.tabulate(result, fixed)
        report.conclude(result, fixed, grouped)
        if out is not None:
            save_result(result, out)
        if plot is not None:
            save_plot(lambda ax: report.draw(result, fixed, unit, ax), plot)
    if observed is not None:
        report.describe_doubt(simulated)
        describe_arms(observed, simulated)


def _why_not_simulated(plan: "Plan", runs: int | None) -> str:
    if plan.for_the_best is None:
        return "No test that looks after every pull is simulated, as those need one best arm"
    if plan.is_inflated:
        return "No sequential test is simulated, as those need rows that come in no groups"
    cap = _CAP_FACTOR * plan.for_the_best.total
    if runs is None and not _affordable_runs(cap, plan.for_the_best.n_arms):
        ask = f": ask with --runs {_FEWEST_RUNS}" if cap <= checks.MAX_HORIZON else ""
        return f"Tests that look after each of {cap:,} pulls are too long to simulate quickly{ask}"
    return ""


def _affordable_runs(cap: int, n_arms: int) -> int:
    most = int(_MOST_WORK / (cap * max(n_arms, 4)))
    return min(_USUAL_RUNS, most // _FEWEST_RUNS * _FEWEST_RUNS)
