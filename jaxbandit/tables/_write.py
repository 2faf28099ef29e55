"""CSV in which users' labels stay text."""

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_text(frame: pd.DataFrame) -> str:
    """The columns of `frame`. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = frame.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.map(_inert))
    return safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _inert(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
