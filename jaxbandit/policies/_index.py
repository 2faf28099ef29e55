"""Policies that are defined by an index."""

import abc
from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit.montecarlo import Stream
from jaxbandit.policies._scoring import ScoringPolicy, pick, unpulled_first
from jaxbandit.policies._stats import Stats

_Index = TypeVar("_Index", bound=Callable[..., Array])
_TAKE_BLOCKS: set[Callable[..., Array]] = set()


def takes_blocks(index: _Index) -> _Index:
    """Mark an `index` that also works on (K, W) statistics, and so needs no `vmap`.

    Under `vmap`, a loop or an inner `jit` moves the runs to the first axis, which is far slower.
    """
    _TAKE_BLOCKS.add(index)
    return index


class IndexPolicy(ScoringPolicy):
    """Pull the arm of largest `index`. Defining that one method gives the tuned kernel.

    Unpulled arms go first, in uniformly random order, whatever the index says of them. Ties are
    broken uniformly at random, afresh at each step.

    >>> import jax.numpy as jnp
    >>> class MyUCB(IndexPolicy):
    ...     c: float = 2.0
    ...     def index(self, stats):
    ...         return stats.means + jnp.sqrt(self.c * jnp.log(stats.t) / stats.counts)
    >>> MyUCB(c=1.0)
    MyUCB(c=1.0)
    """

    @abc.abstractmethod
    def index(self, stats: Stats) -> Array:
        """Each arm's index, shape (K,), from the `Stats` of one run."""

    def _choose(self, stats: Stats, key: Array) -> Array:
        # Not compiled, so that a user can print or debug in `index`.
        return pick(unpulled_first(stats, self._checked_index(stats)), key)

    def _scores(self, stats: Stats, stream: Stream) -> Array:
        if type(self).index in _TAKE_BLOCKS:
            return unpulled_first(stats, self.index(stats))
        axes = jax.tree.map(lambda leaf: -1 if leaf.ndim else None, stats)
        return unpulled_first(stats, jax.vmap(self._checked_index, (axes,), -1)(stats))

    def _checked_index(self, stats: Stats) -> Array:
        index, counts = self.index(stats), stats.counts
        if index is None or jnp.shape(index) != counts.shape:
            got = "None" if index is None else f"shape {jnp.shape(index)}"
            raise ValueError(
                f"{type(self).__name__}.index must return one number for each arm, "
                f"shape {counts.shape}, but returned {got}"
            )
        index = jnp.asarray(index)
        return index if jnp.issubdtype(index.dtype, jnp.floating) else index.astype(float)
