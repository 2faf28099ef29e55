"""Linear Thompson sampling."""

from jax import Array

from jaxbandit import _checks, _parameters
from jaxbandit._errors import InputTypeError
from jaxbandit._users_code import overrides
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

    scale: float = _parameters.scale(default=0.5, unit="model")
    ridge: float = 1.0

    def __post_init__(self) -> None:
        self._check_fields()
        self._require("scale", _checks.real, 0)

    def _scores(self, state: Ridge, context: Array, key: Array | None) -> Array:
        stream = stream_of(self, key)
        if self._shares(context):
            if "widths" in overrides(self):
                raise InputTypeError(
                    f"{type(self).__name__} overrides widths, which would be ignored: a model that "
                    "the arms share draws one θ for them all. Override scores instead."
                )
            luck = context @ (normals(stream, (state.dim,), state.dtype) @ state.root[0])
        else:  # only xᵀθ matters of each arm's draw, and it is normal too
            luck = self.widths(state, context) * normals(stream, (state.n_arms,), state.dtype)
        return self.predictions(state, context) + self.scale * luck
