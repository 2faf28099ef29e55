"""What `jaxbandit cluster` prints and draws."""

import collections
import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jaxbandit._core.checks import Floats
from jaxbandit._results import style
from jaxbandit.cli._output import say, say_paragraph, say_table
from jaxbandit.clustering import Assignment, GroupCount, MeasuredArms

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CLOSEST, _FEATURES_SHOWN, _FEW_ITEMS = 10, 6, 20
_LITTLE_NOISE, _FEW_CHANGES, _NO_CHANGE = 0.1, 0.5, 0.05
_MARKERS = "os^"
_IN_DOUBT, _MOST_NAMED = 2, 8  # standard errors, and items


def describe_columns(arms: MeasuredArms, source: str) -> None:
    least, most = arms.counts.min(), arms.counts.max()
    each = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    say(f"{source}: {arms.n_arms:,} items and {len(arms.rows):,} rows, {each} for each item.")
    scaling = "standardised" if arms.standardized else "as they are"
    say_paragraph(f"Columns used ({arms.dim}, {scaling}): {', '.join(arms.features)}")
    by_reason = collections.defaultdict(list)
    for name, reason in arms.left_out.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        say_paragraph(f"Left out ({reason}): {', '.join(names)}")
    if arms.unusable:
        say_paragraph(f"Items not grouped, for their empty cells: {', '.join(arms.unusable)}")


def say_whether_groups_exist(count: GroupCount, asked: int | None, n_items: int) -> None:
    chance = f"p {'≤' if count.p_value <= 0.005 else '='} {count.p_value:.2g}"
    say()
    if count.n_groups == 1:
        few = f" With only {n_items} items, just very clear groups would show."
        anyway = f" The {asked} groups below only cut that cloud into parts."
        say_paragraph(
            f"The data show no groups: the items could be one cloud ({chance})."
            + few * (n_items < _FEW_ITEMS)
            + anyway * bool(asked)
        )
        return
    say_paragraph(
        "The data show groups: the items are more clustered than one cloud would be, even a skewed "
        f"or flat one ({chance})."
        + f" The number that fits best is {count.n_groups}."
        * (asked != count.n_groups)
    )


def describe_groups(assignment: Assignment) -> None:
    shares = assignment.separating.iloc[:_FEATURES_SHOWN]
    sizes, means = collections.Counter(assignment.labels.tolist()), assignment.means[shares.index]
    digits = means.apply(_digits_that_differ)
    say()
    say_table(
        ["group", "items", *shares.index],
        [
            [str(group + 1), f"{sizes[group]:,}", *map("{:.{}g}".format, row, digits)]
            for group, *row in means.itertuples()
        ],
    )
    if len(sizes) > 1:
        listed = ", ".join(f"{name} ({share:.0%})" for name, share in shares.items())
        say_paragraph(
            "These are the means of the features that separate the groups most, by the share of "
            f"their variance that lies between groups: {listed}."
        )


def _digits_that_differ(means: pd.Series) -> int:
    size, spread = means.abs().max(), means.max() - means.min()
    return 3 + math.ceil(math.log10(min(size / spread + 1, 1e12))) if spread > 0 else 4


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
    say()
    say_paragraph(
        "A margin is the distance to the boundary with the rival group, in standard deviations of "
        "the items within a group, and se is its measurement error. Margins are not probabilities."
    )


def advise(assignment: Assignment, table: pd.DataFrame, item: str, are_groups: bool) -> None:
    share, changes = assignment.noise_share, assignment.expected_changes()
    say()
    if math.isnan(share):
        say_paragraph(
            "No item was measured twice, so noise cannot be told from real differences. "
            "All the spread within a group is taken for noise."
        )
    else:
        percent = f"{100 * share:.0f}%" if share >= 0.01 else "under 1%"
        verdict = f"Measurement noise is {percent} of the variance of the items within a group."
        if changes < _FEW_CHANGES or share < _LITTLE_NOISE:
            verdict += " Measuring again would change little"
            verdict += ": the items really differ." if share < _LITTLE_NOISE and are_groups else "."
        say_paragraph(f"{verdict} Unlimited repeats would move {_about(changes)} to another group.")
    if "next" not in table:
        return
    if changes < _NO_CHANGE:
        say("\nMore measurements would no longer change the answer, so none is needed.")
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


def advise_on_one_cloud(assignment: Assignment) -> None:
    say()
    if assignment.noise_share < _LITTLE_NOISE:
        say_paragraph(
            "The items differ by far more than their noise, so more measurements of them would no "
            "longer change the answer. More items, or other features, might."
        )
    else:
        say("Measurement noise may be hiding groups. To find out, measure every item again.")


def _about(changes: float) -> str:
    return "almost no item" if changes < _NO_CHANGE else f"about {changes:,.1f} items"


def every_item(table: pd.DataFrame, unusable: list[str], item: str) -> pd.DataFrame:
    """An item that could not be grouped keeps its row, with empty cells."""
    whole = table.astype(dict.fromkeys(table.select_dtypes("integer"), "Int64"))
    whole = whole.reindex([*table.index, *unusable])
    return whole.rename_axis("item" if item in table else item).reset_index()


def draw_items(arms: MeasuredArms, found: Assignment, are_groups: bool, ax: "Axes") -> None:
    """Each item's mean, with a ring and its name if another measurement could move it."""
    flat, labels = _flattened(arms, found)
    sizes = np.bincount(found.labels)
    verdict = f"in {len(sizes)} groups" if are_groups else "show no groups"
    style.axes(ax, *labels, f"{arms.n_arms:,} items {verdict}")
    area = float(np.clip(4000 / arms.n_arms, 3, 36))
    handles = [
        ax.scatter(
            flat[found.labels == group, 0],
            flat[found.labels == group, 1],
            s=area,
            color=style.colour(group),
            marker=_MARKERS[group // 7 % len(_MARKERS)],
            alpha=0.8,
            linewidths=0,
            label=f"group {group + 1} ({size:,})",
        )
        for group, size in enumerate(sizes)
    ]
    close = np.flatnonzero(found.margins < _IN_DOUBT * found.errors)
    if len(close):
        x, y = flat[close].T
        handles.append(
            ax.scatter(x, y, 3 * area, c="none", edgecolors=style.ink(), label="in doubt")
        )
    for item in close[np.argsort(found.margins[close])[:_MOST_NAMED]]:
        name = style.shortened(arms.items[item], 16)
        ax.annotate(
            name, flat[item], (6, 4), textcoords="offset points", size=8, **style.PLAIN_TEXT
        )
    style.legend(ax, handles, beside=True)


def _flattened(arms: MeasuredArms, found: Assignment) -> tuple[Floats, tuple[str, str]]:
    """One or two features are drawn as they are, and more in the plane that spreads the groups."""
    own = arms.means * arms.scales + arms.offsets
    if arms.dim == 1:
        return np.column_stack([own, np.arange(arms.n_arms) + 1]), (arms.features[0], "item")
    if arms.dim == 2:
        return own, (arms.features[0], arms.features[1])
    points = (arms.means - arms.means.mean(axis=0)) * found.weights
    axes = style.spreading_axes(points, found.labels)
    names = [", ".join(np.take(arms.features, np.argsort(-abs(axis))[:2])) for axis in axes]
    return points @ axes.T, (f"first axis, led by {names[0]}", f"second axis, led by {names[1]}")
