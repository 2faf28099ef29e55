"""The loops over the step, for a CPU and for accelerators."""

from jaxbandit._engine.drivers.play import DRIVERS, Play, begin, unrecorded, workload_of
from jaxbandit._engine.drivers.schedule import STRETCH, Span, written

__all__ = ["DRIVERS", "STRETCH", "Play", "Span", "begin", "unrecorded", "workload_of", "written"]
