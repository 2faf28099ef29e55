"""A study over a grid of settings. Only the names that `jaxbandit` exports are public."""

from jaxbandit.sweeps._kinds import KINDS
from jaxbandit.sweeps._result import SweepResult
from jaxbandit.sweeps._stacking import points
from jaxbandit.sweeps._sweep import checked_axes, sweep

__all__ = ["KINDS", "SweepResult", "checked_axes", "points", "sweep"]
