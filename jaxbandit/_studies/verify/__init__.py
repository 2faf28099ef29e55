"""Numerical checks of the sources' statements."""

from jaxbandit._studies.verify.report import page, table
from jaxbandit._studies.verify.rows import Verdict
from jaxbandit._studies.verify.running import SOURCES, Section, failures, runner, tally

__all__ = ["SOURCES", "Section", "Verdict", "failures", "page", "runner", "table", "tally"]
