"""What `jaxbandit select` prints."""

import math

import numpy as np
import pandas as pd

from jaxbandit.cli._output import say, say_paragraph, say_table
from jaxbandit.holdout import Selection

_MODELS_SHOWN, _RIVALS_NAMED = 20, 5


def conclude(choice: Selection, ranking: pd.DataFrame, delta: float) -> None:
    level, ties = f"{100 * (1 - delta):.10g}%", int((ranking.behind == 0).sum())
    say(f"Chosen: {choice.best}" + (f" (the first of {ties:,} that tie)" if ties > 1 else ""))
    rivals, is_grouped = ranking[ranking.tied].iloc[1:], choice.n_groups < choice.n_examples
    if choice.n_candidates == 1:
        say("It is the only model, so there was nothing to choose.")
    elif choice.doubts:
        say("The input may be miscoded, so this choice is not to be trusted: see the warning.")
    elif rivals.empty:
        say(f"With {level} confidence, the chosen model is the best one.")
    else:
        more = len(rivals) - _RIVALS_NAMED
        names = ", ".join(map(str, rivals.index[:_RIVALS_NAMED])) + f" and {more:,} more" * (
            more > 0
        )
        say_paragraph(f"It is tied with {names}.")
        say(f"At {level} confidence, these examples do not prove which of them is the best.")
        _say_what_would_separate(rivals.more_examples, is_grouped)
    if (test := choice.paired_test) and not choice.doubts:
        chance = f"= {test.p_value:.2g}" if test.p_value > 1e-300 else "< 1e-300"
        where, kind = (
            ("By group", "paired t-test")
            if is_grouped
            else ("Where the two differ", "exact paired test")
        )
        say(f"{where}, it wins {test.wins:,} to {test.losses:,} ({kind}, p {chance}).")


def _say_what_would_separate(needed: pd.Series, is_grouped: bool) -> None:
    known = needed[np.isfinite(needed)].sort_values()
    if known.empty:
        say("They are level here, so there is no telling how many examples would separate them.")
        return
    least, most = (f"{float(f'{count:.2g}'):,.0f}" for count in known.iloc[[0, -1]])
    further = f", and {most} more from {known.index[-1]}" * (len(known) > 1)
    how = " They must come in new groups, of the same sizes as these." * is_grouped
    say_paragraph(
        f"If the gaps seen are the true ones, about {least} more examples would separate it from "
        f"{known.index[0]}{further}.{how}"
    )


def tabulate(choice: Selection, ranking: pd.DataFrame, heading: str, delta: float) -> None:
    shown = ranking.iloc[:_MODELS_SHOWN]
    gaps = shown.behind[shown.behind > 0]
    digits = min(max(4, 1 - math.floor(math.log10(gaps.min()))), 12) if len(gaps) else 4
    is_grouped = choice.n_groups < choice.n_examples
    examples = f"{choice.n_examples:,}" + f", in {choice.n_groups:,} groups" * is_grouped
    say(f"\nModels: {choice.n_candidates:,}. Examples: {examples}. The best first:\n")
    header = "model", heading, "behind by", "behind the true best by", "may be the best"
    rows = [
        (
            str(row.Index),
            f"{row.mean:.{digits}f}",
            f"{row.behind:.{digits}f}",
            f"{row.low:.{digits}f} to {row.high:.{digits}f}",
            "yes" if row.tied else "no",
        )
        for row in shown.itertuples()
    ]
    is_judged = choice.n_candidates > 1 and not choice.doubts
    width = len(header) if is_judged else 3
    say_table(header[:width], [row[:width] for row in rows])
    if len(ranking) > len(shown):
        say(f"and {len(ranking) - len(shown):,} more")
    if is_judged:
        units = "groups" if is_grouped else "examples"
        say()
        say_paragraph(
            f"The intervals are paired, and all hold together with {100 * (1 - delta):.10g}% "
            f"confidence, if the {units} are independent draws that no model was trained on."
        )


def bound_the_cost(choice: Selection, delta: float) -> None:
    if choice.n_candidates == 1 or choice.doubts or not choice.has_excess_bounds:
        return
    worst, paired = choice.excess_bound(delta), choice.paired_excess_bound(delta)
    say("With no approximation, the chosen model is behind the true best by at most")
    say(f"  {worst:<9.4g} whatever the losses (Hoeffding)")
    say(f"  {paired:<9.4g} given how these models differ (paired empirical Bernstein)")
    say(f"Each of these two bounds fails with probability at most {delta:g}.")
