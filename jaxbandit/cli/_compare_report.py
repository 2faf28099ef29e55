"""What `jaxbandit compare` prints and draws."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxbandit.bandits import Bandit
from jaxbandit.bandits._internal import Observed
from jaxbandit.cli._output import say, say_table
from jaxbandit.regret import RegretResult

_ARMS_SHOWN = 5


def describe_arms(as_read: Bandit, simulated: Observed) -> None:
    """Best first, with their means in the file's own terms."""
    names, ranking = as_read.names, np.argsort(simulated.bandit.gaps, kind="stable")
    say(f"{as_read.n_arms:,} arms, {simulated.sizes.sum():,.0f} observations. The best first:\n")
    means, sizes = as_read.means, simulated.sizes
    digits = _decimals(np.ptp(means[ranking[:_ARMS_SHOWN]]) or abs(means).max(), 5)
    say_table(
        ("arm", "mean", "observations"),
        [
            (str(names[a]), f"{means[a]:.{digits}f}", f"{sizes[a]:,.0f}")
            for a in ranking[:_ARMS_SHOWN]
        ],
    )


def describe_truth(simulated: Observed, truth: str) -> None:
    if truth == "posterior":
        say(
            "\nEach run draws its true means from a posterior that shrinks these towards each "
            "other."
        )
        return
    say("\nThe simulation treats these observed means as the truth.")
    names, leader = simulated.bandit.names, simulated.bandit.means.argmax()
    if rivals := simulated.rivals():
        others = f" and {len(rivals) - 1:,} more" if len(rivals) > 1 else ""
        say(
            f"But the data cannot tell the leading arm, {names[leader]!r}, apart from "
            f"{names[rivals[0]]!r}{others} (95% level).\nThe observed gaps are partly noise, so "
            "real gains will probably be smaller than those below.\nUse --truth posterior to "
            "allow for that."
        )


def describe_choices(sigma: float | None) -> None:
    say("An A/B test, ETC(m), pulls each arm m times and then ships the winner.")
    if sigma is not None:
        say(f"Policies with a sigma use sigma={sigma:g}, the deviation of the noisiest arm.")


def tabulate(result: RegretResult, total: str, totals: np.ndarray) -> None:
    summary, attrs = result.summary(), result.data.attrs
    digits = _decimals(summary.regret.min() or summary.regret.max(), 3)
    rows = [
        (
            str(row.Index),
            f"{row.regret:,.{digits}f}",
            "" if math.isnan(row.high) else f"{row.high - row.regret:,.{digits}f}",
            "" if math.isnan(row.exact) else f"{row.exact:,.{digits}f}",
            f"{amount:,.{digits}f}",
            f"{row.best_arm_rate:.1%}",
        )
        for row, amount in zip(summary.itertuples(), totals, strict=True)
    ]
    say("\nAfter {horizon:,} pulls, mean of {runs:,} runs, seed {seed}:\n".format_map(attrs))
    say_table(("policy", "regret", "± (95%)", "exact", total, "best arm most pulled"), rows)
    say("\nRegret is what a policy loses against always pulling the best arm.")
    for name, note in summary.note[summary.note != ""].items():
        say(f"Note on {name}: {note}.")


def conclude(result: RegretResult, tests: Sequence[str], rivals: Sequence[str]) -> None:
    """Set the best A/B test against the best of the other policies."""
    summary = result.summary()
    # An exact value counts the rare failures that the runs may have missed.
    expected = summary.exact.fillna(summary.regret)
    test, rival = expected[list(tests)].idxmin(), expected[list(rivals)].idxmin()
    lead = expected[test] - expected[rival]
    margins = (summary.high - summary.regret).where(summary.exact.isna(), 0)[[test, rival]]
    paired = result.compare(test, rival)
    margin = margins.sum(skipna=False) if margins.min() == 0 else paired.high - paired.difference
    digits = _decimals(max(abs(lead), margin), 3)
    amount = f"{abs(lead):,.{digits}f} ± {margin:,.{digits}f}"
    if math.isnan(margin):
        say("\nOne run cannot rank the policies: raise --runs.")
    elif abs(lead) <= margin:
        say(f"\nNo clear winner: {rival} and the {test} differ by {amount}.")
    elif lead > 0:
        say(f"\n{rival} beats the {test}, by {amount}.")
    else:
        say(f"\nThe {test}, beats {rival} by {amount}.")
    if len(tests) > 1:
        say("That is the best of these test sizes, which is known only in hindsight.")


def draw(result: RegretResult, ax: Any) -> None:
    """The even split, which comes first, may leave the top: it would flatten all the others."""
    result.plot(ax)
    top = 1.25 * result.summary().regret.iloc[1:].max()
    if 0 < top < ax.get_ylim()[1]:
        ax.set_ylim(0, top)


def _decimals(size: float, significant: int) -> int:
    return max(0, significant - 1 - math.floor(math.log10(size))) if size > 0 else 0
