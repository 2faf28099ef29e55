"""Take some algorithms out of a result's dataset, and put several datasets together."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from jaxbandit._core.errors import InputError
from jaxbandit._engine.runner import all_named_in
from jaxbandit._results.file import RAW_DATA

#: The dims that name algorithms, each with its entry in a result's parameters.
SERIES = {
    "policy": "policies",
    "classifier": "classifiers",
    "procedure": "procedures",
    "design": "designs",
}
_MUST_MATCH = "study", "runs", "seed"


def series_of(data: xr.Dataset) -> list[str]:
    """The dims that name the algorithms being compared. A sweep's axis may have such a name."""
    axes = data["point_record"].dims if "point_record" in data else ()
    return [dim for dim in SERIES if dim in data.dims and dim not in axes]


def chosen(data: xr.Dataset, dim: str, names: list[str]) -> xr.Dataset:
    part = data.sel({dim: names}).copy(deep=True)
    parameters = json.loads(data.attrs["parameters"])
    parameters[SERIES[dim]] = {name: parameters[SERIES[dim]][name] for name in names}
    part.attrs["parameters"] = json.dumps(parameters)
    part.attrs.pop("experiment", None)  # it would run the others too
    for name, field in (("method", "method"), ("backend", "device")):
        if field in part:
            part.attrs[name] = all_named_in(part[field].values.tolist())
    return part


def joined(datasets: Sequence[xr.Dataset], dim: str, optional: Mapping[str, str]) -> xr.Dataset:
    """`optional` has the argument that asks for each field that a study may lack."""
    datasets = _with_any_raw_data(datasets)
    first = datasets[0]
    for number, other in enumerate(datasets[1:], 2):
        if reason := _mismatch(first, other, dim, optional):
            raise InputError(
                f"Results 1 and {number} are not of the same study: {reason}. Simulate again, and "
                f"change only the {SERIES[dim]}."
            )
    names = np.concatenate([data[dim].values for data in datasets]).tolist()
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"{repeated[0]!r} is in more than one of the results: leave one out with sel, or name "
            "it otherwise when you simulate"
        )
    whole = xr.concat(datasets, dim, "minimal", "minimal", compat="override", join="exact")
    records = [json.loads(data.attrs["parameters"]) for data in datasets]
    algorithms = {name: each for record in records for name, each in record[SERIES[dim]].items()}
    versions = [json.loads(data.attrs["versions"]) for data in datasets]
    whole.attrs = {
        name: value
        for name, value in first.attrs.items()
        if all(np.array_equal(data.attrs.get(name, ()), value) for data in datasets)
    } | {
        "method": all_named_in(data.attrs["method"] for data in datasets),
        "backend": all_named_in(data.attrs["backend"] for data in datasets),
        "parameters": json.dumps(records[0] | {SERIES[dim]: algorithms}),
        "versions": json.dumps(
            {x: all_named_in(each[x] for each in versions) for x in versions[0]}
        ),
    }
    whole.encoding["read_from"] = [
        x for data in datasets for x in data.encoding.get("read_from", ())
    ]
    return whole.assign_coords({dim: names})


def _with_any_raw_data(datasets: Sequence[xr.Dataset]) -> list[xr.Dataset]:
    """A file has raw data only on request."""
    raw = {name: data[name].variable for data in datasets for name in RAW_DATA if name in data}
    return [data.assign({x: raw[x] for x in raw if x not in data}) for data in datasets]


def setting_of(data: xr.Dataset, dim: str) -> dict[str, Any]:
    """The parameters that the algorithms share."""
    parameters = json.loads(data.attrs["parameters"])
    return {name: value for name, value in parameters.items() if name != SERIES[dim]}


def _mismatch(one: xr.Dataset, other: xr.Dataset, dim: str, optional: Mapping[str, str]) -> str:
    first, second = (
        {name: np.asarray(data.attrs[name]).item() for name in _MUST_MATCH} | setting_of(data, dim)
        for data in (one, other)
    )
    for name in first | second:
        if first.get(name) != second.get(name):
            shown = (str(each.get(name, "the default"))[:120] for each in (first, second))
            return f"they differ in {name}, which is {' in one, and '.join(shown)} in the other"
    digests = [json.loads(data.attrs.get("digests", "{}")) for data in (one, other)]
    for what in digests[0].keys() & digests[1].keys():
        if digests[0][what] != digests[1][what]:
            return f"they differ in {what}"
    if lone := sorted(map(str, one.variables.keys() ^ other.variables.keys())):
        asked = [f"{name}, from {optional[name]}" for name in lone if name in optional]
        return f"only one of them has {(asked or lone)[0]}"
    for field, values in one.variables.items():
        if dim not in values.dims and not _are_same(values.values, other[field].values):
            return f"they differ in {'the recorded times' if field == 't' else field}"
    return ""


def _are_same(first: np.ndarray, second: np.ndarray) -> bool:
    """A mean over the runs is summed in chunks, whose width depends on the algorithm."""
    if first.shape == second.shape and first.dtype.kind == second.dtype.kind == "f":
        return np.allclose(first, second, 1e-11, 1e-11 * np.abs(first).max(initial=0), True)
    return np.array_equal(first, second)
