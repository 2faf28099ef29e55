"""Draw a chart."""

import io

import numpy as np

from jaxbandit.results import style
from jaxbandit.verify._rows import Chart


def svg(chart: Chart) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.2, 3.6))
    figure.subplots_adjust(left=0.11, right=0.71, bottom=0.14, top=0.91)
    ax = style.axes(figure.add_subplot(), chart.xlabel, chart.ylabel, chart.title)
    ax.set(xscale=chart.xscale, yscale=chart.yscale)
    ax.minorticks_off()
    handles: list[object] = []
    for label, (value, low, high) in chart.measured.items():
        colour = style.colour(len(handles))
        handles += ax.plot(chart.x, value, "o", color=colour, markersize=4, label=label, zorder=3)
        # A logarithmic axis has no 0.
        bottom = np.maximum(low, value / 10) if chart.yscale == "log" else low
        ax.vlines(chart.x, bottom, high, color=colour)
    for curves, dashes in ((chart.exact, "-"), (chart.bounds, "--")):
        for label, values in curves.items():
            y, colour = np.broadcast_to(values, np.shape(chart.x)), style.colour(len(handles))
            handles += ax.plot(chart.x, y, dashes, color=colour, label=label)
    ax.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    return image.getvalue()
