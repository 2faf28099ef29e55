"""A study over a grid of settings. Only the names that `jaxbandit` exports are public."""

from jaxbandit.sweeps._result import SweepResult
from jaxbandit.sweeps._sweep import checked_axes, points, sweep

__all__ = ["SweepResult", "checked_axes", "points", "sweep"]
