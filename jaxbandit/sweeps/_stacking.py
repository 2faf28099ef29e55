"""Many results' datasets as one with more dims, and back again.

Where the points differ along a dim, such as `t`, it holds the union of their values. A variable
`place_in_DIM` then gives each value's place in the point's own order, or −1.
"""

import itertools
import json
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jaxbandit._errors import InputError
from jaxbandit._parameters import describe
from jaxbandit.montecarlo import require_memory

STUDY = "sweep"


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
