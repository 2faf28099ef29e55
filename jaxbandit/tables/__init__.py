"""The one reader of users' files and data frames. Internal: it may change between releases."""

from jaxbandit.tables._header import find_column
from jaxbandit.tables._numbers import MISSING
from jaxbandit.tables._read import Source, read_table
from jaxbandit.tables._table import Groups, Table, is_blank
from jaxbandit.tables._write import csv_text

__all__ = [
    "MISSING",
    "Groups",
    "Source",
    "Table",
    "csv_text",
    "find_column",
    "is_blank",
    "read_table",
]
