"""Bandit policies: immutable parameters with the pure functions `init`, `select` and `update`."""

from jaxbandit.policies._anytime_ucb import AnytimeUCB
from jaxbandit.policies._etc import ETC
from jaxbandit.policies._index import IndexPolicy
from jaxbandit.policies._policy import Policy
from jaxbandit.policies._stats import Stats
from jaxbandit.policies._suited import suited_to
from jaxbandit.policies._ucb import UCB
from jaxbandit.policies._ucb1 import UCB1
from jaxbandit.policies._uniform import Uniform

__all__ = [
    "ETC",
    "UCB",
    "UCB1",
    "AnytimeUCB",
    "IndexPolicy",
    "Policy",
    "Stats",
    "Uniform",
    "suited_to",
]
