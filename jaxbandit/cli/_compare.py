"""`jaxbandit compare`: would a bandit beat my A/B test?"""

from typing import Annotated

import typer

from jaxbandit import _checks
from jaxbandit.cli import _options as options
from jaxbandit.cli._options import delay_option, whole_number
from jaxbandit.cli._output import check_outputs, save_plot, say

_MOST_POSTERIOR_DRAWS = 3e8  # on a CPU, Thompson would take longer than all the others together
_TRUTHS = {
    "observed": "that the observed means are the true ones and do not change",
    "posterior": "true means that are as uncertain as the data leave them and do not change",
    "period": "that each period's observed means are the true ones",
}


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
    truth: Annotated[
        str,
        typer.Option(
            metavar="observed|posterior",
            help="Take the observed means as true, or draw each run's means from a posterior.",
        ),
    ] = "observed",
    minimise: options.Minimise = False,
    out: options.Out = None,
    plot: options.Plot = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Would a bandit beat my A/B test? Simulate both on arms that behave as in FILE."""
    if horizon is None and period is None:
        needed = "--horizon" if arm or wide else "--arm and --horizon"
        raise ValueError(f"Missing option {needed} (see --help)")
    horizon, lag = None if horizon is None else _checks.horizon(horizon), delay_option(delay)
    for flag, value in [("batch", batch), ("runs", runs)]:
        _checks.integer(flag, value)
    sizes = [_checks.integer("--test-size", m) for m in test_size or ()]
    _checks.choice("truth", truth, ("observed", "posterior"))
    check_outputs(file, out, plot)

    from jaxbandit.bandits import Bernoulli
    from jaxbandit.bandits._internal import observe
    from jaxbandit.cli import _compare_quote as quote
    from jaxbandit.cli import _compare_report as report
    from jaxbandit.cli._specs import defaults_for, parse_policy
    from jaxbandit.cli._test_sizes import powered_size, round_sizes
    from jaxbandit.montecarlo import has_gpu
    from jaxbandit.policies import ETC, Policy, Uniform, suited_to
    from jaxbandit.policies._internal import noise_scale
    from jaxbandit.regret import simulate
    from jaxbandit.regret._internal import leaps
    from jaxbandit.step import Feedback

    feedback = Feedback.checked(batch, lag)
    columns = dict(arm=arm, reward=reward, successes=successes, trials=trials, mean=mean, sd=sd)  # noqa: C408
    observed = observe(
        file,
        columns | {"period": period},
        wide,
        empty_as,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
    )
    if observed.bandit.n_arms < 2:
        where = file.name if wide else f"Column {arm!r}"
        raise ValueError(f"{where} names one arm only, so there is nothing to compare")
    simulated = observed.reversed() if minimise else observed
    bandit = simulated.under(truth, horizon)
    horizon = horizon or int(observed.sizes.sum())

    sizes = sizes or round_sizes(bandit, horizon)
    tests: dict[str, Policy] = {f"A/B test, ETC(m={m})": ETC(m) for m in sorted(sizes)}
    try:
        powered = powered_size(simulated.bandit)
    except ValueError:  # the leading arms tie
        powered = None
    if powered is not None and powered * bandit.n_arms <= horizon:
        tests[f"powered A/B test, ETC(m={powered})"] = ETC(powered)
    asked = [parse_policy(spec, defaults_for(bandit)) for spec in policy or ()]
    suited = {} if asked else suited_to(bandit)
    is_large = horizon * runs * bandit.n_arms > _MOST_POSTERIOR_DRAWS
    too_slow = not asked and is_large and not has_gpu()
    too_slow = too_slow and not leaps(bandit, suited["Thompson"], horizon, feedback)
    if too_slow:
        del suited["Thompson"]
    rivals = {repr(each): each for each in asked or suited.values()}
    policies = {"even split, Uniform()": Uniform(), **tests, **rivals}
    result = simulate(bandit, policies, horizon, runs, seed, batch=batch, delay=lag)

    what = "The columns" if wide else f"Arms {arm!r} and rewards {reward or successes or mean!r}"
    comment = f"{what} of {file.name}."
    flips = isinstance(observed.bandit, Bernoulli)
    if minimise:
        flipped = "1 - x" if flips else "-x"
        comment += f" Lower is better, so each value x is simulated as the reward {flipped}."
    result.data.attrs["comment"] = comment.encode(errors="backslashreplace").decode()
    say(comment)
    report.describe_arms(observed.bandit, simulated)
    report.describe_truth(simulated, truth)
    report.describe_choices(None if asked else noise_scale(bandit))
    report.describe_powered(powered, bandit.n_arms, horizon)
    if too_slow:
        say(
            "Thompson sampling is left out, as it is slow at this size without a GPU: "
            "ask with --policy thompson."
        )
    verdict = report.Verdict.of(result, list(tests), list(rivals))
    report.tabulate(result, verdict, horizon * flips if minimise else None)
    report.conclude(verdict, len(tests))
    words = trials or "pulls", successes or reward or mean or "reward", successes is not None
    terms = quote.Terms(*words, minimise, _TRUTHS["period" if period else truth])
    if runs > 1:
        say(f"\n{quote.headline(verdict, terms, horizon)}, {quote.assumptions(result, terms)}.")
    if out is not None:
        result.save(out)
        say(f"Wrote {out}")
    if plot is not None:
        save_plot(lambda ax: quote.draw(result, verdict, terms, list(tests), ax), plot)
