"""The report, for a terminal and as one HTML page that needs no other file and no script."""

import base64
import io
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from html import escape

import jax
import numpy as np

from jaxbandit._results import laid_out, style
from jaxbandit._studies.verify.rows import MISS, Chart, Row, Verdict
from jaxbandit._studies.verify.running import IN_ENGLISH, Section, failures, tally
from jaxbandit._version import __version__

HEADER = ("item", "statement", "measured", "interval", "bound", "looseness", "verdict")
_FOR_FIGURES = 82  # the columns of a terminal that all but the statement usually take
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: white;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 3rem; border-bottom: 2px solid } h3 { margin: 2rem 0 0 }
h3 + p { margin-top: .2rem; color: #505a68 } a { color: #005a8e }
.table { overflow-x: auto } img { display: block; width: 46rem; max-width: 100%; margin: 1rem auto }
table { border-collapse: collapse; width: 100%; min-width: 58rem; table-layout: fixed }
th, td { padding: .3rem .5rem; border-bottom: 1px solid #dde2e8; text-align: right;
         vertical-align: top; font-variant-numeric: tabular-nums; font-size: 14px }
tr > :nth-child(-n+2) { text-align: left } td:last-child { font-weight: 600 }
th { width: 6rem } th:nth-child(2) { width: auto } th:nth-child(4) { width: 10.5rem }
th:nth-child(n+6) { width: 5.2rem }
.holds td:last-child { color: #08704f } .trend td:last-child { color: #005a8e }
.definition, .algebra { color: #606a78 } .refuted { background: #fff5dc }
.fails { background: #fddcdc; color: #9b1010 } .passes { background: #e2f4ec }
.tally { padding: .6rem 1rem; border-radius: 4px; font-weight: 600 }
"""
_KEY = f"""
<p>Each statement is set against a simulation or an exact computation. Intervals have the level
{100 * (1 - MISS):g}%. An inequality <b>holds</b> if its whole interval is on the right side, and an
equality if its target is in the interval. A row that covers several cases shows the one nearest to
failing, passing over bounds of 1 or more where it can. The looseness is the factor between the
bound and the measured value. An exact value has ± 0, as has one on which all runs agree.</p>
<p>A row marked <b>refuted</b> is a counter-example to a statement as it is printed, and the
corrected form follows it. A <b>trend</b> illustrates a limit, which no finite study can check.</p>
"""


def cells(row: Row) -> tuple[str, ...]:
    if row.measured is None:
        return row.item, row.statement, "", "", "", "", row.verdict.value
    value, low, high = row.measured
    interval = "± 0" if low == high else f"[{low:.4g}, {high:.4g}]"
    figures = f"{value:.4g}", interval, f"{row.relation} {row.bound:.4g}", _looseness(row, value)
    return row.item, row.statement, *figures, row.verdict.value


def _looseness(row: Row, value: float) -> str:
    """The factor between a bound that holds and the measured value."""
    if row.verdict is not Verdict.HOLDS or row.relation == "=" or min(value, row.bound) <= 0:
        return ""
    return f"×{max(value / row.bound, row.bound / value):.3g}"


def table(rows: Sequence[Row], width: int) -> list[str]:
    """Its lines. A statement is wrapped to fit `width`, as far as the figures leave it room."""
    room = max(30, min(width, 170) - _FOR_FIGURES)
    body = [
        (item, textwrap.fill(f"{statement} {row.fault}", room), *figures)
        for row in rows
        for item, statement, *figures in [cells(row)]
    ]
    return laid_out(HEADER, body, n_labels=2).splitlines()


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


def page(sources: Mapping[str, Sequence[Section]], quick: bool) -> str:
    return "\n".join(_parts(sources, quick))


def _parts(sources: Mapping[str, Sequence[Section]], quick: bool) -> Iterator[str]:
    sections = [section for each in sources.values() for section in each]
    failed = failures(sections)
    yield '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f"<title>jaxbandit verify</title><style>{_STYLE}</style></head><body>"
    yield "<h1>The theorems, checked</h1>"
    yield f"<p>A {'quick' if quick else 'full'} run of jaxbandit {__version__},"
    yield f"with JAX {jax.__version__}.</p>"
    yield f'<p class="tally {"fails" if failed else "passes"}">{tally(sections)}</p>'
    for check, row in failed:
        yield f"<p>{_link(check.title)}, {escape(row.item)}: {escape(row.statement)}</p>"
    yield _KEY
    yield f"<nav>{' · '.join(_link(section.check.title) for section in sections)}</nav>"
    for source, each in sources.items():
        yield f'<h2 lang="{"en" if source == IN_ENGLISH else "fr"}">{escape(source)}</h2>'
        for section in each:
            yield from _section(section)
    yield "</body></html>\n"


def _anchor(title: str) -> str:
    return "".join(letter if letter.isalnum() else "-" for letter in title.lower())


def _link(title: str) -> str:
    return f'<a href="#{_anchor(title)}">{escape(title)}</a>'


def _section(section: Section) -> Iterator[str]:
    title, setting, _ = section.check
    yield f'<h3 id="{_anchor(title)}">{escape(title)}</h3><p>{escape(setting)}</p>'
    yield f'<div class="table"><table><tr>{"".join(f"<th>{name}</th>" for name in HEADER)}</tr>'
    yield from map(_row, section.rows)
    yield "</table></div>"
    for chart in section.charts:
        image = base64.b64encode(svg(chart)).decode()
        yield f'<img alt="{escape(chart.title)}" src="data:image/svg+xml;base64,{image}">'


def _row(row: Row) -> str:
    texts = [escape(text) for text in cells(row)]
    if row.fault:
        texts[1] += f"<br><b>{escape(row.fault)}</b>"
    inner = "".join(f"<td>{text}</td>" for text in texts)
    return f'<tr class="{row.verdict.name.lower()}">{inner}</tr>'
