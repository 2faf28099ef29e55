"""A study at each point of a grid."""

from jaxbandit._studies.sweeps.result import SweepResult, points
from jaxbandit._studies.sweeps.sweeping import checked_axes, sweep

__all__ = ["SweepResult", "checked_axes", "points", "sweep"]
