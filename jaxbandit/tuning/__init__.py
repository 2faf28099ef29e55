"""Fit a policy's numbers to a bandit. The public names are exported by `jaxbandit` itself."""

from jaxbandit.tuning._tune import Tuned, tune

__all__ = ["Tuned", "tune"]
