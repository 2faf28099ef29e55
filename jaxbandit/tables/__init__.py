"""The one reader of users' files and data frames. Internal: it may change between releases."""

from jaxbandit.tables._read import Source, read_table
from jaxbandit.tables._table import Groups, Table
from jaxbandit.tables._write import csv_text

__all__ = ["Groups", "Source", "Table", "csv_text", "read_table"]
