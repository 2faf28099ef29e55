"""The one registry of reward families."""

from jaxbandit._families.base import Family, Given, Sums
from jaxbandit._families.divergences import bernoulli_kl, excess
from jaxbandit._families.registry import FAMILIES, Law
from jaxbandit._families.tails import Tails

__all__ = ["FAMILIES", "Family", "Given", "Law", "Sums", "Tails", "bernoulli_kl", "excess"]
