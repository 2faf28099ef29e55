"""From a path or a data frame to a `Table`."""

import dataclasses
import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from jaxbandit import _checks
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._files import readable
from jaxbandit.tables import _workbook
from jaxbandit.tables._delimited import read_delimited
from jaxbandit.tables._header import find_column
from jaxbandit.tables._request import Request, refuse_oversize
from jaxbandit.tables._table import Table, first_texts, is_blank

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_PARQUET = (".parquet", ".pq")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")


def read_table(source: Source, **options: Any) -> Table:
    """`options` make a `Request`. A row that has none of what is asked for is dropped."""
    request = Request(**options)
    _checks.choice("decimal", request.decimal, (None, ".", ","))
    if not isinstance(request.encoding, str | None):
        raise InputTypeError(f'encoding must be a name, such as "cp1252", got {request.encoding!r}')
    table = _whole(source, request)
    try:
        places = [find_column(table.columns, name, table.source) for name in request.named]
    except InputError as error:
        raise InputError(f"{error}{table.hint}") from None
    if len(set(places)) < len(places):
        raise InputError(f"One column is named for two purposes: {request.named}")
    read = [place for place in table.cells if place in places or _is_wanted(table, place, request)]
    cells, telling = table.cells[read], read if request.others is True else places
    blank = np.all([is_blank(cells[place]) for place in telling], axis=0)
    if blank.all():
        raise InputError(f"{table.source} has a header but no rows of data.{table.hint}")
    return dataclasses.replace(table, cells=cells[~blank] if blank.any() else cells)


def _is_wanted(table: Table, place: int, request: Request) -> bool:
    if isinstance(request.others, bool):
        return request.others
    return request.others(table.columns[place], first_texts(table.cells[place]))


def _whole(source: Source, request: Request) -> Table:
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputTypeError(f"source must be a path or a data frame, got {type(source).__name__}")
    ending = "" if isinstance(source, pd.DataFrame) else Path(source).suffix.lower()
    if request.sheet is not None and ending not in _workbook.ENDINGS:
        raise InputError(
            f"sheet is {request.sheet!r}, but only an .xlsx file has any: leave it out"
        )
    if isinstance(source, pd.DataFrame):
        return _from_frame("The data frame", source, request)
    path = readable(source, "a CSV, .xlsx or Parquet file")
    refuse_oversize(path, path.stat().st_size)
    if ending in _OTHER_SPREADSHEETS:
        raise InputError(f"{path.name} is a {ending} file, which is not read: save it as .xlsx")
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
        # With NumPy's types, one gap would turn a column of long identifiers into floats.
        return pd.read_parquet(path, dtype_backend="numpy_nullable")
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path.name} is not a Parquet file ({error}): export it again") from None
