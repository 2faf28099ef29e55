"""What the worlds with a context have in common."""

import numpy as np

from jaxbandit.bandits._internal import Changing


class World(Changing):
    """Regret is against the best arm for each round's context."""

    _regret_name = "contextual regret"
    _context_shape: tuple[int, ...]

    @property
    def dim(self) -> int:
        """The number of features, d."""
        return self._context_shape[-1]

    def _stepping_dtype(self, horizon: int) -> np.dtype:
        return np.dtype("f8")  # real features are too nearly collinear for float32

    def _needs_float64(self, horizon: int) -> bool:
        return False  # a policy says so itself, when its precision runs out
