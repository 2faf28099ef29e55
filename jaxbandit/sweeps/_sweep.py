"""`sweep`: call a study at each point of a grid."""

import itertools
import math
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from jaxbandit import _checks, montecarlo
from jaxbandit.results import Result
from jaxbandit.sweeps._result import SweepResult
from jaxbandit.sweeps._stacking import stacked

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
        raise TypeError(
            f"study must be a function that returns a result, got {type(study).__name__}"
        )
    grid = checked_axes(axes)
    coordinates = {name: _coordinate(name, values) for name, values in grid.items()}
    size = math.prod(map(len, grid.values()))
    results: list[Result] = []
    with montecarlo.progress_bar(
        None if progress is None else _checks.flag("progress", progress)
    ) as report:
        for number, point in enumerate(points(grid)):
            with montecarlo.part_of(report, number, size):
                results.append(study(**point))
            _check_point(results[0], results[-1], point)
            if not number:
                needed = 3 * size * results[0].data.nbytes
                montecarlo.require_memory(
                    needed, f"{size:,} points", "lower runs, or use a coarser grid"
                )
            report((number + 1) / size)
    return SweepResult(stacked([result.data for result in results], coordinates))


def checked_axes(axes: Mapping[str, Iterable[Any]]) -> dict[str, list[Any]]:
    if not isinstance(axes, Mapping) or not axes:
        raise ValueError(
            f'axes must be a dict of lists, such as {{"gap": [0.1, 0.2]}}, got {axes!r}'
        )
    grid = {}
    for name, values in axes.items():
        if not isinstance(name, str) or not name or "/" in name:
            raise ValueError(f"An axis must be named by text with no slash, got {name!r}")
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise TypeError(f"Axis {name!r} must be a list of values, got {values!r}")
        values = itertools.islice(values, _MOST_POINTS + 1)
        grid[name] = [
            each.item() if getattr(each, "shape", None) == () else each for each in values
        ]
        if not grid[name]:
            raise ValueError(f"Axis {name!r} is empty: give it at least one value")
    if math.prod(map(len, grid.values())) > _MOST_POINTS:
        raise ValueError(f"A sweep has at most {_MOST_POINTS:,} points: use a coarser grid")
    return grid


def points(grid: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))


def _coordinate(name: str, values: list[Any]) -> list[Any]:
    """Numbers stay numbers, and anything else is labelled by its text."""
    numeric = all(isinstance(value, numbers.Real) for value in values)
    labels = np.array(values).tolist() if numeric else [str(value) for value in values]
    if len(set(labels)) < len(labels):
        raise ValueError(f"Axis {name!r} repeats a value: give each one once")
    return labels


def _check_point(first: Result, result: Result, point: dict[str, Any]) -> None:
    """At once, so that a mistake does not wait for the end of the night to show."""
    if not isinstance(result, Result) or isinstance(result, SweepResult):
        raise TypeError(
            f"study must return the result of one simulation, got {type(result).__name__}"
        )
    if taken := point.keys() & {*result.data.variables, *result.data.dims}:
        raise ValueError(f"Axis {taken.pop()!r} has the name of a field of the result: rename it")
    if type(result) is not type(first):
        raise ValueError(f"study gives another kind of result at {point}: sweep one kind at a time")
    for dim in first._series:
        if result.data[dim].values.tolist() != (names := first.data[dim].values.tolist()):
            raise ValueError(
                f"The {dim} names must be the same at each point, but they are {names} at first "
                "and "
                f"{result.data[dim].values.tolist()} at {point}: name them with a dict"
            )
