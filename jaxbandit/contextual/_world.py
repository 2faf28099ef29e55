"""What the worlds with a context have in common."""

import math

import numpy as np

from jaxbandit._checks import Floats
from jaxbandit.bandits._internal import Changing

_MOST_CONDITION = 1e7  # its root multiplies the rounding error, which is 1e-7
_LARGEST = 1e99  # of a feature, so that its square can be summed


class World(Changing):
    """Regret is against the best arm for each round's context."""

    _regret_name = "contextual regret"
    _context_shape: tuple[int, ...]

    @property
    def dim(self) -> int:
        """The number of features, d."""
        return self._context_shape[-1]

    def _measure(self, contexts: Floats) -> None:
        """From the table or the pilot: the largest |x|², and each feature's mean and deviation."""
        vectors = contexts.reshape(-1, self.dim).clip(-_LARGEST, _LARGEST)
        self._longest_squared = float(np.einsum("ij,ij->i", vectors, vectors).max())
        first = vectors[0].copy()
        vectors -= first  # so that a constant has a deviation of exactly 0
        shifts, squares = vectors.mean(axis=0), np.einsum("ij,ij->j", vectors, vectors)
        self._centres = first + shifts
        self._spreads = np.sqrt(np.maximum(squares / len(vectors) - shifts**2, 0))

    def _describe(self, feature: int) -> str:
        return f"feature {feature} is {self._centres[feature]:.4g} ± {self._spreads[feature]:.2g}"

    def _stepping_dtype(self, horizon: int) -> np.dtype:
        return np.dtype("f8")  # a policy may then round the contexts to its own precision

    def _suits_float32(self, horizon: int, ridge: float) -> bool:
        """Whether float32 keeps a regression's widths, and its predictions, to about 0.1%."""
        condition = 1 + horizon * self._longest_squared / ridge  # of V, at the worst
        size = (np.abs(self.means) + self.stds).max()
        gap = self.gaps[self.gaps > 0].min(initial=size)  # the closest arms must be told apart
        least_gap = math.sqrt(horizon / _MOST_CONDITION)
        is_moderate = all(1e-6 < each < 1e6 for each in (size, ridge, self._longest_squared))
        return is_moderate and condition < _MOST_CONDITION and gap > size * least_gap

    def _needs_float64(self, horizon: int) -> bool:
        return False  # a policy says so itself, when its precision runs out
