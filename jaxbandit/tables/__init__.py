"""The one reader of users' files and data frames. Internal: it may change between releases."""

from jaxbandit.tables._codes import warn_of_stray_values, without_codes
from jaxbandit.tables._columns import Kind, data_columns, is_counter, judged, kind_by_name
from jaxbandit.tables._counts import as_counts, column_of_trials, names_trials, require_successes
from jaxbandit.tables._groups import group_codes, names_a_group
from jaxbandit.tables._header import find_column, words_of
from jaxbandit.tables._labels import Name, plain, sorted_labels, unnamed_rows
from jaxbandit.tables._numbers import MISSING, Mask, Spellings, small_number
from jaxbandit.tables._read import Source, read_table
from jaxbandit.tables._request import Chooser
from jaxbandit.tables._table import Codes, Groups, Table, is_blank, labels_of, warn_of_twins
from jaxbandit.tables._time import days, in_time_order, is_period, tells_time
from jaxbandit.tables._totals import without_totals
from jaxbandit.tables._write import csv_text

__all__ = [
    "MISSING",
    "Chooser",
    "Codes",
    "Groups",
    "Kind",
    "Mask",
    "Name",
    "Source",
    "Spellings",
    "Table",
    "as_counts",
    "column_of_trials",
    "csv_text",
    "data_columns",
    "days",
    "find_column",
    "group_codes",
    "in_time_order",
    "is_blank",
    "is_counter",
    "is_period",
    "judged",
    "kind_by_name",
    "labels_of",
    "names_a_group",
    "names_trials",
    "plain",
    "read_table",
    "require_successes",
    "small_number",
    "sorted_labels",
    "tells_time",
    "unnamed_rows",
    "warn_of_stray_values",
    "warn_of_twins",
    "without_codes",
    "without_totals",
    "words_of",
]
