"""From a path or a data frame to a `Table`."""

import dataclasses
import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from jaxbandit import _checks
from jaxbandit.tables import _workbook
from jaxbandit.tables._delimited import read_delimited
from jaxbandit.tables._header import find_column
from jaxbandit.tables._request import Request, refuse_oversize
from jaxbandit.tables._table import Table, is_blank

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_PARQUET = (".parquet", ".pq")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")


def read_table(source: Source, **options: Any) -> Table:
    """`options` make a `Request`. Rows in which all the columns read are empty are dropped."""
    request = Request(**options)
    _checks.choice("decimal", request.decimal, (None, ".", ","))
    table = _whole(source, request)
    try:
        places = [find_column(table.columns, name, table.source) for name in request.named]
    except ValueError as error:
        raise ValueError(f"{error}{table.hint}") from None
    if len(set(places)) < len(places):
        raise ValueError(f"One column is named for two purposes: {request.named}")
    cells = table.cells[
        [at for at, name in enumerate(table.columns) if at in places or request.also_wants(name)]
    ]
    blank = np.all([is_blank(cells[place]) for place in cells], axis=0)
    if blank.all():
        raise ValueError(f"{table.source} has a header but no rows of data.{table.hint}")
    return dataclasses.replace(table, cells=cells[~blank] if blank.any() else cells)


def _whole(source: Source, request: Request) -> Table:
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise TypeError(f"source must be a path or a data frame, got {type(source).__name__}")
    ending = "" if isinstance(source, pd.DataFrame) else Path(source).suffix.lower()
    if request.sheet is not None and ending not in _workbook.ENDINGS:
        raise ValueError(
            f"sheet is {request.sheet!r}, but only an .xlsx file has any: leave it out"
        )
    if isinstance(source, pd.DataFrame):
        return _from_frame("The data frame", source, request)
    path = Path(source).expanduser()
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise ValueError(f"{path} {problem}: give the path of a CSV, .xlsx or Parquet file")
    refuse_oversize(path, path.stat().st_size)
    if ending in _OTHER_SPREADSHEETS:
        raise ValueError(f"{path.name} is a {ending} file, which is not read: save it as .xlsx")
    if ending in _PARQUET:
        return _from_frame(path.name, _parquet(path), request)
    if ending in _workbook.ENDINGS:
        return _workbook.read_workbook(path, request)
    return read_delimited(path, request)


def _from_frame(source: str, frame: pd.DataFrame, request: Request) -> Table:
    index = frame.index
    frame = frame.reset_index([name for name in index.names if name and name not in frame.columns])
    cells = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    columns = [str(name) for name in frame.columns]
    return Table(source, columns, cells, lambda row: f"row {index[row]}", request.decimal)


def _parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        about = pyarrow.parquet.read_metadata(path)
        refuse_oversize(path, 8 * about.num_rows * about.num_columns)
        return pd.read_parquet(path)
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"{path.name} is not a Parquet file ({error}): export it again") from None
