"""`jaxbandit compare`: would a bandit beat my A/B test?"""

from typing import Annotated

import typer

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit.cli import _options as options
from jaxbandit.cli._options import delay_option, whole_number
from jaxbandit.cli._output import check_outputs, save_plot, save_result, say


def compare(
    file: options.TableFile,
    *,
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
    horizon: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            parser=whole_number,
            help="The pulls to share out. Required, unless --period takes the table's own.",
        ),
    ] = None,
    period: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Replay this column's periods, as arms that change."),
    ] = None,
    batch: Annotated[
        int, typer.Option(metavar="B", parser=whole_number, help="Pulls between two updates.")
    ] = 1,
    delay: Annotated[
        str,
        typer.Option(
            metavar="D",
            help="Pulls by which a reward is late, or the chances that it is 0, 1, 2, ... batches "
            "late, as in 0.5,0.3,0.2.",
        ),
    ] = "0",
    runs: Annotated[
        int, typer.Option(metavar="R", parser=whole_number, help="Simulated runs of each policy.")
    ] = 1024,
    seed: options.Seed = 0,
    policy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC",
            help="A policy to try in place of the suited ones, such as 'UCB1(sigma=0.1)'. "
            "A sigma or family left out is taken from the data. Can be repeated.",
        ),
    ] = None,
    test_size: Annotated[
        list[int] | None,
        typer.Option(
            metavar="M",
            parser=whole_number,
            help="Pulls of each arm in the A/B test, in place of five sizes. Can be repeated.",
        ),
    ] = None,
    floor: Annotated[
        str | None,
        typer.Option(metavar="P", help="The least share that a bandit gives each arm, as in 5%."),
    ] = None,
    truth: Annotated[
        str,
        typer.Option(
            metavar="posterior|observed",
            help="Allow for the noise in the data, or take the observed means as true.",
        ),
    ] = "posterior",
    minimise: options.Minimise = False,
    device: options.Device = None,
    out: options.Out = None,
    raw_data: options.RawData = False,
    plot: options.Plot = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Would a bandit beat my A/B test? Simulate both on arms that behave as in FILE."""
    if horizon is None and period is None:
        needed = "--horizon" if arm or wide else "--arm and --horizon"
        raise InputError(f"Missing option {needed} (see --help)")
    horizon, lag = None if horizon is None else checks.horizon(horizon), delay_option(delay)
    for flag, value in [("batch", batch), ("runs", runs)]:
        checks.integer(flag, value)
    sizes = [checks.integer("--test-size", m) for m in test_size or ()]
    checks.choice("truth", truth, ("observed", "posterior"))
    if pool and period is not None:
        raise InputError("--period keeps the periods apart, and --pool adds them up: give only one")
    empty = options.empty_option(empty_as)
    least = 0.0 if floor is None else options.proportion("--floor", floor)
    check_outputs(file, out, plot)

    from jaxbandit._engine.runner import by_default_on
    from jaxbandit._protocol.feedback import Feedback
    from jaxbandit._studies.observed.observing import Choices, observe
    from jaxbandit.bandits import Bernoulli
    from jaxbandit.cli import _compare_report as report
    from jaxbandit.cli._compare_study import Contest
    from jaxbandit.cli._compare_verdict import Terms, Verdict

    feedback = Feedback.checked(batch, lag)
    columns = dict(arm=arm, reward=reward, successes=successes, trials=trials, mean=mean, sd=sd)  # noqa: C408
    reading = {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    choices = Choices(reading, empty, pool, cumulative, minimise)
    observed = observe(file, columns | {"period": period}, wide, choices)
    if observed.bandit.n_arms < 2:
        where = file.name if wide else f"Column {arm!r}"
        raise InputError(f"{where} names one arm only, so there is nothing to compare")
    simulated = observed.reversed() if minimise else observed
    with by_default_on(device):
        contest = Contest.run(
            simulated, truth, horizon, runs, seed, feedback, policy or (), sizes, least
        )

    rewards, result = reward or successes or mean, contest.result
    terms = Terms(
        _word(arm, "option"),
        _word(trials, "trials"),
        _word(rewards, "successes" if successes else "reward"),
        bool(successes),
    )
    verdict = Verdict(contest, observed, terms, truth, minimise)
    say(f"{verdict.paragraph()}\n")
    if not observed.arms_differ and runs > 1:
        say(f"{verdict.what_if()}\n")

    what = "The columns" if wide else f"Arms {arm!r} and rewards {rewards!r}"
    comment = f"{what} of {file.name}."
    flips = isinstance(observed.bandit, Bernoulli)
    if minimise:
        flipped = "1 - x" if flips else "-x"
        comment += f" Lower is better, so each value x is simulated as the reward {flipped}."
    result.data.attrs["comment"] = comment.encode(errors="backslashreplace").decode()
    say(comment)
    report.describe_arms(observed, simulated)
    report.describe_truth(simulated, truth)
    report.describe_tests(contest)
    report.tabulate(contest, result.data.attrs["horizon"] * flips if minimise else None)
    if out is not None:
        save_result(result, out, raw_data)
    if plot is not None:
        save_plot(verdict.draw, plot)


def _word(column: str | None, otherwise: str) -> str:
    """A column called n makes no sentence."""
    return column if column and len(column) > 1 else otherwise
