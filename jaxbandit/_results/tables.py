"""A table as text: for a terminal, in Markdown, or in LaTeX."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd
from tabulate import tabulate

from jaxbandit._core import checks

_LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's \\, these two would be read as its options
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",
    "†": r"$\dagger$",
}


def laid_out(
    header: Sequence[str], rows: Sequence[Sequence[str]], n_labels: int = 1, form: str = "plain"
) -> str:
    """The first `n_labels` columns go to the left, and the figures after them to the right."""
    sides = ["left" if place < n_labels else "right" for place in range(len(header))]
    if form == "plain":  # as a row, the header is not padded
        return tabulate([header, *rows], (), form, disable_numparse=True, colalign=sides)
    return tabulate(rows, header, form, disable_numparse=True, colalign=sides)


class PaperTable(NamedTuple):
    """Plain text, whose first `n_labels` columns name the rows."""

    header: list[str]
    rows: list[list[str]]
    n_labels: int
    notes: list[str]

    @classmethod
    def of(cls, summary: pd.DataFrame, columns: Sequence[str] | None, level: float) -> "PaperTable":
        main, further = summary.columns[0], summary.columns[4:].drop("note")
        if columns is None:
            wanted = [
                name
                for name in further
                if summary[name].notna().any() and not name.endswith(("_low", "_high"))
            ]
        else:
            names = checks.texts("columns", columns)
            wanted = [checks.choice("A column", x, summary.columns.drop("note")) for x in names]
            wanted = [name for name in wanted if name in further]
        rows = []
        for key, row in summary.iterrows():
            mean, error, low, high = rounded_alike(*row.iloc[:4])
            first = (f"{mean} ± {error}" if error else mean) + " †" * bool(row.note)
            others = [_figure(row[name]).replace("-", "−", row[name] < 0) for name in wanted]
            rows.append([*_labels(key), first, f"{low} to {high}" * bool(low and high), *others])
        header = [f"{main} ± se", f"{100 * level:.10g}% interval", *wanted]
        header = [*map(str, summary.index.names), *(name.replace("_", " ") for name in header)]
        notes = [f"† {note}" for note in _notes(summary)]
        return cls(header, rows, summary.index.nlevels, notes)

    def as_markdown(self) -> str:
        return (
            "\n\n".join([self._laid_out(_for_markdown, "pipe"), *map(_for_markdown, self.notes)])
            + "\n"
        )

    def as_latex(self) -> str:
        lines = self._laid_out(_for_latex, "latex_raw").splitlines()
        lines[1], lines[3], lines[-2] = r"\toprule", r"\midrule", r"\bottomrule"
        lines += [rf"\par{{\footnotesize {_for_latex(note)}\par}}" for note in self.notes]
        return "\n".join(lines) + "\n"

    def _laid_out(self, escaped: Callable[[str], str], form: str) -> str:
        header, *rows = (list(map(escaped, row)) for row in (self.header, *self.rows))
        return laid_out(header, rows, self.n_labels, form)


def as_text(summary: pd.DataFrame) -> str:
    """For a terminal, with the notes below the table so that it stays narrow."""
    figures, levels = summary.drop(columns="note").dropna(axis=1, how="all"), summary.index.nlevels
    names = list(map(str, summary.index.names)) if levels > 1 else [""]
    rows = [[*_labels(key), *map(_figure, values)] for key, *values in figures.itertuples()]
    table = laid_out([*names, *figures.columns], rows, levels)
    return "\n".join([table, *(f"Note on {note}" for note in _notes(summary))])


def as_html(summary: pd.DataFrame) -> str:
    return summary.to_html(float_format=_figure, na_rep="")


def _labels(key: object) -> list[str]:
    parts = key if isinstance(key, tuple) else [key]
    return [f"{part:.10g}" if isinstance(part, float) else str(part) for part in parts]


def _notes(summary: pd.DataFrame) -> list[str]:
    return [f"{', '.join(_labels(key))}: {note}." for key, note in summary["note"].items() if note]


def _figure(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"


def rounded_alike(mean: float, error: float, low: float, high: float) -> list[str]:
    """To the second digit of the error, unless that is only rounding."""
    values = [mean, error, low, high]
    if error > 1e-12 * abs(mean):
        digits = max(1 - math.floor(math.log10(float(f"{error:.2g}"))), 0)
        texts = [f"{value:,.{digits}f}" for value in values]
    else:
        texts = list(map(_figure, [mean, 0 * error, low, high]))
    return [re.sub("^-", "−", text) for text in texts]


def _for_latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", " ".join(text.split()))


def in_notebook(body: str) -> str:
    """The classes keep a notebook from typesetting a $ in a user's label."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
