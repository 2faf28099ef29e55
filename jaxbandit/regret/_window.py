"""What the regret study records, a window of times at once."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit._types import Operand
from jaxbandit.step import Totals

SLOTS = 128  # the times in a window


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Window:
    """The next `size` steps to record, and what regret is measured against at each of them.

    `stops` is (SLOTS,), padded with its last step. The best total at a stop is its `scale`, shape
    (SLOTS,), times `best`, shape (1,). `gaps` is (K, 1). Both have W for 1 if the runs differ. Arms
    that change bring their own totals instead. `curves` are the built-in ones to record too.
    """

    stops: Operand
    size: int
    scale: Operand
    best: Operand
    gaps: Operand
    curves: tuple[str, ...] = dataclasses.field(metadata={"static": True})

    def row(self, totals: Totals, slot: Array) -> dict[str, Array]:
        """Each field, with the runs on its last axis. `slot` is one number, or one for each run."""
        if totals.dynamic is None:
            regret = (self.gaps * totals.pulls).sum(axis=0)
            best = jnp.take(self.scale, slot, mode="clip") * self.best
        else:
            regret, best, _ = totals.dynamic
        row = {"regret": regret, "realised_regret": best - totals.reward, **(totals.own or {})}
        return row | {name: self._curve(name, totals).astype(float) for name in self.curves}

    def _curve(self, name: str, totals: Totals) -> Array:
        if name == "arm_pulls":
            return totals.pulls
        assert totals.latest is not None
        arm, reward, mean, gap = totals.latest
        if gap is None or mean is None:
            gap = jnp.where(jnp.arange(len(self.gaps))[:, None] == arm, self.gaps, 0).sum(axis=0)
            mean = self.best - gap
        return {"optimal_rate": gap == 0, "mean_reward": mean, "_arm": arm, "_reward": reward}[name]
