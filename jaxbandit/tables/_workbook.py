"""One sheet of an Excel workbook. Its cells keep their types."""

import contextlib
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit.tables._header import HEAD_ROWS, header_row
from jaxbandit.tables._request import Request, refuse_oversize
from jaxbandit.tables._table import UNCOMPUTED, Table, as_text

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.cell.read_only import ReadOnlyCell

ENDINGS = (".xlsx", ".xlsm")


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
    return next(matching, None) or _checks.choice("sheet", wanted, names)
