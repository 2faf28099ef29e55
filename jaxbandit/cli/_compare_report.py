"""The details that `jaxbandit compare` prints below its verdict."""

import math

import numpy as np

from jaxbandit._studies.observed.arms import Observed
from jaxbandit.cli._compare_study import Contest
from jaxbandit.cli._output import decimals, say, say_paragraph, say_table

_ARMS_SHOWN = 5


def describe_arms(as_read: Observed, simulated: Observed) -> None:
    """Best first, with their means in the file's own terms."""
    bandit, sizes = as_read.bandit, as_read.sizes
    best = np.argsort(simulated.bandit.gaps, kind="stable")[:_ARMS_SHOWN]
    say(f"{bandit.n_arms:,} arms, {sizes.sum():,.0f} observations. The best first:\n")
    digits = decimals(np.ptp(bandit.means[best]) or abs(bandit.means).max(), 5)
    say_table(
        ("arm", "mean", "observations"),
        [(str(bandit.names[a]), f"{bandit.means[a]:.{digits}f}", f"{sizes[a]:,.0f}") for a in best],
    )


def describe_truth(simulated: Observed, truth: str) -> None:
    say()
    if simulated.periods is not None:
        names = simulated.periods.names
        say_paragraph(
            "These means weigh each period by its traffic. The simulation replays the "
            f"{len(names):,} periods, from {names[0]} to {names[-1]}."
        )
    if truth == "posterior":
        say("Each run draws its true means from a posterior that shrinks these towards each other.")
        return
    say("The simulation treats these observed means as the truth.")
    if rivals := simulated.rivals():
        arms, leader = simulated.bandit.names, simulated.bandit.means.argmax()
        others = f" and {len(rivals) - 1:,} more" if len(rivals) > 1 else ""
        say(
            f"But the data cannot tell the leading arm, {arms[leader]!r}, apart from "
            f"{arms[rivals[0]]!r}{others} (95% level).\nThe observed gaps are partly noise, so "
            "real gains will probably be smaller than those below.\nUse --truth posterior, the "
            "default, to allow for that."
        )


def describe_tests(contest: Contest) -> None:
    result = contest.result
    say("An A/B test, ETC(m), pulls each arm m times and then ships the winner.")
    if "batch" in result.parameters:
        say("It decides at the first update that can bring its last reward, on what has come.")
    n_arms, size = result.data.sizes["arm"], contest.powered
    correction = ", Bonferroni's correction" * (n_arms > 2)
    test = f"powered A/B test (two-sided at 5%, power 80%{correction})"
    if size is None:
        say(f"The leading arms tie, so there is no {test}.")
    elif size * n_arms > result.data.attrs["horizon"]:
        say(f"The horizon is too short for a {test},\nwhich needs {size * n_arms:,} pulls in all.")
    else:
        say(f"The {test} has m={size}.")


def tabulate(contest: Contest, cost_from: float | None) -> None:
    """If lower is better, the total cost is `cost_from` less the total reward."""
    table, result = contest.table(), contest.result
    digits = decimals(table.regret.min() or table.regret.max(), 3)
    total = "total reward" if cost_from is None else "total cost"
    amounts = table.total_reward if cost_from is None else cost_from - table.total_reward
    margins = table.margin.map(lambda x: "" if math.isnan(x) else f"{x:,.{digits}f}")
    rows = [
        (
            str(row.Index),
            f"{row.regret:,.{digits}f}",
            margin,
            f"{amount:,.{digits}f}",
            f"{row.best_arm_rate:.1%}",
        )
        for row, margin, amount in zip(
            table.itertuples(), margins.where(table.exact.isna(), "exact"), amounts, strict=True
        )
    ]
    heading = "\nAfter {horizon:,} pulls, mean of {runs:,} runs, seed {seed}:\n"
    say(heading.format_map(result.data.attrs))
    say_table(
        ("policy", "regret", "± (95%)", total, result.best_arm_rate.attrs.get("long_name", "")),
        rows,
    )
    say("\nRegret is what a policy loses against always pulling the best arm.")
    say("Its ± is the noise of the simulation alone, and shrinks with more --runs.")
    if len(contest.tests) > 1:
        say("The verdict takes the best of these test sizes, which is known only in hindsight.")
    for name, note in table.note[table.note != ""].items():
        say(f"Note on {name}: {note}.")
