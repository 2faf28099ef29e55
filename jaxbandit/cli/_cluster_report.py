"""What `jaxbandit cluster` prints."""

import collections
import math
import textwrap

import pandas as pd

from jaxbandit.cli._output import say, say_table
from jaxbandit.clustering import Assignment, MeasuredArms

_CLOSEST = 10
_LITTLE_NOISE, _FEW_CHANGES = 0.1, 0.5


def describe_columns(arms: MeasuredArms, source: str) -> None:
    least, most = arms.counts.min(), arms.counts.max()
    each = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    say(f"{source}: {arms.n_arms:,} items and {len(arms.rows):,} rows, {each} for each item.")
    scaling = "standardised" if arms.standardized else "as they are"
    _paragraph(f"Columns used ({arms.dim}, {scaling}): {', '.join(arms.features)}")
    by_reason = collections.defaultdict(list)
    for name, reason in arms.left_out.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        _paragraph(f"Left out ({reason}): {', '.join(names)}")
    if arms.unusable:
        _paragraph(f"Items not grouped, for their empty cells: {', '.join(arms.unusable)}")


def list_items(table: pd.DataFrame, item: str, everything: bool) -> None:
    shown = table.sort_values(["group", "margin"], ascending=[True, False])
    say()
    if not everything and len(table) > _CLOSEST:
        say(f"The {_CLOSEST} items of least margin:")
        shown = table.nsmallest(_CLOSEST, "margin")
    say_table(
        [item, "group", "margin", "se", "rival", "rows"],
        [
            [name, str(group), f"{margin:.3g}", f"{error:.2g}", str(rival), f"{count:,}"]
            for name, group, rival, margin, error, count, *_ in shown.itertuples()
        ],
    )
    sizes = table["group"].value_counts().sort_index()
    say()
    _paragraph("; ".join(f"Group {group}: {_items(size)}" for group, size in sizes.items()) + ".")
    _paragraph(
        "A margin is the distance to the boundary with the rival group, in standard deviations of "
        "the items within a group, and se is its measurement error. Margins are not probabilities."
    )


def advise(assignment: Assignment, table: pd.DataFrame, item: str) -> None:
    share, changes = assignment.noise_share, assignment.expected_changes()
    say()
    if math.isnan(share):
        _paragraph(
            "No item was measured twice, so noise cannot be told from real differences. "
            "All the spread within a group is taken for noise."
        )
    else:
        percent = f"{100 * share:.0f}%" if share >= 0.01 else "under 1%"
        verdict = f"Measurement noise is {percent} of the variance of the items within a group."
        if changes < _FEW_CHANGES or share < _LITTLE_NOISE:
            verdict += " Measuring again would change little"
            verdict += ": the items really differ." if share < _LITTLE_NOISE else "."
        _paragraph(f"{verdict} Unlimited repeats would move {_about(changes)} to another group.")
    if "next" not in table:
        return
    chosen = table[table["next"] > 0].sort_values(["next", "margin"], ascending=[False, True])
    moved = _about(assignment.expected_changes(table["next"].to_numpy()))
    say(f"\nMeasure next ({chosen['next'].sum():,} in all, which should move {moved}):")
    say_table(
        [item, "times", "margin", "se"],
        [
            [row.Index, f"{row.next:,}", f"{row.margin:.3g}", f"{row.margin_se:.2g}"]
            for row in chosen.itertuples()
        ],
    )


def _items(count: int) -> str:
    return f"{count:,} item{'s' * (count != 1)}"


def _about(changes: float) -> str:
    return "almost no item" if changes < 0.05 else f"about {changes:,.1f} items"


def _paragraph(text: str) -> None:
    say(textwrap.fill(text, 100, subsequent_indent="  ", break_on_hyphens=False))
