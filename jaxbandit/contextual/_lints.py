"""Linear Thompson sampling."""

from typing import Any

from jax import Array

from jaxbandit import _checks
from jaxbandit.contextual._ridge import Ridge, RidgePolicy
from jaxbandit.contextual._scoring import normals, stream_of


class LinTS(RidgePolicy):
    """Score: xᵀθ, where each model draws one θ from N(θ̂, v²V⁻¹) in each round, and v is `scale`.

    Assumes linear mean rewards. v is in the rewards' unit: the noise's deviation is a good start.

    The models are those of `LinUCB`. Agrawal and Goyal, *Thompson Sampling for Contextual Bandits
    with Linear Payoffs* (2013).

    >>> LinTS(0.25)
    LinTS(scale=0.25, ridge=1.0)
    """

    scale: float = 0.5
    ridge: float = 1.0

    def __post_init__(self) -> None:
        self._check_fields()
        self._require("scale", _checks.real, 0)

    def _scores(self, state: Ridge, context: Array, key: Any) -> Array:
        stream = stream_of(self, key)
        if self._shares(context):
            luck = context @ (normals(stream, (state.dim,), state.dtype) @ state.root[0])
        else:  # only xᵀθ matters of each arm's draw, and it is normal too
            luck = self._widths(state, context) * normals(stream, (state.n_arms,), state.dtype)
        return self._predictions(state, context) + self.scale * luck
