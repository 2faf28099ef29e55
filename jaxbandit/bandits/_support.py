"""Sets of possible rewards."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike


class Support(NamedTuple):
    """The numbers from `low` to `high`, or only the `whole` ones among them."""

    low: float = -math.inf
    high: float = math.inf
    whole: bool = False

    @classmethod
    def of(cls, values: ArrayLike) -> "Support":
        values = np.asarray(values, np.float64)
        return cls(
            float(values.min()), float(values.max()), bool((values == np.floor(values)).all())
        )

    @property
    def bounded(self) -> bool:
        return self.high - self.low < math.inf

    def contains(self, other: "Support") -> bool:
        return self.low <= other.low and other.high <= self.high and (other.whole or not self.whole)

    def kept_within(self, reward: Array) -> Array:
        """NaN in place of a reward outside it. In a kernel, its own fields are traced too."""
        is_broken = jnp.logical_and(self.whole, reward != jnp.floor(reward))
        return jnp.where((reward < self.low) | (reward > self.high) | is_broken, jnp.nan, reward)

    def __str__(self) -> str:
        if self.low == self.high:
            return f"a reward of {self.low:g}"
        if self == (0, 1, True):
            return "rewards of 0 or 1"
        rewards = "whole rewards" if self.whole else "rewards"
        if self.bounded:
            return f"{rewards} in [{self.low:g}, {self.high:g}]"
        return f"{rewards} of {self.low:g} or more" if self.low > -math.inf else "unbounded rewards"
