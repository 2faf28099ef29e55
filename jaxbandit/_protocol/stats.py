"""Each arm's running statistics, in one run."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from jaxbandit._core.types import PyTree
from jaxbandit._engine.accumulators import WideSum, per_count
from jaxbandit._engine.argmax import arm_numbers


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, repr=False)
class Stats:
    """The state of an index policy. Get one from `policy.init`.

    `counts`, `sums`, `means` and `variances` have shape (K,); `t` and `horizon` are scalars. All
    are floats. `extra` is any pytree that a subclass wants to carry along. A study computes only
    those that the policy reads.

    With late feedback they are all of the delivered rewards, and `pending` counts the other pulls.
    While a late reward is being learnt, `note` is what the policy's `note` gave at its pull.

    >>> from jaxbandit.policies import UCB
    >>> state = UCB().init(2, horizon=100)
    >>> for reward in (1.0, 3.0):
    ...     state = UCB().update(state, 0, reward)
    >>> state.counts.tolist(), state.means.tolist(), state.variances.tolist()
    ([2.0, 0.0], [2.0, 0.0], [1.0, 0.0])
    """

    _counts: WideSum
    _sums: WideSum
    _squares: WideSum
    _t: WideSum
    horizon: Array
    extra: PyTree = None
    _pending: Array | None = None  # None in a study whose feedback is instant
    note: PyTree = None

    @property
    def counts(self) -> Array:
        """The pulls of each arm."""
        return self._counts.value

    @property
    def sums(self) -> Array:
        """The sum of each arm's rewards."""
        return self._sums.value

    @property
    def means(self) -> Array:
        """Each arm's mean reward, 0 before its first pull."""
        # Not a running mean: the same rewards in another order must give an exact tie.
        return per_count(self.sums, self.counts)

    @property
    def variances(self) -> Array:
        """Each arm's squared deviations from its mean, divided by its count."""
        return per_count(self._squares.value, self.counts)

    @property
    def t(self) -> Array:
        """The number of completed pulls."""
        return self._t.value

    @property
    def pending(self) -> Array:
        """Each arm's pulls whose rewards have not been delivered yet."""
        return jnp.zeros_like(self._counts.total) if self._pending is None else self._pending

    @property
    def n_arms(self) -> int:
        """K, a Python int."""
        return self._counts.total.shape[-1]

    def after(self, arm: Array, reward: Array) -> "Stats":
        """The statistics once `arm` has paid `reward`, with the same `extra`."""
        counts = self.counts
        pulled, reward = arm_numbers(counts) == arm, jnp.asarray(reward, counts.dtype)
        surprise = (reward - self.means) ** 2 * (counts / (counts + 1))  # Welford's update
        return dataclasses.replace(
            self,
            _counts=self._counts.plus(pulled.astype(counts.dtype)),
            _sums=self._sums.plus(jnp.where(pulled, reward, 0)),
            _squares=self._squares.plus(jnp.where(pulled, surprise, 0)),
            _t=self._t.plus(1),
        )

    def with_extra(self, extra: PyTree) -> "Stats":
        """The same statistics with another `extra`."""
        return dataclasses.replace(self, extra=extra)

    def __repr__(self) -> str:
        names = ("counts", "means", "t", "horizon", "extra")
        return f"Stats({', '.join(f'{name}={getattr(self, name)}' for name in names)})"


def blank_stats(n_arms: int, horizon: ArrayLike, dtype: DTypeLike, is_late: bool = False) -> Stats:
    counts, sums, squares = (WideSum.zeros((n_arms,), dtype) for _ in range(3))
    t, pending = WideSum.zeros((), dtype), counts.total if is_late else None
    return Stats(counts, sums, squares, t, jnp.asarray(horizon, dtype), None, pending)


def can_be_late(stats: Stats) -> bool:
    return stats._pending is not None


def pulls_made(stats: Stats) -> Array:
    return stats.counts + stats.pending if can_be_late(stats) else stats.counts


def with_pending(stats: Stats, arm: ArrayLike, change: int) -> Stats:
    pending = stats.pending
    return dataclasses.replace(
        stats, _pending=pending + jnp.where(arm_numbers(pending) == arm, change, 0)
    )


def as_if_delivered(stats: Stats) -> Stats:
    """As if each pending pull had paid its arm's mean, and left its variance as it is."""
    if not can_be_late(stats):
        return stats
    pending = stats.pending
    return Stats(
        stats._counts.plus(pending),
        stats._sums.plus(pending * stats.means),
        stats._squares.plus(pending * stats.variances),
        stats._t.plus(pending.sum()),
        stats.horizon,
        stats.extra,
        jnp.zeros_like(pending),
    )


def from_totals(counts: Array, sums: Array, squares: Array, horizon: Array, extra: PyTree) -> Stats:
    wide = (WideSum(jnp.zeros_like(x), x) for x in (counts, sums, squares, counts.sum()))
    counts_, sums_, squares_, t = wide
    return Stats(counts_, sums_, squares_, t, horizon, extra, jnp.zeros_like(counts))


def emptied(stats: Stats, arms: Array) -> Stats:
    """Without the rewards of the `arms` that are true. The clock stays."""
    sums = stats._counts, stats._sums, stats._squares
    counts, rewards, squares = jax.tree.map(lambda x: jnp.where(arms, 0, x), sums)
    return dataclasses.replace(stats, _counts=counts, _sums=rewards, _squares=squares)


def at_time(stats: Stats, t: Array) -> Stats:
    """The same statistics, with the clock set."""
    zero = jnp.zeros_like(stats.horizon)
    return dataclasses.replace(stats, _t=WideSum(zero, t.astype(zero.dtype)))


def summed(stats: Stats) -> tuple[Array, Array]:
    """Each arm's pulls, and the sum of all the rewards in float64."""
    return stats.counts, stats._sums.in_float64.sum()


def failures(stats: Stats) -> Array:
    """Each arm's count less its sum, with all its digits."""
    counts, sums = stats._counts, stats._sums
    return (counts.total - sums.total) + (counts.recent - sums.recent)


def unread(flags: Stats) -> tuple[bool, bool]:
    """Given `reads` of the statistics: whether the pending pulls are unread, and the variances."""
    return not flags._pending, not any(flags._squares)


def at_arm(values: Array, arm: Array) -> Array:
    """`values` for the pulled arm, and 0 for the others."""
    return jnp.where(arm_numbers(values) == arm, values, 0)
