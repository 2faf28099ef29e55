"""From a file or a data frame to a `Table`, and from a data frame to CSV."""

import contextlib
import dataclasses
import os
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.files import readable
from jaxbandit._data.delimited import read_delimited
from jaxbandit._data.header import HEAD_ROWS, Request, find_column, header_row, refuse_oversize
from jaxbandit._data.table import UNCOMPUTED, Table, as_text, first_texts, is_blank

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.cell.read_only import ReadOnlyCell

ENDINGS = (".xlsx", ".xlsm")
Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
_PARQUET = (".parquet", ".pq")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class NoRowsError(InputError):
    """The table has the columns that were asked for, and nothing in them."""


def read_workbook(path: Path, request: Request) -> Table:
    name, others, rows = _sheet(path, request.sheet)
    source = f"{path.name}, sheet {name!r}" if others else path.name
    hint = f" Its other sheets are {', '.join(map(repr, others))}: choose with --sheet (sheet=)."
    hint = hint if others else ""
    cells = pd.DataFrame(rows, dtype=object)
    if cells.isna().all(axis=None):
        raise InputError(f"{source} is empty.{hint}")
    # Cells that were only formatted would make a title as wide as the header.
    cells = cells.loc[:, : cells.columns[cells.notna().any()][-1]]
    head = [[as_text(cell) for cell in row] for row in cells.iloc[:HEAD_ROWS].to_numpy()]
    number, _ = header_row(head, request.named)
    names, cells = [name.strip() for name in head[number]], cells.iloc[number + 1 :]
    return Table(source, names, cells, lambda row: f"line {row + 1}", request.decimal, hint=hint)


def _sheet(path: Path, wanted: str | None) -> tuple[str, list[str], list[list[object]]]:
    """Its name, the other sheets' names, and its rows. pandas would take an error for a blank."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
    except zipfile.BadZipFile:
        raise _damaged(path) from None
    refuse_oversize(path, size)
    with _opened(path, stored_values=False) as book:
        names = [sheet.title for sheet in book.worksheets]
        visible = [name for name in names if book[name].sheet_state == "visible"]
        name = (visible or names)[0] if wanted is None else _named(wanted, names)
        rows, formulas = [], []
        for number, cells in enumerate(_cells(book, name)):
            rows.append([cell.value for cell in cells])
            formulas += [(number, at) for at, cell in enumerate(cells) if cell.data_type == "f"]
    if formulas:
        for (number, place), value in zip(formulas, _results(path, name, formulas), strict=True):
            rows[number][place] = value
    return name, [other for other in names if other != name], rows


def _results(path: Path, name: str, formulas: list[tuple[int, int]]) -> list[object]:
    """A program that writes formulas without computing them stores nothing for each, or 0."""
    with _opened(path, stored_values=True) as book:
        rows = list(_cells(book, name))
        awaits_computing = book.calculation is not None and book.calculation.fullCalcOnLoad
    cells = [rows[number][place] for number, place in formulas]
    values = [
        UNCOMPUTED if cell.value is None and cell.data_type == "n" else cell.value for cell in cells
    ]
    are_zeros = len(values) > 1 and all(value == 0 for value in values)
    return [UNCOMPUTED] * len(values) if awaits_computing and are_zeros else values


@contextlib.contextmanager
def _opened(path: Path, stored_values: bool) -> Iterator["Workbook"]:
    import openpyxl

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles and the like
        try:
            options = {"read_only": True, "data_only": stored_values, "keep_links": False}
            with contextlib.closing(openpyxl.load_workbook(path, **options)) as book:
                yield book
        except InputError:
            raise
        except Exception as error:  # of the archive, or of any of its XML
            raise _damaged(path) from error


def _cells(book: "Workbook", name: str) -> Iterator[tuple["ReadOnlyCell", ...]]:
    book[name].reset_dimensions()  # some programs record them wrongly
    return book[name].iter_rows()


def _damaged(path: Path) -> InputError:
    return InputError(f"{path.name} is not an Excel workbook: save it again, or as CSV")


def _named(wanted: str, names: list[str]) -> str:
    matching = (name for name in names if name.casefold() == str(wanted).casefold())
    return next(matching, None) or checks.choice("sheet", wanted, names)


def read_table(source: Source, **options: Any) -> Table:
    """`options` make a `Request`. A row that has none of what is asked for is dropped."""
    request = Request(**options)
    checks.choice("decimal", request.decimal, (None, ".", ","))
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
        raise NoRowsError(f"{table.source} has a header but no rows of data.{table.hint}")
    return dataclasses.replace(table, cells=cells[~blank] if blank.any() else cells)


def _is_wanted(table: Table, place: int, request: Request) -> bool:
    if isinstance(request.others, bool):
        return request.others
    return request.others(table.columns[place], first_texts(table.cells[place]))


def _whole(source: Source, request: Request) -> Table:
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputTypeError(f"source must be a path or a data frame, got {type(source).__name__}")
    ending = "" if isinstance(source, pd.DataFrame) else Path(source).suffix.lower()
    if request.sheet is not None and ending not in ENDINGS:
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
    if ending in ENDINGS:
        return read_workbook(path, request)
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


def csv_text(frame: pd.DataFrame) -> str:
    """The columns of `frame`. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = frame.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.map(_inert))
    return safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _inert(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
