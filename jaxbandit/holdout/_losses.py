"""A user's matrix of losses, checked, and the names of its candidates."""

import os
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from jaxbandit._checks import Floats
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._files import PathLike
from jaxbandit.holdout._files import ModelTable
from jaxbandit.holdout._scale import UNIT, Scale

#: A row for each example: an array, a data frame, nested lists, or a dict of columns.
Matrix: TypeAlias = Any
#: An entry for each example: an array, a series or a list.
Column: TypeAlias = Any


class Candidates(NamedTuple):
    """Candidates go by their `names` if they have any, and otherwise by their places."""

    names: pd.Index | None

    @classmethod
    def of(cls, argument: str, names: Iterable[Hashable] | None) -> "Candidates":
        if names is None:
            return cls(None)
        index = pd.Index(names)
        if index.has_duplicates:
            repeated = index[index.duplicated()].tolist()[0]
            raise InputError(f"{argument} has two candidates named {repeated!r}: rename one")
        return cls(index)

    def name(self, place: int | np.integer) -> Any:
        return int(place) if self.names is None else self.names[[place]].tolist()[0]

    def labelled(self, values: np.ndarray, what: str) -> np.ndarray | pd.Series:
        return values if self.names is None else pd.Series(values, self.names, name=what)


def as_frame(
    argument: str, columns: Mapping[Hashable, Column], labels: Column | None = None
) -> pd.DataFrame:
    """Series whose indexes differ are aligned, but only if every column and `labels` has one."""
    lengths = {name: np.size(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(
            f"{argument} has columns of different lengths, {lengths}: "
            "evaluate every candidate on the same examples"
        )
    together = [*columns.values(), *([] if labels is None else [labels])]
    indexes = [each.index for each in columns.values() if isinstance(each, pd.Series)]
    if all(index.equals(indexes[0]) for index in indexes):
        return pd.DataFrame(columns)
    if all(isinstance(each, pd.Series) and each.index.is_unique for each in together):
        order = together[-1].index
        if all(index.isin(order).all() and len(index) == len(order) for index in indexes):
            return pd.DataFrame(columns, order)
    raise InputError(
        f"{argument} holds series whose indexes differ, so their examples cannot be matched. Give "
        "every column, and any labels, as a series with the same entries in its index, or pass "
        ".to_numpy() of each to pair them by position."
    )


def as_matrix(argument: str, given: Matrix, column: str, dtype: type | None = None) -> np.ndarray:
    """`given` as an array with a row for each example and at least one `column`."""
    try:
        values = np.asarray(given, dtype)
    except ValueError:
        raise InputError(f"{argument} has rows of different lengths: give a matrix") from None
    if values.size == 0:
        raise InputError(f"{argument} is empty: give at least one example and one {column}")
    if values.ndim != 2:
        raise InputError(
            f"{argument} has shape {values.shape}: give a row for each example and a column for "
            f"each {column}"
        )
    if np.ma.is_masked(given):
        raise InputError(f"{argument} has masked entries: fill them in, or drop their rows")
    return values


def as_numbers(argument: str, given: Matrix, column: str) -> Floats:
    """Like `as_matrix`, in float64. A missing value becomes NaN."""
    if isinstance(given, pd.DataFrame) and given.size:
        given = given.infer_objects()
        for name, dtype in given.dtypes.items():
            if dtype.kind not in "biuf":
                raise InputTypeError(
                    f"{argument} has {dtype} in column {name!r}: give numbers only"
                )
        return given.to_numpy(np.float64, na_value=np.nan)
    values = as_matrix(argument, given, column)
    try:
        if values.dtype.kind in "biufOV":  # bfloat16 counts as V
            return values.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        pass
    raise InputTypeError(f"{argument} must hold real numbers only, got an array of {values.dtype}")


def loss_matrix(losses: Matrix | PathLike, scale: Scale = UNIT) -> tuple[Floats, Candidates]:
    """From an array, a data frame, a dict of columns or the path of a table."""
    if isinstance(losses, str | os.PathLike):
        losses = ModelTable.read(losses, ()).figures(scale)
    elif isinstance(losses, Mapping):
        losses = as_frame("losses", losses)
    values = as_numbers("losses", losses, "candidate")
    candidates = Candidates.of("losses", getattr(losses, "columns", None))
    require_within("losses", values, candidates, scale)
    return values, candidates


def require_within(
    argument: str,
    values: Floats,
    candidates: Candidates,
    scale: Scale,
    noun: str | None = None,
    part: tuple[np.ndarray, np.ndarray] | None = None,
) -> None:
    """If `values` are only a `part` of the matrix, it has the places of their rows and columns."""
    if scale.holds(values.min()) and scale.holds(values.max()):
        return
    row, column = np.unravel_index(np.argmin(scale.holds(values)), values.shape)
    value = float(values[row, column])
    if part is not None:
        row, column = part[0][row], part[1][column]
    fault, fix = (
        ("NaN", "fill it in, or drop that example")
        if np.isnan(value)
        else (repr(value), "rescale or clip them")
    )
    raise InputError(
        f"{argument} has {fault} for candidate {candidates.name(column)!r} on example {row}, but "
        f"each {noun or scale.noun} must lie in {scale.span}: {fix}"
    )
