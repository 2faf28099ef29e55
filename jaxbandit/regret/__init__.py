"""The regret study. Its public names are exported by `jaxbandit` itself."""

from jaxbandit.regret._replay import replay
from jaxbandit.regret._result import Comparison, RegretResult
from jaxbandit.regret._simulate import simulate

__all__ = ["Comparison", "RegretResult", "replay", "simulate"]
