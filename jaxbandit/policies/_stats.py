"""Each arm's running statistics, for one run or for a block of runs on the last axis."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


class WideSum(NamedTuple):
    """A sum held in two floats, which has twice their precision if it is `folded` often.

    Alone, a float32 sum is 1% off after a million terms, and a float32 count stops at 2**24.
    """

    total: Array
    recent: Array

    @classmethod
    def zeros(cls, shape: tuple[int, ...], dtype: Any) -> "WideSum":
        return cls(jnp.zeros(shape, dtype), jnp.zeros(shape, dtype))

    @property
    def value(self) -> Array:
        return self.total + self.recent

    @property
    def in_float64(self) -> Array:
        return self.total.astype(jnp.float64) + self.recent.astype(jnp.float64)

    def plus(self, term: ArrayLike) -> "WideSum":
        return WideSum(self.total, self.recent + term)

    def folded(self) -> "WideSum":
        """Move what fits into the total, and keep the exact remainder (Knuth's two-sum)."""
        total = self.value
        moved = total - self.total
        return WideSum(total, (self.total - (total - moved)) + (self.recent - moved))


class VariancesUntrackedError(Exception):
    """Raised when a trial trace reads `variances`, which are tracked only for those who do."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, repr=False)
class Stats:
    """The state of an index policy. Get one from `policy.init`.

    `counts`, `means` and `variances` have shape (K,); `t` and `horizon` are scalars. All five are
    floats. `extra` is any pytree that a subclass wants to carry along.

    >>> from jaxbandit.policies import UCB
    >>> state = UCB().init(2, horizon=100)
    >>> for reward in (1.0, 3.0):
    ...     state = UCB().update(state, 0, reward)
    >>> state.counts.tolist(), state.means.tolist(), state.variances.tolist()
    ([2.0, 0.0], [2.0, 0.0], [1.0, 0.0])
    """

    _counts: WideSum
    _sums: WideSum
    _squares: WideSum | None
    _t: WideSum
    horizon: Array
    extra: Any = None

    @property
    def counts(self) -> Array:
        """The pulls of each arm."""
        return self._counts.value

    @property
    def means(self) -> Array:
        """Each arm's mean reward, 0 before its first pull."""
        # Not a running mean: the same rewards in another order must give an exact tie.
        return self._sums.value / self._divisors

    @property
    def variances(self) -> Array:
        """Each arm's squared deviations from its mean, divided by its count."""
        if self._squares is None:
            raise VariancesUntrackedError
        return self._squares.value / self._divisors

    @property
    def t(self) -> Array:
        """The number of completed pulls."""
        return self._t.value

    def with_extra(self, extra: Any) -> "Stats":
        """The same statistics with another `extra`."""
        return dataclasses.replace(self, extra=extra)

    def __repr__(self) -> str:
        names = ("counts", "means", "t", "horizon", "extra")
        return f"Stats({', '.join(f'{name}={getattr(self, name)}' for name in names)})"

    @property
    def _divisors(self) -> Array:
        counts = self.counts
        return jnp.where(counts > 0, counts, 1)  # `maximum` costs more, as it looks for NaN


def blank_stats(shape: tuple[int, ...], horizon: ArrayLike, dtype: Any, variances: bool) -> Stats:
    """Statistics of shape (K,), or (K, W) for a block whose runs share one clock."""
    return Stats(
        WideSum.zeros(shape, dtype),
        WideSum.zeros(shape, dtype),
        WideSum.zeros(shape, dtype) if variances else None,
        WideSum.zeros((), dtype),
        jnp.asarray(horizon, dtype),
    )


def arm_numbers(like: Array) -> Array:
    """0, …, K − 1 along the first axis, in the shape of `like`."""
    return jax.lax.broadcasted_iota(jnp.int32, like.shape, 0)


def observed(stats: Stats, arm: Array, reward: Array) -> Stats:
    """`stats` after one pull in each run. Updating every arm under a mask beats a scatter."""
    counts = stats.counts
    pulled = arm_numbers(counts) == arm[None]
    reward = reward[None].astype(counts.dtype)
    squares = stats._squares
    if squares is not None:
        surprise = (reward - stats.means) ** 2 * (counts / (counts + 1))  # Welford's update
        squares = squares.plus(jnp.where(pulled, surprise, 0))
    return dataclasses.replace(
        stats,
        _counts=stats._counts.plus(pulled.astype(counts.dtype)),
        _sums=stats._sums.plus(jnp.where(pulled, reward, 0)),
        _squares=squares,
        _t=stats._t.plus(1),
    )


def folded(stats: Stats) -> Stats:
    def is_sum(node: Any) -> bool:
        return isinstance(node, WideSum)

    return jax.tree.map(lambda node: node.folded() if is_sum(node) else node, stats, is_leaf=is_sum)
