"""Policies that are defined by an index."""

import abc
from collections.abc import Callable
from typing import TypeGuard, TypeVar

from jax import Array

from jaxbandit.policies._scoring import ScoringPolicy
from jaxbandit.policies._stats import Stats

_Index = TypeVar("_Index", bound=Callable[..., Array])
_MONOTONE = "_jaxbandit_monotone"


class IndexPolicy(ScoringPolicy):
    """Pull the arm of largest `index`. That one method is all that a subclass needs.

    Unpulled arms go first, in uniformly random order, whatever the index says of them. Ties are
    broken uniformly at random, afresh at each step. For more state than `Stats` has, define
    `init_extra` and `update_extra`.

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

    def _index(self, stats: Stats, key: Array) -> Array:
        return self.index(stats)

    @property
    def _may_be_monotone(self) -> bool:
        """False where a field voids the mark of `monotone`."""
        return True


class RandomIndexPolicy(ScoringPolicy):
    """Like `IndexPolicy`, for an index that is drawn at random, afresh at each step.

    >>> import jax, jax.numpy as jnp
    >>> class Perturbed(RandomIndexPolicy):
    ...     def index(self, stats, key):
    ...         noise = jax.random.normal(key, stats.means.shape, stats.means.dtype)
    ...         return stats.means + noise / jnp.sqrt(stats.counts)
    >>> policy = Perturbed()
    >>> int(policy.select(policy.update(policy.init(2, 100), 0, 5.0), jax.random.key(0)))
    1
    """

    @abc.abstractmethod
    def index(self, stats: Stats, key: Array) -> Array:
        """Each arm's index, shape (K,), from the `Stats` of one run and a fresh key."""

    def _index(self, stats: Stats, key: Array) -> Array:
        return self.index(stats, key)


def monotone(index: _Index) -> _Index:
    """Mark an `IndexPolicy`'s `index` as one that can be bounded ahead, so that it may leap.

    It promises that an arm's index depends on no other arm, never falls as the arm's mean or t
    rise, and never rises with the arm's count. It may read only `counts`, `means`, `t`, `horizon`
    and `n_arms`, which come in any shapes that broadcast.

    >>> class Hopeful(IndexPolicy):
    ...     @monotone
    ...     def index(self, stats):
    ...         return stats.means + 1 / stats.counts
    """
    setattr(index, _MONOTONE, True)
    return index


def is_monotone(policy: object) -> TypeGuard[IndexPolicy]:
    """The mark is on the function, so a subclass with an index of its own does not inherit it."""
    return (
        isinstance(policy, IndexPolicy)
        and hasattr(policy.index, _MONOTONE)
        and policy._may_be_monotone
        and policy._keeps_only_stats
        and policy.unpulled_go_first
    )
