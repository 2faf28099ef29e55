"""The result of a sweep."""

import itertools
import json
import math
import numbers
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import describe
from jaxbandit._engine.machine import require_memory
from jaxbandit._results import Result, caveats_of, concat, series_of, style
from jaxbandit._studies.sweeps import plots
from jaxbandit._studies.upgrading import result_from

STUDY = "sweep"

if TYPE_CHECKING:
    from matplotlib.axes import Axes


# Many results' datasets as one with more dims, and back again.
#
# Where the points differ along a dim, such as `t`, it holds the union of their values. A variable
# `place_in_DIM` then gives each value's place in the point's own order, or −1.


def points(grid: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))


def stacked(datasets: Sequence[xr.Dataset], axes: Mapping[str, np.ndarray]) -> xr.Dataset:
    """`datasets` are in the order of `points`."""
    shape, first = tuple(map(len, axes.values())), datasets[0]
    models = {name: variable for data in datasets for name, variable in data.data_vars.items()}
    dims = dict.fromkeys(dim for model in models.values() for dim in model.dims)
    unions = {
        dim: _union([data.get_index(dim) for data in datasets if dim in data.dims]) for dim in dims
    }
    cells = sum(math.prod(len(unions[dim]) for dim in model.dims) for model in models.values())
    require_memory(
        8 * cells * len(datasets), "The sweep's result", "record the same times at each point"
    )

    whole = xr.Dataset(coords={**axes, **{dim: union.tolist() for dim, union in unions.items()}})
    places = [
        {dim: unions[dim].get_indexer(data.get_index(dim)) for dim in data.dims if dim in dims}
        for data in datasets
    ]
    for name, model in models.items():
        sizes = tuple(len(unions[dim]) for dim in model.dims)
        if (
            all(name in data and data[name].shape == sizes for data in datasets)
            and model.dtype.kind in "biu"
        ):
            values = np.zeros((len(datasets), *sizes), model.dtype)
        else:
            text = model.dtype.kind in "OU"
            values = np.full(
                (len(datasets), *sizes), "" if text else np.nan, object if text else float
            )
        for number, data in enumerate(datasets):
            if name in data:
                values[(number, *np.ix_(*(places[number][dim] for dim in model.dims)))] = data[
                    name
                ].values
        values = values.astype(str) if values.dtype == object else values
        whole[name] = (*axes, *model.dims), values.reshape(shape + sizes), model.attrs
    for dim, union in unions.items():
        order = np.full((len(datasets), len(union)), -1)
        for row, place in zip(order, places, strict=True):
            row[place.get(dim, [])] = np.arange(len(place.get(dim, [])))
        if (order != np.arange(len(union))).any():
            whole[f"place_in_{dim}"] = (*axes, dim), order.reshape(*shape, -1)
    records = np.array([json.dumps(describe(_record(data))) for data in datasets], object)
    whole["point_record"] = tuple(axes), records.reshape(shape)
    parameters = json.dumps({"study": first.attrs["study"], "axes": describe(dict(axes))})
    whole.attrs = _shared_attrs(datasets) | {"study": STUDY, "parameters": parameters}
    return whole


def unstacked(point: xr.Dataset) -> xr.Dataset:
    """A point's own dataset, from the whole one with a single value selected on each axis."""
    record = json.loads(point["point_record"].item())
    for dim in list(point.dims):
        if (order := point.get(f"place_in_{dim}")) is not None:
            point = point.isel(
                {dim: np.argsort(order.values)[np.count_nonzero(order.values < 0) :]}
            )
    fields = {
        name: (point[name].dims, point[name].values.astype(dtype), attrs)
        for name, (dtype, attrs) in record["fields"].items()
        if name in point  # raw data are saved only on request
    }
    coords = {dim: point[dim].values.astype(dtype) for dim, dtype in record["coords"].items()}
    return xr.Dataset(fields, coords, record["attrs"])


def _union(indexes: Sequence[pd.Index]) -> pd.Index:
    union = indexes[0].append(list(indexes[1:])).unique()
    if union.inferred_type.startswith("mixed"):
        raise InputError(f"{union.name} has names at some points and numbers at others: name all")
    return (
        union.sort_values() if len(union) > len(indexes[0]) and union.dtype.kind in "iuf" else union
    )


def _record(data: xr.Dataset) -> dict[str, Any]:
    """What stacking loses."""
    return {
        "attrs": data.attrs,
        "coords": {dim: data[dim].dtype.str for dim in data.indexes},
        "fields": {name: (each.dtype.str, each.attrs) for name, each in data.data_vars.items()},
    }


def _shared_attrs(datasets: Sequence[xr.Dataset]) -> dict[Hashable, Any]:
    return {
        name: value
        for name, value in datasets[0].attrs.items()
        if all(name in data.attrs and np.array_equal(data.attrs[name], value) for data in datasets)
    }


class SweepResult(Result):
    """What `sweep` returns: the study's own fields, each with the axes as its first dims."""

    _study = STUDY

    def sel(self, /, *names: Any, **point: Any) -> Any:
        """The result at one point, as its study returned it. Name a value on every axis.

        With `policy=` (or `procedure=`, or `classifier=`), or with names alone, it keeps only those
        algorithms. If no axis is named, that gives the whole sweep of them.
        """
        axes = self.parameters["axes"]
        chosen = {dim: point.pop(dim) for dim in series_of(self.data) if dim in point}
        if (names or chosen) and not point:
            return self._restacked([each.sel(*names, **chosen) for each in self._points()])
        if point.keys() != axes.keys():
            raise InputError(f"Give one value for each of the axes {list(axes)}, got {point}")
        data = unstacked(
            self.data.isel({name: _place(name, point[name], axes[name]) for name in axes})
        )
        result = result_from(data)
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
        column = figures[0] if column is None else checks.choice("column", column, figures)
        for name, value in fixed.items():
            level = table.index.get_level_values(
                checks.choice("The axis to fix", name, table.index.names)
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
        if doubts := _doubts(table.pop("note"), series_of(self.data)):
            title += f"\n{doubts}"
        if len(free) == 2:
            return plots.heat_maps(table[column], ax, free, series, title)
        return plots.lines(table, column, ax, free[0], series, title, logx, logy, colors)

    def _at_each_point(self, tabulate: Callable[[Result], pd.DataFrame]) -> pd.DataFrame:
        axes = self.parameters["axes"]
        grid = list(itertools.product(*axes.values()))
        return pd.concat(map(tabulate, self._points()), keys=grid, names=list(axes))

    def _points(self) -> Iterator[Result]:
        return (self.sel(**point) for point in points(self.parameters["axes"]))

    def _restacked(self, results: Sequence[Result]) -> Self:
        """In an older file, an axis can have the name of a newer field."""
        axes = {name: self.data[name].values for name in self.parameters["axes"]}
        return self._with_data(
            stacked([x.data.drop_vars(list(axes), errors="ignore") for x in results], axes)
        )

    def _joined(self, others: Sequence[Self]) -> Self:
        if any(other.data.attrs["parameters"] != self.data.attrs["parameters"] for other in others):
            raise InputError(
                "The sweeps differ in their study or their axes: use the same for each"
            )
        each_point = zip(*(sweep._points() for sweep in (self, *others)), strict=True)
        return self._restacked(list(map(concat, each_point)))

    def _subject(self) -> str:
        axes = " × ".join(
            f"{name} ({len(values)})" for name, values in self.parameters["axes"].items()
        )
        return f"Sweep of {self.parameters['study']} over {axes}"


def _with_caveats(result: Result) -> pd.DataFrame:
    """The summary, with a word in place of each note."""
    summary, caveats = result.summary(), caveats_of(result)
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
        return labels.index(checks.choice(name, str(value), labels))
    value = value.item() if getattr(value, "shape", None) == () else value
    value = value if isinstance(value, numbers.Integral) else float(value)
    if value in labels:  # Python compares whole numbers exactly, even with floats
        return labels.index(value)
    # 0.3 is meant to find the 0.30000000000000004 of a grid, but no whole number finds another.
    nearest = min(labels, key=lambda label: abs(label - value))
    if (nearest % 1 or value % 1) and math.isclose(nearest, value, rel_tol=1e-9):
        return labels.index(nearest)
    return checks.choice(name, value, labels)
