"""What `jaxbandit compare` prints and draws."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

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
    if simulated.periods is None:
        say("\nThe simulation treats these observed means as the truth.")
    else:
        first, last, count = (
            *np.take(simulated.periods.names, [0, -1]),
            len(simulated.periods.names),
        )
        say(
            f"\nThese means weigh each period by its traffic. The simulation replays the {count:,} "
            f"periods, from {first} to {last},\nand treats each one's observed means as the truth."
        )
    names, leader = simulated.bandit.names, simulated.bandit.means.argmax()
    if rivals := simulated.rivals():
        others = f" and {len(rivals) - 1:,} more" if len(rivals) > 1 else ""
        say(
            f"But the data cannot tell the leading arm, {names[leader]!r}, apart from "
            f"{names[rivals[0]]!r}{others} (95% level).\nThe observed gaps are partly noise, so "
            "real gains will probably be smaller than those below."
            + "\nUse --truth posterior to allow for that."
            * (simulated.periods is None)
        )


def describe_choices(sigma: float | None) -> None:
    say("An A/B test, ETC(m), pulls each arm m times and then ships the winner.")
    if sigma is not None:
        say(f"Policies with a sigma use sigma={sigma:g}, the deviation of the noisiest arm.")


def describe_powered(size: int | None, n_arms: int, horizon: int) -> None:
    correction = ", Bonferroni's correction" * (n_arms > 2)
    test = f"powered A/B test (two-sided at 5%, power 80%{correction})"
    if size is None:
        say(f"The leading arms tie, so there is no {test}.")
    elif size * n_arms > horizon:
        say(f"The horizon is too short for a {test},\nwhich needs {size * n_arms:,} pulls in all.")
    else:
        say(f"The {test} has m={size}.")


class Verdict(NamedTuple):
    """The best A/B test, the best other policy, and the second's lead with its 95% margin.

    The figures are those that the table shows, to `digits` decimals. Rare runs of the leader could
    cost it `doubt`.
    """

    test: str
    rival: str
    lead: float
    margin: float
    doubt: float
    digits: int

    @classmethod
    def of(cls, result: RegretResult, tests: Sequence[str], rivals: Sequence[str]) -> "Verdict":
        table = _best_known(result)
        regret = table.regret
        test, rival = regret[list(tests)].idxmin(), regret[list(rivals)].idxmin()
        margins, paired = table.margin[[test, rival]], result.compare(test, rival)
        is_paired = table.exact[[test, rival]].isna().all() and paired.se > 0
        margin = paired.high - paired.difference if is_paired else margins.sum(skipna=False)
        digits, gap = _decimals(regret.min() or regret.max(), 3), abs(regret[test] - regret[rival])
        if gap > margin:
            digits = min(max(digits, _decimals(gap, 2)), digits + 3)
        lead = round(regret[test], digits) - round(regret[rival], digits)
        leader = rival if lead > 0 else test
        doubt = float(result.unseen_regret.sel(policy=leader)) if table.note[leader] else 0
        return cls(
            test, rival, float(round(lead, digits)), float(round(margin, digits)), doubt, digits
        )

    @property
    def is_clear(self) -> bool:
        return abs(self.lead) > self.margin + self.doubt


def _best_known(result: RegretResult) -> pd.DataFrame:
    """An exact value replaces the runs' own, as it counts the rare failures that they missed."""
    table = result.summary()
    simulated, regret = table.exact.isna(), table.exact.fillna(table.regret)
    return table.assign(
        regret=regret,
        margin=(table.high - table.regret).where(simulated, 0),
        total_reward=table.total_reward + table.regret - regret,
        note=table.note.where(simulated, ""),
    )


def tabulate(result: RegretResult, verdict: Verdict, cost_from: float | None) -> None:
    """If lower is better, the total cost is `cost_from` less the total reward."""
    table, digits = _best_known(result), verdict.digits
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
    for name, note in table.note[table.note != ""].items():
        say(f"Note on {name}: {note}.")


def conclude(verdict: Verdict, n_tests: int) -> None:
    test, rival, lead, margin, _, digits = verdict
    amount = f"{abs(lead):,.{digits}f} ± {margin:,.{digits}f}"
    unclear = f"\nNo clear winner: {rival} and the {test} differ by {amount}"
    if math.isnan(margin):
        say("\nOne run cannot rank the policies: raise --runs.")
    elif abs(lead) <= margin:
        say(f"{unclear}.")
    elif not verdict.is_clear:
        say(f"{unclear}, but rare runs of the leader could undo that. See its note.")
    elif lead > 0:
        say(f"\n{rival} beats the {test}, by {amount}.")
    else:
        say(f"\nThe {test}, beats {rival} by {amount}.")
    if n_tests > 1:
        say("That is the best of these test sizes, which is known only in hindsight.")


def _decimals(size: float, significant: int) -> int:
    return max(0, significant - 1 - math.floor(math.log10(size))) if size > 0 else 0
