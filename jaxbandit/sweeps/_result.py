"""The result of a sweep."""

import itertools
import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit.results import Result, style
from jaxbandit.sweeps import _plots
from jaxbandit.sweeps._kinds import KINDS
from jaxbandit.sweeps._stacking import STUDY, points, stacked, unstacked

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SweepResult(Result):
    """What `sweep` returns: the study's own fields, each with the axes as its first dims."""

    _study = STUDY

    def sel(self, /, *names: Any, **point: Any) -> Any:
        """The result at one point, as its study returned it. Name a value on every axis.

        With `policy=` (or `procedure=`, or `classifier=`), or with names alone, it keeps only those
        algorithms. If no axis is named, that gives the whole sweep of them.
        """
        axes = self.parameters["axes"]
        chosen = {dim: point.pop(dim) for dim in self._series if dim in point}
        if (names or chosen) and not point:
            return self._restacked([each.sel(*names, **chosen) for each in self._points()])
        if point.keys() != axes.keys():
            raise InputError(f"Give one value for each of the axes {list(axes)}, got {point}")
        data = unstacked(
            self.data.isel({name: _place(name, point[name], axes[name]) for name in axes})
        )
        result = KINDS[data.attrs["study"]](data)
        return result.sel(*names, **chosen) if names or chosen else result

    def summary(self, **options: Any) -> pd.DataFrame:
        """The summaries of all the points, with the axes as the first levels of the index.

        `options`, such as `level`, go to each point's `summary`.
        """
        return self._at_each_point(lambda result: result.summary(**options))

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        column: str | None = None,
        logx: bool = False,
        logy: bool = False,
        colors: style.Colors = None,
        **fixed: Any,
    ) -> "Axes":
        """Draw a `column` of the summary: lines over one axis, or heat maps over two.

        By default it is the study's main figure, with its 95% band. `fixed` holds other axes, or a
        policy, at one value, as in `plot(m=50)` or `plot(policy="ucb")`. `logx`, `logy` and
        `colors` are for lines. A heat map has a cell for each point, which shows its value.
        """
        if "colors" in self.parameters["axes"] and colors is not None:
            fixed, colors = fixed | {"colors": colors}, None
        table = self._at_each_point(_with_caveats)
        figures = table.columns.drop("note")
        column = figures[0] if column is None else _checks.choice("column", column, figures)
        for name, value in fixed.items():
            level = table.index.get_level_values(
                _checks.choice("The axis to fix", name, table.index.names)
            )
            table = table[level == level[_place(name, value, level.tolist())]]
        free = [name for name in self.parameters["axes"] if name not in fixed]
        if len(free) not in (1, 2):
            raise InputError(
                f"A plot is over one or two axes, not {free}: fix others, as in plot(m=50)"
            )
        title = ", ".join(
            [self._heading(), *(f"{name} = {value}" for name, value in fixed.items())]
        )
        series = [name for name in table.index.names if name not in (*free, *fixed)]
        if doubts := _doubts(table.pop("note"), self._series):
            title += f"\n{doubts}"
        if len(free) == 2:
            return _plots.heat_maps(table[column], ax, free, series, title)
        return _plots.lines(table, column, ax, free[0], series, title, logx, logy, colors)

    def _at_each_point(self, tabulate: Callable[[Result], pd.DataFrame]) -> pd.DataFrame:
        axes = self.parameters["axes"]
        grid = list(itertools.product(*axes.values()))
        return pd.concat(map(tabulate, self._points()), keys=grid, names=list(axes))

    def _points(self) -> Iterator[Result]:
        return (self.sel(**point) for point in points(self.parameters["axes"]))

    def _restacked(self, results: Sequence[Result]) -> Self:
        axes = {name: self.data[name].values for name in self.parameters["axes"]}
        return self._with_data(stacked([result.data for result in results], axes))

    def _joined(self, others: Sequence[Self]) -> Self:
        if any(other.data.attrs["parameters"] != self.data.attrs["parameters"] for other in others):
            raise InputError(
                "The sweeps differ in their study or their axes: use the same for each"
            )
        each_point = zip(*(sweep._points() for sweep in (self, *others)), strict=True)
        return self._restacked([first._joined(rest) for first, *rest in each_point])

    def _may_differ_from(self, other: Self) -> bool:
        pairs = zip(self._points(), other._points(), strict=True)
        return any(mine._may_differ_from(theirs) for mine, theirs in pairs)

    def _subject(self) -> str:
        axes = " × ".join(
            f"{name} ({len(values)})" for name, values in self.parameters["axes"].items()
        )
        return f"Sweep of {self.parameters['study']} over {axes}"


def _with_caveats(result: Result) -> pd.DataFrame:
    """The summary, with a word in place of each note."""
    summary, caveats = result.summary(), result._caveats()
    return summary.assign(note=[caveats.get(name, "") for name in summary.index])


def _doubts(caveats: pd.Series, series: list[str]) -> str:
    """Each word once, with the algorithms that have it at any point."""
    words = caveats[caveats != ""].str.split(", ").explode()
    return "; ".join(
        f"{word}: {style.shortened(', '.join(rows.index.unique(series[0])), 40)}"
        for word, rows in words.groupby(words.to_numpy())
    )


def _place(name: str, value: Any, labels: list[Any]) -> int:
    if isinstance(labels[0], str):
        return labels.index(_checks.choice(name, str(value), labels))
    value = value.item() if getattr(value, "shape", None) == () else value
    value = value if isinstance(value, numbers.Integral) else float(value)
    if value in labels:  # Python compares whole numbers exactly, even with floats
        return labels.index(value)
    # 0.3 is meant to find the 0.30000000000000004 of a grid, but no whole number finds another.
    nearest = min(labels, key=lambda label: abs(label - value))
    if (nearest % 1 or value % 1) and math.isclose(nearest, value, rel_tol=1e-9):
        return labels.index(nearest)
    return _checks.choice(name, value, labels)
