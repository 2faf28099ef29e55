"""The base result, its file and the plot style. Internal: it may change between releases."""

from jaxbandit._files import replacing, writable
from jaxbandit.results._file import read_dataset
from jaxbandit.results._intervals import half_width, spread_note
from jaxbandit.results._result import Result, provenance

__all__ = [
    "Result",
    "half_width",
    "provenance",
    "read_dataset",
    "replacing",
    "spread_note",
    "writable",
]
