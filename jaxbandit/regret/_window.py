"""What the regret study records, a window of times at once."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxbandit.step import Totals

SLOTS = 128  # the times in a window


class Records(NamedTuple):
    """Pseudo-regret and realised regret: a row of shape (W,), or a row for each slot."""

    regret: Any
    realised_regret: Any


class Window(NamedTuple):
    """The next `size` steps to record, and what regret is measured against at each of them.

    `stops` is (SLOTS,), padded with its last step. The best total at a stop is its `scale`, shape
    (SLOTS,), times `best`, shape (1,). `gaps` is (K, 1). Both have W for 1 if the runs differ.
    """

    stops: Any
    size: Any
    scale: Any
    best: Any
    gaps: Any

    def row(self, totals: Totals, slot: Array) -> Records:
        """`slot` is one number, or one for each run."""
        scale = jnp.take(self.scale, slot, mode="clip")
        return Records((self.gaps * totals.pulls).sum(axis=0), scale * self.best - totals.reward)
