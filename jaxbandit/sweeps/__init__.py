"""A study over a grid of settings. Its public names are exported by `jaxbandit` itself."""

from jaxbandit.sweeps._result import SweepResult
from jaxbandit.sweeps._sweep import sweep

__all__ = ["SweepResult", "sweep"]
