"""The one reader of users' files and data frames. Internal: it may change between releases."""

from jaxbandit.tables._header import find_column
from jaxbandit.tables._measures import (
    is_counter,
    numbers_unless_text,
    reason_in_name,
    reason_in_order,
    warn_of_codes,
    warn_of_stray_values,
    without_codes,
)
from jaxbandit.tables._numbers import MISSING, Spellings
from jaxbandit.tables._periods import in_time_order
from jaxbandit.tables._read import Source, read_table
from jaxbandit.tables._table import Groups, Table, is_blank, labels_of, warn_of_twins
from jaxbandit.tables._totals import (
    is_total,
    without_closing_totals,
    without_total_counts,
    without_totals,
)
from jaxbandit.tables._write import csv_text

__all__ = [
    "MISSING",
    "Groups",
    "Source",
    "Spellings",
    "Table",
    "csv_text",
    "find_column",
    "in_time_order",
    "is_blank",
    "is_counter",
    "is_total",
    "labels_of",
    "numbers_unless_text",
    "read_table",
    "reason_in_name",
    "reason_in_order",
    "warn_of_codes",
    "warn_of_stray_values",
    "warn_of_twins",
    "without_closing_totals",
    "without_codes",
    "without_total_counts",
    "without_totals",
]
