"""What the figures of a table of models mean."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxbandit import _checks
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._types import FloatOrArray

LARGEST = 1e100  # whose square can be summed


class Scale(NamedTuple):
    """Each figure lies in [low, high]. Higher is better for `scores`, and lower for losses."""

    scores: bool = False
    low: float = 0.0
    high: float = 1.0

    @classmethod
    def checked(cls, scores: bool, range: Sequence[float] | None) -> "Scale":
        try:
            low, high = map(float, (-math.inf, math.inf) if range is None else range)
        except (TypeError, ValueError):
            raise InputTypeError(
                f"range must be two numbers, such as (1, 10), got {range!r}"
            ) from None
        if not low < high:
            raise InputError(f"The range is from {low:g} to {high:g}: give its lower end first")
        return cls(_checks.flag("scores", scores), low, high)

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def noun(self) -> str:
        return "score" if self.scores else "loss"

    @property
    def span(self) -> str:
        return f"[{max(self.low, -LARGEST):g}, {min(self.high, LARGEST):g}]"

    def holds(self, values: FloatOrArray) -> NDArray[np.bool_]:
        return (values >= max(self.low, -LARGEST)) & (values <= min(self.high, LARGEST))


UNIT = Scale()
