"""OFUL: optimism in the face of uncertainty, for linear bandits."""

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._parameters import scale
from jaxbandit.contextual._ridge import Ridge, RidgePolicy


class OFUL(RidgePolicy):
    """`LinUCB` with α = σ√(log(det V/λᵈ) + 2 log(1/δ)) + √λ S, where S is `bound`.

    Assumes linear mean rewards, σ-subgaussian noise, and a θ of length at most S. A model then
    keeps ‖θ̂ − θ‖ ≤ α in the norm of V, at all times, with probability at least 1 − δ.

    With a model for each arm, divide δ by K to cover them all. Abbasi-Yadkori, Pál and
    Szepesvári, *Improved Algorithms for Linear Stochastic Bandits* (2011).

    >>> policy = OFUL(sigma=0.5, delta=0.05, shared=True)
    >>> round(policy.radius(policy.init(10, 5, 100)).item(), 3)
    2.224
    """

    sigma: float = scale(default=0.5, unit="model noise")
    delta: float = 0.05
    bound: float = scale(default=1.0, unit="model")
    ridge: float = 1.0

    def __post_init__(self) -> None:
        self._check_fields()
        self._require("sigma", _checks.real, 0)
        self._require("delta", _checks.fraction)
        self._require("bound", _checks.real, 0)

    def radius(self, state: Ridge) -> Array:
        """Each model's α, shape (M,)."""
        noise = self.sigma * jnp.sqrt(state.log_det - 2 * jnp.log(self.delta))
        return noise + jnp.sqrt(self.ridge) * self.bound

    def _scores(self, state: Ridge, context: Array, key: Array | None) -> Array:
        radius = self.radius(state)[0] if self._shares(context) else self.radius(state)
        return self.predictions(state, context) + radius * self.widths(state, context)
