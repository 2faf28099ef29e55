"""One sheet of an Excel workbook. Its cells keep their types."""

import contextlib
import warnings
import zipfile
from pathlib import Path

import pandas as pd

from jaxbandit import _checks
from jaxbandit.tables._header import HEAD_ROWS, header_row
from jaxbandit.tables._request import Request, refuse_oversize
from jaxbandit.tables._table import Table, as_text

ENDINGS = (".xlsx", ".xlsm")


def read_workbook(path: Path, request: Request) -> Table:
    name, others, rows = _sheet(path, request.sheet)
    source = f"{path.name}, sheet {name!r}" if others else path.name
    hint = f" Its other sheets are {', '.join(map(repr, others))}: choose with --sheet (sheet=)."
    hint = hint if others else ""
    cells = pd.DataFrame(rows, dtype=object)
    if cells.isna().all(axis=None):
        raise ValueError(f"{source} is empty.{hint}")
    # Cells that were only formatted would make a title as wide as the header.
    cells = cells.loc[:, : cells.columns[cells.notna().any()][-1]]
    head = [[as_text(cell) for cell in row] for row in cells.iloc[:HEAD_ROWS].to_numpy()]
    number, _ = header_row(head, request.named)
    names, cells = [name.strip() for name in head[number]], cells.iloc[number + 1 :]
    return Table(source, names, cells, lambda row: f"line {row + 1}", request.decimal, hint=hint)


def _sheet(path: Path, wanted: str | None) -> tuple[str, list[str], list[tuple[object, ...]]]:
    """Its name, the other sheets' names, and its rows. pandas would take an error for a blank."""
    import openpyxl

    damaged = ValueError(f"{path.name} is not an Excel workbook: save it again, or as CSV")
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
    except zipfile.BadZipFile:
        raise damaged from None
    refuse_oversize(path, size)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles and the like
        try:
            book = openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)
        except Exception:  # of the archive, or of any of its XML
            raise damaged from None
        with contextlib.closing(book):
            names = [sheet.title for sheet in book.worksheets]
            visible = [name for name in names if book[name].sheet_state == "visible"]
            name = (visible or names)[0] if wanted is None else _named(wanted, names)
            book[name].reset_dimensions()  # some programs record them wrongly
            try:
                rows = list(book[name].values)
            except Exception:
                raise damaged from None
    return name, [other for other in names if other != name], rows


def _named(wanted: str, names: list[str]) -> str:
    matching = (name for name in names if name.casefold() == str(wanted).casefold())
    return next(matching, None) or _checks.choice("sheet", wanted, names)
