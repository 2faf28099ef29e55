"""The one registry of reward families."""

from jaxbandit._families.base import Family, Given, Sums
from jaxbandit._families.divergences import bernoulli_kl, excess
from jaxbandit._families.registry import FAMILIES, Law

__all__ = ["FAMILIES", "Family", "Given", "Law", "Sums", "bernoulli_kl", "excess"]
