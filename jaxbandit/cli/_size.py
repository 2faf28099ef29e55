"""`jaxbandit size`: how many visitors do I need?"""

import re
from pathlib import Path
from typing import Annotated

import typer

from jaxbandit import _checks
from jaxbandit.cli import _options as options
from jaxbandit.cli._output import check_outputs, save_plot, say

_CAP_FACTOR = 4
_USUAL_RUNS, _FEWEST_RUNS = 1024, 128
_MOST_WORK = 2e9  # cap × runs × arms, which takes about half a minute on a CPU
_TYPED = re.compile(r"\s*(\d*[.,]?\d+(?:[eE]-?\d+)?|\d+\.)\s*(%?)\s*")


def size(
    given: Annotated[
        list[str],
        typer.Argument(
            metavar="RATE... | FILE",
            help="Each arm's rate, as in 3% 3.5% or 0.03 0.035. Or a table, as for compare.",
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
    arm: options.Arm = None,
    reward: options.Reward = None,
    successes: options.Successes = None,
    trials: options.Trials = None,
    mean: options.Mean = None,
    sd: options.Deviation = None,
    wide: options.Wide = False,
    empty_as: options.EmptyAs = None,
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
    out: options.Out = None,
    plot: options.Plot = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """How many visitors do I need? The size of a fixed A/B test, beside two sequential ones."""
    level, wanted = _chance("--alpha", alpha), _chance("--power", power)
    if level >= 0.5:
        raise ValueError(f"--alpha is the chance of a false alarm, such as 5%, and not {alpha}")
    check_outputs(Path(given[0]), out, plot)
    columns = dict(arm=arm, reward=reward, successes=successes, trials=trials, mean=mean, sd=sd)  # noqa: C408
    reading = {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    if len(given) == 1 and not _TYPED.fullmatch(given[0].replace(".", "").replace(",", "")):
        rates = []
    elif wide or any(x is not None for x in (*columns.values(), empty_as, encoding, sheet)):
        raise ValueError("The options of a table need one FILE: give it, or leave them out")
    else:
        rates = _rates(given)

    from jaxbandit import identification
    from jaxbandit.bandits import Bandit, Bernoulli
    from jaxbandit.bandits._internal import observe
    from jaxbandit.cli import _size_report as report
    from jaxbandit.cli._compare_report import describe_arms
    from jaxbandit.cli._test_sizes import powered_size

    bandit: Bandit
    if rates:
        bandit = Bernoulli([1 - rate for rate in rates] if minimise else rates)
    else:
        observed = observe(Path(given[0]), columns, wide, empty_as, **reading)
        simulated = observed.reversed() if minimise else observed
        bandit = simulated.bandit
        describe_arms(observed.bandit, simulated)
        report.describe_doubt(simulated)

    each = powered_size(bandit, alpha=level, power=wanted)
    fixed = report.FixedTest(each, bandit.n_arms, level, wanted)
    report.describe_fixed(fixed, bandit, trials or "visitors")
    cap = _CAP_FACTOR * fixed.total
    affordable = _affordable_runs(cap, bandit.n_arms)
    if runs is None and not affordable:
        ask = f": ask with --runs {_FEWEST_RUNS}" if cap <= _checks.MAX_HORIZON else ""
        skipped = f"Runs of up to {cap:,} pulls are too long to simulate quickly{ask}"
        if out or plot:
            raise ValueError(f"There is nothing for --out or --plot. {skipped}")
        say(f"\n{skipped}.")
        return
    runs = affordable if runs is None else runs
    procedures = report.sequential_tests(bandit, level)
    result = identification.simulate(bandit, procedures, runs, seed, cap=cap)
    report.tabulate(result, fixed)
    report.conclude(result, fixed)
    if out is not None:
        result.save(out)
        say(f"Wrote {out}")
    if plot is not None:
        save_plot(lambda ax: report.draw(result, fixed, trials or "visitors", ax), plot)


def _affordable_runs(cap: int, n_arms: int) -> int:
    most = int(_MOST_WORK / (cap * max(n_arms, 4)))
    return min(_USUAL_RUNS, most // _FEWEST_RUNS * _FEWEST_RUNS)


def _rates(texts: list[str]) -> list[float]:
    if len(texts) < 2:
        raise ValueError("Give a rate for each of two or more arms, with spaces, as in 3% 3.5%")
    rates = [_proportion("A rate", text) for text in texts]
    if len({"%" in text for text, rate in zip(texts, rates, strict=True) if rate}) > 1:
        raise ValueError(f"Only some of {' '.join(texts)} are percentages: write them all alike")
    return rates


def _chance(option: str, text: str) -> float:
    return _checks.fraction(option, _proportion(option, text))


def _proportion(what: str, text: str) -> float:
    """Accepts 0.035, 3.5% and 3,5%. No proportion reaches 1,000, so a comma is a decimal mark."""
    if not (typed := _TYPED.fullmatch(text)):
        raise ValueError(f"{what} is {text!r}: write a number such as 0.035, or 3.5%")
    value = float(typed[1].replace(",", ".")) / (100 if typed[2] else 1)
    if value > 1:
        hint = "" if typed[2] else f": for a percentage, write {text}%"
        raise ValueError(f"{what} is {text}, which is above {'100%' if typed[2] else 1}{hint}")
    return value
