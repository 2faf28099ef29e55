"""All reading of users' tables."""

from jaxbandit._data.cells import (
    Name,
    plain,
    sorted_labels,
    unnamed_rows,
    warn_of_stray_values,
    without_codes,
)
from jaxbandit._data.columns import (
    Kind,
    data_columns,
    group_codes,
    is_counter,
    is_row_number,
    names_a_group,
)
from jaxbandit._data.counts import as_counts, column_of_trials, names_trials, require_successes
from jaxbandit._data.evidence import LEVEL, Cells, Grouping, Periods, Rows, precision_of_gaps
from jaxbandit._data.features import Features, read_features
from jaxbandit._data.files import NoRowsError, Source, csv_text, read_table
from jaxbandit._data.header import Chooser, find_column, words_of
from jaxbandit._data.models import UNIT, Long, ModelTable, Scale
from jaxbandit._data.numbers import MISSING, small_number
from jaxbandit._data.running_totals import Counted, are_cumulative, name_running_totals
from jaxbandit._data.table import Codes, Groups, Table, labels_of, some_names
from jaxbandit._data.time import (
    days,
    heads_batches,
    in_time_order,
    is_period,
    periods_in_order,
    tells_time,
)
from jaxbandit._data.totals import without_totals

__all__ = [
    "LEVEL",
    "MISSING",
    "UNIT",
    "Cells",
    "Chooser",
    "Codes",
    "Counted",
    "Features",
    "Grouping",
    "Groups",
    "Kind",
    "Long",
    "ModelTable",
    "Name",
    "NoRowsError",
    "Periods",
    "Rows",
    "Scale",
    "Source",
    "Table",
    "are_cumulative",
    "as_counts",
    "column_of_trials",
    "csv_text",
    "data_columns",
    "days",
    "find_column",
    "group_codes",
    "heads_batches",
    "in_time_order",
    "is_counter",
    "is_period",
    "is_row_number",
    "labels_of",
    "name_running_totals",
    "names_a_group",
    "names_trials",
    "periods_in_order",
    "plain",
    "precision_of_gaps",
    "read_features",
    "read_table",
    "require_successes",
    "small_number",
    "some_names",
    "sorted_labels",
    "tells_time",
    "unnamed_rows",
    "warn_of_stray_values",
    "without_codes",
    "without_totals",
    "words_of",
]
