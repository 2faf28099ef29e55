"""The figures of a sweep."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from jaxbandit.results import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TICKS = 8


def lines(
    table: pd.DataFrame,
    column: str,
    ax: "Axes | None",
    axis: str,
    series: Sequence[str],
    title: str,
    logx: bool,
    logy: bool,
) -> "Axes":
    ax, handles = style.axes(ax, axis, column, title), []
    labels = table.index.unique(axis)
    named = not pd.api.types.is_numeric_dtype(labels)
    for number, (name, rows) in enumerate(_split(table, series)):
        rows = rows if named else rows.sort_index(level=axis)
        x = rows.index.get_level_values(axis)
        x = labels.get_indexer(x) if named else x
        handles += ax.plot(x, rows[column], marker="o", ms=3, label=name, **style.line(number))
        if column == table.columns[0]:
            ax.fill_between(
                x, rows.low, rows.high, color=style.colour(number), alpha=0.2, linewidth=0
            )
    ax.set(xscale="log" if logx else "linear", yscale="log" if logy else "linear")
    if named:
        _ticks(ax.xaxis, labels)
    if series:
        style.legend(ax, handles)
    return ax


def heat_maps(
    values: pd.Series, ax: "Axes | None", axes: Sequence[str], series: Sequence[str], title: str
) -> "Axes":
    """A panel for each series, all on one colour scale, within the space of `ax`."""
    across, up = axes
    panels, ax = _split(values, series), style.axes(ax, across, up, title)
    columns = min(len(panels), math.ceil(math.sqrt(1.5 * len(panels))))
    rows = math.ceil(len(panels) / columns)
    if len(panels) > 1:
        ax.set_axis_off()
    xs, ys = values.index.unique(across), values.index.unique(up)
    for number, (name, cells) in enumerate(panels):
        row, column = divmod(number, columns)
        box = (column + 0.08) / columns, 1 - (row + 0.93) / rows, 0.88 / columns, 0.8 / rows
        panel = ax if len(panels) == 1 else ax.inset_axes(box)
        grid = (
            cells.reset_index(name="_")
            .pivot(index=up, columns=across, values="_")
            .reindex(index=ys, columns=xs)
        )
        image = panel.imshow(
            grid, origin="lower", aspect="auto", vmin=values.min(), vmax=values.max()
        )
        panel.grid(False)
        panel.set_title(name if len(panels) > 1 else "", fontsize="small", **style.PLAIN_TEXT)
        last_row = number + columns >= len(panels)
        _ticks(panel.xaxis, xs if last_row else xs[:0], across if last_row else "")
        _ticks(panel.yaxis, ys[:0] if column else ys, "" if column else up)
    label = f"{values.name} of {panels[0][0]}" if series and len(panels) == 1 else str(values.name)
    ax.figure.colorbar(image, ax=ax).set_label(label, **style.PLAIN_TEXT)
    return ax


def _split(table: Any, series: Sequence[str]) -> list[tuple[str, Any]]:
    if not series:
        return [("", table)]
    groups = table.groupby([table.index.get_level_values(name) for name in series], sort=False)
    return [
        (
            ", ".join(
                key if isinstance(key, str) else f"{name} = {key}"
                for name, key in zip(series, keys, strict=True)
            ),
            rows,
        )
        for keys, rows in groups
    ]


def _ticks(axis: Any, labels: pd.Index, name: str | None = None) -> None:
    places = range(0, len(labels), math.ceil(len(labels) / _MOST_TICKS) or 1)
    texts = [f"{x:.3g}" if isinstance(x, float) else style.shortened(x, 16) for x in labels[places]]
    axis.set_ticks(places, texts, fontsize="small", **style.PLAIN_TEXT)
    if name is not None:
        axis.set_label_text(name, **style.PLAIN_TEXT)
