"""What the worlds with a context have in common."""

import numpy as np

from jaxbandit.bandits._internal import Changing

_MOST_CONDITION = 1e7  # its root multiplies the rounding error, which is 1e-7


class World(Changing):
    """Regret is against the best arm for each round's context."""

    _regret_name = "contextual regret"
    _context_shape: tuple[int, ...]
    _longest_squared: float  # |x|², over the table or the pilot

    @property
    def dim(self) -> int:
        """The number of features, d."""
        return self._context_shape[-1]

    def _stepping_dtype(self, horizon: int) -> np.dtype:
        return np.dtype("f8")  # a policy may then round the contexts to its own precision

    def _suits_float32(self, horizon: int, ridge: float) -> bool:
        """Whether float32 keeps a regression's widths, and its predictions, to about 0.1%."""
        condition = 1 + horizon * self._longest_squared / ridge  # of V, at the worst
        size, gap = (np.abs(self.means) + self.stds).max(), self.gaps.max()
        is_moderate = all(1e-6 < each < 1e6 for each in (size, ridge, self._longest_squared))
        return (
            is_moderate and max(condition, horizon * (size / (gap or size)) ** 2) < _MOST_CONDITION
        )

    def _needs_float64(self, horizon: int) -> bool:
        return False  # a policy says so itself, when its precision runs out
