"""Index policies whose index can be bounded over a stretch of pulls, which lets them leap."""

import abc
from typing import NamedTuple

from jax import Array

from jaxbandit.policies._index import IndexPolicy, takes_blocks
from jaxbandit.policies._stats import Stats


class Arms(NamedTuple):
    """Some of the arms of a bandit of `n_arms`. The arrays broadcast against each other."""

    counts: Array
    means: Array
    t: Array
    horizon: Array
    n_arms: int


class MonotoneIndexPolicy(IndexPolicy):
    """An arm's index depends on no other arm, never falls as its mean or t rise, and never rises
    with its count. Its values at the worst and best corners then bound it over a whole stretch.
    """

    @abc.abstractmethod
    def _index_of(self, arms: Arms) -> Array:
        """The index, elementwise."""

    @takes_blocks
    def index(self, stats: Stats) -> Array:
        """Each arm's index, shape (K,), from the `Stats` of one run."""
        counts = stats.counts
        return self._index_of(Arms(counts, stats.means, stats.t, stats.horizon, len(counts)))
