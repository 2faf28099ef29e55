"""`sweep`: call a study at each point of a grid."""

import itertools
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.users_code import refuse_overrides
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import part_of, progress_bar
from jaxbandit._results import Result, file_image, series_of
from jaxbandit._studies.sweeps.result import SweepResult, points, stacked

_MOST_POINTS = 100_000


def sweep(
    study: Callable[..., Result], axes: Mapping[str, Iterable[Any]], *, progress: bool | None = None
) -> SweepResult:
    """Call `study(**point)` over the grid of `axes`, and give one result with them as new dims.

    Numeric parameters are traced, so each kernel compiles once. Policies (or classifiers, or
    procedures) must have the same names at every point. Times that a point lacks are NaN. Pass
    `checkpoint` or `executor` to the study itself.

    >>> import jaxbandit as jb
    >>> def study(gap, m):
    ...     bandit = jb.bandits.Gaussian([gap, 0.0])
    ...     return jb.simulate(bandit, {"etc": jb.policies.ETC(m)}, horizon=1000, runs=100)
    >>> jb.sweep(study, {"gap": [0.2, 0.5], "m": [10, 30, 100]}).regret.dims
    ('gap', 'm', 'policy', 't')
    """
    if not callable(study):
        raise InputTypeError(
            f"study must be a function that returns a result, got {type(study).__name__}"
        )
    grid = checked_axes(axes)
    coordinates = {name: _coordinate(name, values) for name, values in grid.items()}
    _require_savable(coordinates)
    size = math.prod(map(len, grid.values()))
    results: list[Result] = []
    with progress_bar(None if progress is None else checks.flag("progress", progress)) as report:
        for number, point in enumerate(points(grid)):
            with part_of(report, number, size):
                results.append(study(**point))
            _check_point(results[0], results[-1], point)
            if not number:
                needed = 3 * size * results[0].data.nbytes
                require_memory(needed, f"{size:,} points", "lower runs, or use a coarser grid")
            report((number + 1) / size)
    return SweepResult(stacked([result.data for result in results], coordinates))


def checked_axes(axes: Mapping[str, Iterable[Any]]) -> dict[str, list[Any]]:
    if not isinstance(axes, Mapping) or not axes:
        raise InputError(
            f'axes must be a dict of lists, such as {{"gap": [0.1, 0.2]}}, got {axes!r}'
        )
    grid = {}
    for name, values in axes.items():
        if not isinstance(name, str) or not name or "/" in name:
            raise InputError(f"An axis must be named by text with no slash, got {name!r}")
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise InputTypeError(f"Axis {name!r} must be a list of values, got {values!r}")
        values = itertools.islice(values, _MOST_POINTS + 1)
        grid[name] = [
            each.item() if getattr(each, "shape", None) == () else each for each in values
        ]
        if not grid[name]:
            raise InputError(f"Axis {name!r} is empty: give it at least one value")
    if math.prod(map(len, grid.values())) > _MOST_POINTS:
        raise InputError(f"A sweep has at most {_MOST_POINTS:,} points: use a coarser grid")
    return grid


def _coordinate(name: str, values: list[Any]) -> np.ndarray:
    """Numbers stay numbers if one type holds them all exactly. Anything else becomes its text."""
    labels = _numbers(values)
    if labels is None:
        checks.storable(f"Axis {name!r}", map(str, values))
        labels = np.array([str(value) for value in values])
    if len(np.unique(labels)) < len(labels):
        raise InputError(f"Axis {name!r} repeats a value: give each one once")
    return labels


def _numbers(values: list[Any]) -> np.ndarray | None:
    if not all(isinstance(value, numbers.Real) for value in values):
        return None
    if all(isinstance(value, bool) for value in values):
        return np.array(values)
    if all(isinstance(value, int) for value in values):
        fitting = (each for each in (np.int64, np.uint64) if np.iinfo(each).min <= min(values))
        dtype = next((each for each in fitting if max(values) <= np.iinfo(each).max), None)
        return None if dtype is None else np.array(values, dtype)
    are_exact = all(abs(value) <= 2**53 for value in values if isinstance(value, int))
    return np.array(values, float) if are_exact and all(x == x for x in values) else None


def _require_savable(coordinates: Mapping[str, np.ndarray]) -> None:
    checks.storable("axes", coordinates)
    for name, labels in coordinates.items():
        try:
            file_image(xr.Dataset({"point_record": (name, labels)}, {name: labels}))
        except Exception:  # of xarray, netCDF or HDF5, which each have rules for names
            raise InputError(f"Axis {name!r} has a name that cannot be saved: rename it") from None


def _check_point(first: Result, result: Result, point: dict[str, Any]) -> None:
    """At once, so that a mistake does not wait for the end of the night to show."""
    if not isinstance(result, Result) or isinstance(result, SweepResult):
        raise InputTypeError(
            f"study must return the result of one simulation, got {type(result).__name__}"
        )
    refuse_overrides(result, "a sweep keeps only the data. Wrap sel(...).data in your class")
    places = (f"place_in_{dim}" for dim in result.data.dims)
    if taken := point.keys() & {*result.data.variables, *result.data.dims, *places}:
        raise InputError(f"Axis {taken.pop()!r} has the name of a field of the result: rename it")
    if type(result) is not type(first):
        raise InputError(f"study gives another kind of result at {point}: sweep one kind at a time")
    for dim in series_of(first.data):
        if result.data[dim].values.tolist() != (names := first.data[dim].values.tolist()):
            raise InputError(
                f"The {dim} names must be the same at each point, but they are {names} at first "
                "and "
                f"{result.data[dim].values.tolist()} at {point}: name them with a dict"
            )
