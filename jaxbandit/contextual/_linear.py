"""Policies that learn by ridge regression."""

import dataclasses

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit._core import checks, parameters
from jaxbandit._core.errors import InputTypeError
from jaxbandit._core.parameters import scale
from jaxbandit._core.users_code import overrides
from jaxbandit._engine.argmax import own_clocks
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.variates import normals
from jaxbandit.contextual._scoring import ModelState, WithModels, stream_of

_MOST_ROUNDING = 0.01  # of a width


# Ridge regression, one observation at a time, on a square root of V⁻¹ (Potter, 1963).
#
# The usual update of V⁻¹ itself can turn xᵀV⁻¹x negative by rounding. Here it is a sum of squares,
# the rounding is that of √cond(V) and not of cond(V), and a draw from N(0, V⁻¹) needs no factoring.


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
        return jnp.sqrt(unfused(whitened**2 @ jnp.ones(state.dim, state.dtype)))

    def _blank(self, n_arms: int, dim: int) -> Ridge:
        models, ridge = self._models(n_arms), self._ridge
        theta = jnp.zeros((models, dim), self._dtype)
        root = jnp.tile(jnp.eye(dim) / jnp.sqrt(ridge), (models, 1, 1)).astype(theta.dtype)
        return Ridge(theta, n_arms, root, theta[:, 0], jnp.zeros((), int))

    def _whitened(self, state: Ridge, context: Array) -> Array:
        """Rx for each arm, shape (K, d)."""
        if self._shares(context):
            return unfused(context @ state.root[0].T)
        if context.ndim == 1:
            return unfused(state.root @ context)
        return unfused((state.root * context[:, None]).sum(axis=2))

    def _learnt(self, state: Ridge, context: Array, arm: Array, reward: Array) -> Ridge:
        model, x = self._pulled(context, arm)
        root, theta, x = unfused((state.root[model], state.theta[model], x))
        whitened = unfused(root @ x)
        gain, leverage = unfused((whitened @ root, whitened @ whitened))  # V⁻¹x, and xᵀV⁻¹x
        surprise = jnp.where(self._resolves(x, leverage), reward - theta @ x, jnp.nan)
        step, shrink = unfused(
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
        rounding = jnp.finfo(x.dtype).eps ** 2 * (x @ x) / self._ridge
        return rounding <= _MOST_ROUNDING**2 * jnp.minimum(leverage, 1)


class LinUCB(RidgePolicy):
    """Score: xᵀθ̂ + α√(xᵀV⁻¹x), where V = λI + Σxxᵀ and θ̂ = V⁻¹Σxy. With α = 0 it is greedy.

    Assumes mean rewards that are linear in the features. α is in the rewards' unit, and λ is
    `ridge`.

    If the context has a vector for each arm, the arms share one model, unless `shared=False`.
    Otherwise each arm has its own. The state is a `Ridge`. Li, Chu, Langford and Schapire, *A
    Contextual-Bandit Approach to Personalized News Article Recommendation* (2010).

    >>> policy = LinUCB(alpha=1.0)
    >>> state = policy.update(policy.init(n_arms=2, dim=2, horizon=100), [1, 0], 0, reward=1.0)
    >>> [round(score, 3) for score in policy.scores(state, [1, 0]).tolist()]
    [1.207, 1.0]
    """

    alpha: float = scale(default=1.0, unit="model")
    ridge: float = 1.0

    def __post_init__(self) -> None:
        self._check_fields()
        self._require("alpha", checks.real, 0)

    def _scores(self, state: Ridge, context: Array, key: Array | None) -> Array:
        return self.predictions(state, context) + self.alpha * self.widths(state, context)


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
        self._require("sigma", checks.real, 0)
        self._require("delta", checks.fraction)
        self._require("bound", checks.real, 0)

    def radius(self, state: Ridge) -> Array:
        """Each model's α, shape (M,)."""
        noise = self.sigma * jnp.sqrt(state.log_det - 2 * jnp.log(self.delta))
        return noise + jnp.sqrt(self.ridge) * self.bound

    def _scores(self, state: Ridge, context: Array, key: Array | None) -> Array:
        radius = self.radius(state)[0] if self._shares(context) else self.radius(state)
        return self.predictions(state, context) + radius * self.widths(state, context)


class LinTS(RidgePolicy):
    """Score: xᵀθ, where each model draws one θ from N(θ̂, v²V⁻¹) in each round, and v is `scale`.

    Assumes linear mean rewards. v is in the rewards' unit: the noise's deviation is a good start.

    The models are those of `LinUCB`. Agrawal and Goyal, *Thompson Sampling for Contextual Bandits
    with Linear Payoffs* (2013).

    >>> LinTS(0.25)
    LinTS(scale=0.25, ridge=1.0)
    """

    scale: float = parameters.scale(default=0.5, unit="model")
    ridge: float = 1.0

    def __post_init__(self) -> None:
        self._check_fields()
        self._require("scale", checks.real, 0)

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
        self._require("gamma", checks.real, 0)

    def probabilities(self, state: Ridge, context: ArrayLike) -> Array:
        """The chance that `select` returns each arm, shape (K,)."""
        predictions = unfused(self.predictions(state, context))
        gaps = predictions.max() - predictions
        chances = 1 / (
            state.n_arms + self.gamma * jnp.sqrt((state.t + 1).astype(gaps.dtype)) * gaps
        )
        return chances + (1 - chances.sum()) * (gaps == 0) / (gaps == 0).sum()

    def _scores(self, state: Ridge, context: Array, key: Array | None) -> Array:
        return own_clocks(self.probabilities(state, context), stream_of(self, key).keys())
