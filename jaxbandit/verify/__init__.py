"""Each statement of the sources, set against a simulation or an exact computation. Internal."""

from jaxbandit.verify._report import page
from jaxbandit.verify._rows import Verdict
from jaxbandit.verify._run import SOURCES, Section, failures, runner, tally
from jaxbandit.verify._table import HEADER, cells, line

__all__ = [
    "HEADER",
    "SOURCES",
    "Section",
    "Verdict",
    "cells",
    "failures",
    "line",
    "page",
    "runner",
    "tally",
]
