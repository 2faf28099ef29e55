"""Each statement of the sources, set against a simulation or an exact computation. Internal."""

from jaxbandit.verify._report import page
from jaxbandit.verify._rows import Verdict
from jaxbandit.verify._run import SOURCES, Section, failures, runner, tally
from jaxbandit.verify._table import table

__all__ = [
    "SOURCES",
    "Section",
    "Verdict",
    "failures",
    "page",
    "runner",
    "table",
    "tally",
]
