"""The figures of a sweep."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jaxbandit._results import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.image import AxesImage

_MOST_TICKS = 8
_MOST_ACROSS, _MOST_UP = 20, 26  # cells whose values can still be read


def lines(
    table: pd.DataFrame,
    column: str,
    ax: "Axes | None",
    axis: str,
    series: Sequence[str],
    title: str,
    logx: bool,
    logy: bool,
    colors: style.Colors,
) -> "Axes":
    ax, handles = style.axes(ax, axis, column, title), []
    labels = table.index.unique(axis)
    named = not pd.api.types.is_numeric_dtype(labels)
    parts = _split(table, series)
    for (name, rows), look in zip(parts, style.looks(dict(parts), colors), strict=True):
        rows = rows if named else rows.sort_index(level=axis)
        x = rows.index.get_level_values(axis)
        x = labels.get_indexer(x) if named else x
        handles += ax.plot(x, rows[column], ms=3, label=name, **style.marked(look))
        if column == table.columns[0]:
            ax.fill_between(x, rows.low, rows.high, color=look["color"], alpha=0.2, linewidth=0)
    style.log_scales(ax, logx and not named, logy)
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
        if len(xs) * columns <= _MOST_ACROSS and len(ys) * rows <= _MOST_UP:
            _write_values(panel, image, grid.to_numpy(float), len(xs) * columns)
        panel.set_title(name if len(panels) > 1 else "", fontsize="small", **style.PLAIN_TEXT)
        last_row = number + columns >= len(panels)
        _ticks(panel.xaxis, xs if last_row else xs[:0], across if last_row else "")
        _ticks(panel.yaxis, ys[:0] if column else ys, "" if column else up)
    label = f"{values.name} of {panels[0][0]}" if series and len(panels) == 1 else str(values.name)
    ax.figure.colorbar(image, ax=ax).set_label(label, **style.PLAIN_TEXT)
    return ax


def _write_values(panel: "Axes", image: "AxesImage", grid: np.ndarray, across: int) -> None:
    for (row, column), value in np.ndenumerate(grid):
        if np.isfinite(value):
            brightness = np.dot(image.to_rgba(np.array(value))[:3], [0.3, 0.59, 0.11])
            text = f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"
            ink, size = "black" if brightness > 0.5 else "white", min(9, 100 / across)
            panel.text(column, row, text, ha="center", va="center", color=ink, fontsize=size)


def _split(table: pd.DataFrame, series: Sequence[str]) -> list[tuple[str, pd.DataFrame]]:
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


def _ticks(axis: "Axis", labels: pd.Index, name: str | None = None) -> None:
    places = range(0, len(labels), math.ceil(len(labels) / _MOST_TICKS) or 1)
    texts = [f"{x:.3g}" if isinstance(x, float) else style.shortened(x, 16) for x in labels[places]]
    axis.set_ticks(places, texts, fontsize="small", **style.PLAIN_TEXT)
    if name is not None:
        axis.set_label_text(name, **style.PLAIN_TEXT)
