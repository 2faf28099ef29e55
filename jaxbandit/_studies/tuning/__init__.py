"""Fitting a policy's fields by the gradient of its regret."""

from jaxbandit._studies.tuning.fitting import Tuned, tune

__all__ = ["Tuned", "tune"]
