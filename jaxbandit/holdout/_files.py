"""Tables with a column for each model, which hold its losses or its predictions."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxbandit import tables
from jaxbandit.tables import MISSING, Source, Table, find_column, is_blank, read_table

_IGNORE = "If this column is not a model, leave it out with --ignore."
_MISSING = "is missing. Fill it in, or delete the row: all models need the same examples."


def read_losses(source: Source, ignore: Sequence[str] = (), **options: Any) -> pd.DataFrame:
    table, models = _read(source, ignore, options)
    columns = {}
    for name in models:
        columns[name] = losses = _numbers(table, name)
        outside = (losses < 0) | (losses > 1)
        table.refuse(outside, name, f"is not a loss in [0, 1]. Rescale the losses. {_IGNORE}")
    return pd.DataFrame(columns)


def read_predictions(
    source: Source, label: str, ignore: Sequence[str] = (), **options: Any
) -> tuple[pd.DataFrame, np.ndarray]:
    """Classes are numbers if the labels are, so that 1 and 1.0 agree. Otherwise they are text."""
    table, models = _read(source, [label, *ignore], options)
    if _are_numbers(table, label):
        labels, *columns = (_numbers(table, name) for name in (label, *models))
    else:
        labels, *columns = _words(table, [label, *models])
    return pd.DataFrame(dict(zip(models, columns, strict=True))), labels


def _are_numbers(table: Table, label: str) -> bool:
    """Not if that would merge two of the true labels, such as 0215 and 215, or 1.1 and 1.10."""
    codes, texts = table.checked_labels(label)
    try:
        values = table.numbers(label)
    except ValueError:
        return False
    spelt = np.array([text.casefold() for text in texts], object)[codes]
    is_exact = not (np.abs(values) > 2**53).any()
    return is_exact and pd.Series(spelt).groupby(values).nunique().le(1).all()


def _read(source: Source, named: Sequence[str], options: dict[str, Any]) -> tuple[Table, list[str]]:
    table = tables.without_closing_totals(read_table(source, labels=named, others=True, **options))
    taken = {find_column(table.columns, name, table.source) for name in named}
    models = []
    for place, name in enumerate(table.columns):
        if name and place not in taken:
            models.append(name)
        elif not name and not is_blank(table.cells[place]).all():
            warnings.warn(f"Left out column {place + 1}, which has no name.", stacklevel=3)
    if not models:
        raise ValueError(f"{table.source} has no column left for a model: give one for each")
    return table, models


def _numbers(table: Table, name: str) -> np.ndarray:
    try:
        values = table.numbers(name)
    except ValueError as error:
        if table.columns.count(name) > 1:
            raise
        raise ValueError(f"{error} {_IGNORE}") from None
    table.refuse(np.isnan(values), name, _MISSING)
    return values


def _words(table: Table, names: Sequence[str]) -> list[np.ndarray]:
    read = map(table.checked_labels, names)
    columns = [np.array(texts, object)[codes] for codes, texts in read]
    # NA can be a class, such as North America, if it is both a label and a prediction.
    classes = set(columns[0]) & set().union(*columns[1:]) - {""}
    missing = set(MISSING) - classes
    for name, column in zip(names, columns, strict=True):
        table.refuse(pd.Index(column).isin(missing), name, _MISSING)
    return columns
