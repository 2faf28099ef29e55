"""Thompson sampling on logistic regression, with a diagonal Laplace approximation."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._core.errors import warn
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.variates import normals
from jaxbandit._protocol.policy import Assumption
from jaxbandit.bandits import Bandit
from jaxbandit.contextual._scoring import ModelState, WithModels, stream_of
from jaxbandit.contextual._worlds import World

_MOST_STEPS = 100  # Newton gains about 1 in the logit at each step, until it is near the root
_FAR = 10  # from 0, both outright and in a feature's own deviations


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _Posterior(ModelState):
    precision: Array


class LogisticThompson(WithModels):
    """Score: xᵀw, where each model draws each wᵢ from N(mᵢ, 1/qᵢ), from m = 0 and q = `ridge`.
    After a reward, m moves to the minimum of ½Σqᵢ(wᵢ − mᵢ)² + the log loss, and qᵢ gains
    xᵢ²p(1 − p), where p is the new prediction.

    Assumes rewards in [0, 1], whose log-odds are linear in the features.

    The models are shared as for `LinUCB`. The state has m as `theta` and q as `precision`, both
    (M, d). Chapelle and Li, *An Empirical Evaluation of Thompson Sampling* (2011).

    >>> policy = LogisticThompson()
    >>> round(policy.update(policy.init(2, 1, 100), [1.0], 0, 1.0).theta[0].item(), 3)
    0.401
    """

    ridge: float = 1.0

    def __post_init__(self) -> None:
        self._check_fields()

    def check_study(self, bandit: Bandit, horizon: int) -> None:
        """Also warns of features far from 0, which a diagonal posterior cannot tell apart."""
        super().check_study(bandit, horizon)
        if not isinstance(bandit, World):
            return
        centres, spreads = bandit._centres, bandit._spreads
        if (is_far := (spreads > 0) & (np.abs(centres) > _FAR * np.maximum(spreads, 1))).any():
            warn(
                f"{self!r} learns little from features that are far from 0, and "
                f"{bandit._describe(int(is_far.argmax()))}. Centre the features."
            )

    @property
    def assumption(self) -> Assumption:
        return dataclasses.replace(super().assumption, low=0, high=1)

    def _blank(self, n_arms: int, dim: int) -> _Posterior:
        zeros = jnp.zeros((self._models(n_arms), dim), self._dtype)
        return _Posterior(zeros, n_arms, zeros + self.ridge)

    def _scores(self, state: _Posterior, context: Array, key: Array | None) -> Array:
        stream = stream_of(self, key)
        if self._shares(context):
            luck = normals(stream, (state.dim,), state.dtype) / jnp.sqrt(state.precision[0])
            return context @ unfused(state.theta[0] + luck)
        spread = jnp.sqrt((context**2 / state.precision).sum(axis=1))
        luck = spread * normals(stream, (state.n_arms,), state.dtype)
        return (state.theta * context).sum(axis=1) + luck

    def _learnt(self, state: _Posterior, context: Array, arm: Array, reward: Array) -> _Posterior:
        model, x = self._pulled(context, arm)
        direction = unfused(x / state.precision[model])  # the minimum lies along it
        before, reach = unfused((state.theta[model] @ x, direction @ x))
        logit = _new_logit(before, reach, reward)
        step = (logit - before) / jnp.where(reach > 0, reach, 1)
        step, curvature = unfused((step, jax.nn.sigmoid(logit) * jax.nn.sigmoid(-logit)))
        return _Posterior(
            state.theta.at[model].add(step * direction),
            state.n_arms,
            state.precision.at[model].add(curvature * x**2),
        )


def _new_logit(before: Array, reach: Array, reward: Array) -> Array:
    """The root z of z − before = reach × (reward − sigmoid(z)).

    From the sigmoid's inflection at 0, Newton's steps near it from one side, and never overshoot.
    """
    tolerance = jnp.finfo(before.dtype).eps ** 0.5

    def goes_on(search: tuple[Array, Array, Array]) -> Array:
        logit, step, count = search
        return (jnp.abs(step) > tolerance * (1 + jnp.abs(logit))) & (count < _MOST_STEPS)

    def newton(search: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        logit, _, count = search
        high, low = jax.nn.sigmoid(logit), jax.nn.sigmoid(-logit)
        residual = reward * low - (1 - reward) * high
        step = (before + reach * residual - logit) / (1 + reach * high * low)
        return logit + step, step, count + 1

    first = jnp.zeros_like(before), jnp.ones_like(before), jnp.int32(0)
    return lax.while_loop(goes_on, newton, first)[0]
