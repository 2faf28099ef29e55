"""`jaxbandit design`: what would an adaptive experiment gain, and what would it cost?"""

from pathlib import Path
from typing import Annotated

import typer

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit.cli import _options as options
from jaxbandit.cli._output import check_outputs, save_plot, save_result, say


def design(
    given: options.RatesOrFile,
    *,
    size: options.PlannedSize,
    looks: Annotated[
        int, typer.Option(metavar="N", help="The number of even looks, which each set a split.")
    ] = 10,
    floor: options.Floor = None,
    soften: options.Soften = 1.0,
    control_share: options.ControlShare = None,
    delay: Annotated[
        int,
        typer.Option(
            metavar="D", parser=options.whole_number, help="Pulls by which an outcome is late."
        ),
    ] = 0,
    stop: options.Stop = True,
    alpha: options.Alpha = "0.05",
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
        int,
        typer.Option(metavar="R", parser=options.whole_number, help="Simulated runs of each case."),
    ] = 4096,
    seed: options.Seed = 0,
    device: options.Device = None,
    out: options.Out = None,
    plot: options.Plot = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """What would an adaptive experiment gain, and cost? Simulate it beside an even split."""
    columns = dict(arm=arm, reward=reward, successes=successes, trials=trials, mean=mean, sd=sd)  # noqa: C408
    columns["period"] = period
    of_a_table = *columns.values(), control, empty_as, encoding, sheet, wide, pool, cumulative
    rates = options.rates_option(given, of_a_table)
    if not rates and control is None:
        raise InputError(
            "Name the table's control with --control: the order of the rows cannot tell"
        )
    check_outputs(Path(given[0]), out, plot)
    rules = options.design_options(floor, soften, control_share, alpha)
    checks.integer("--runs", runs, least=2)

    from jaxbandit._engine.runner import by_default_on
    from jaxbandit._studies.observed.observing import Choices, observe
    from jaxbandit.bandits import Bernoulli
    from jaxbandit.cli._design_report import Forecast
    from jaxbandit.experiments import Design, even_looks

    reading, observed = {"decimal": decimal, "encoding": encoding, "sheet": sheet}, None
    if not rates:
        choices = Choices(reading, options.empty_option(empty_as), pool, cumulative, minimise)
        observed = observe(Path(given[0]), columns, wide, choices)
        observed = observed.reversed() if minimise else observed
    bandit = observed.bandit if observed else Bernoulli([1 - x if minimise else x for x in rates])
    adaptive = Design(
        even_looks(size, looks),
        control=0 if control is None else control,
        delay=delay,
        stop="lift" if stop else None,
        **rules,
    )
    with by_default_on(device):
        forecast = Forecast.run(bandit, adaptive, observed, minimise, runs, seed)
    forecast.report(
        trials if trials and len(trials) > 2 else "visitors", reward or successes or mean
    )
    if out is not None:
        result = forecast.result
        if minimise:
            result.data.attrs["comment"] = "Lower is better, so the rewards are turned round."
        say()
        save_result(result, out)
    if plot is not None:
        save_plot(forecast.draw, plot)
