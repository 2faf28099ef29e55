"""Ridge regression, one observation at a time, on a square root of V⁻¹ (Potter, 1963).

The usual update of V⁻¹ itself can turn xᵀV⁻¹x negative by rounding. Here it is a sum of squares,
the rounding is that of √cond(V) and not of cond(V), and a draw from N(0, V⁻¹) needs no factoring.
"""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit.contextual._models import ModelState, WithModels
from jaxbandit.montecarlo import apart

_MOST_ROUNDING = 0.01  # of a width


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Ridge(ModelState):
    """The state of a linear policy: M regressions, each with V = λI + Σxxᵀ and θ̂ = V⁻¹Σxy.

    `theta` is (M, d). `root` is (M, d, d), a matrix R with RᵀR = V⁻¹. `log_det` is log(det V/λᵈ),
    shape (M,), and `t` counts the rewards. M is K or 1. A model that the arms share is the first.

    >>> from jaxbandit.contextual import LinUCB
    >>> policy = LinUCB(ridge=1.0)
    >>> policy.update(policy.init(2, 1, 100), [1.0], 0, 3.0).theta.tolist()
    [[1.5], [0.0]]
    """

    root: Array
    log_det: Array
    t: Array


class RidgePolicy(WithModels):
    def predictions(self, state: Ridge, context: ArrayLike) -> Array:
        """Each arm's estimated mean reward xᵀθ̂, shape (K,)."""
        context = self._context(state, context)
        if self._shares(context):
            return context @ state.theta[0]
        return state.theta @ context if context.ndim == 1 else (state.theta * context).sum(axis=1)

    def widths(self, state: Ridge, context: ArrayLike) -> Array:
        """Each arm's ‖x‖ = √(xᵀV⁻¹x), shape (K,)."""
        whitened = self._whitened(state, self._context(state, context))
        return jnp.sqrt(apart(whitened**2 @ jnp.ones(state.dim, state.dtype)))

    def _blank(self, n_arms: int, dim: int) -> Ridge:
        models, ridge = self._models(n_arms), self.ridge  # type: ignore[attr-defined]
        theta = jnp.zeros((models, dim), self._dtype)
        root = jnp.tile(jnp.eye(dim) / jnp.sqrt(ridge), (models, 1, 1)).astype(theta.dtype)
        return Ridge(theta, n_arms, root, theta[:, 0], jnp.zeros((), int))

    def _whitened(self, state: Ridge, context: Array) -> Array:
        """Rx for each arm, shape (K, d)."""
        if self._shares(context):
            return apart(context @ state.root[0].T)
        if context.ndim == 1:
            return apart(state.root @ context)
        return apart((state.root * context[:, None]).sum(axis=2))

    def _learnt(self, state: Ridge, context: Array, arm: Array, reward: Array) -> Ridge:
        model, x = self._pulled(context, arm)
        root, theta, x = apart((state.root[model], state.theta[model], x))
        whitened = apart(root @ x)
        gain, leverage = apart((whitened @ root, whitened @ whitened))  # V⁻¹x, and xᵀV⁻¹x
        surprise = jnp.where(self._resolves(x, leverage), reward - theta @ x, jnp.nan)
        step, shrink = apart(
            (surprise / (1 + leverage), -whitened / (1 + leverage + jnp.sqrt(1 + leverage)))
        )
        return Ridge(
            state.theta.at[model].add(step * gain),
            state.n_arms,
            lax.dynamic_update_index_in_dim(state.root, root + shrink[:, None] * gain, model, 0),
            state.log_det.at[model].add(jnp.log1p(leverage)),
            state.t + 1,
        )

    def _resolves(self, x: Array, leverage: Array) -> Array:
        """R is at most 1/√λ in norm, so rounding adds up to about ε|x|/√λ to a width."""
        rounding = jnp.finfo(x.dtype).eps ** 2 * (x @ x) / self.ridge  # type: ignore[attr-defined]
        return rounding <= _MOST_ROUNDING**2 * jnp.minimum(leverage, 1)
