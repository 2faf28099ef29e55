"""SquareCB: inverse gap weighting of a regression's predictions."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._parameters import scale
from jaxbandit.contextual._ridge import Ridge, RidgePolicy
from jaxbandit.contextual._scoring import stream_of
from jaxbandit.montecarlo import apart
from jaxbandit.policies._internal import own_clocks


class SquareCB(RidgePolicy):
    """Pull an arm whose prediction is g below the best with probability 1/(K + γ√(t + 1) g), and
    the best with the rest.

    Assumes linear mean rewards. 1/γ is in the rewards' unit.

    The predictions are those of `LinUCB`'s models, and arms that tie for the best share the rest.
    Foster and Rakhlin, *Beyond UCB: Optimal and Efficient Contextual Bandits with Regression
    Oracles* (2020).

    >>> policy = SquareCB(gamma=10)
    >>> state = policy.update(policy.init(2, 1, 100), [1.0], 0, 1.0)
    >>> [round(p, 3) for p in policy.probabilities(state, [1.0]).tolist()]
    [0.89, 0.11]
    """

    gamma: float = scale(default=10.0, unit="model", power=-1)
    ridge: float = 1.0

    def __post_init__(self) -> None:
        self._check_fields()
        self._require("gamma", _checks.real, 0)

    def probabilities(self, state: Ridge, context: ArrayLike) -> Array:
        """The chance that `select` returns each arm, shape (K,)."""
        predictions = apart(self.predictions(state, context))
        gaps = predictions.max() - predictions
        chances = 1 / (
            state.n_arms + self.gamma * jnp.sqrt((state.t + 1).astype(gaps.dtype)) * gaps
        )
        return chances + (1 - chances.sum()) * (gaps == 0) / (gaps == 0).sum()

    def _scores(self, state: Ridge, context: Array, key: Array | None) -> Array:
        return own_clocks(self.probabilities(state, context), stream_of(self, key).keys())
