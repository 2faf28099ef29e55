"""What the built-in contextual policies share: they check live input, and pull the best score."""

import abc
import dataclasses
from typing import Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import Textbook, derived, scales_of, with_fields
from jaxbandit._core.types import PolicyState
from jaxbandit._core.users_code import is_ours, jit_if_ours
from jaxbandit._engine.argmax import random_argmax
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.games import Support
from jaxbandit._protocol.policy import Assumption, ContextualPolicy
from jaxbandit.bandits import Bandit
from jaxbandit.contextual._worlds import World

_FAR = 5  # from 0, in spreads of the rewards


_ADVICE = (
    "Its numbers overflowed or lost their precision, as they do on features that are huge or far "
    "from 0 beside their spread. Centre and scale the features. Outside simulate, "
    'jax.config.update("jax_enable_x64", True) also helps. Under jit, a NaN or an arm out of '
    "range in an earlier update does the same."
)


class Sized(Protocol):
    """A state that knows the problem that it was made for."""

    @property
    def n_arms(self) -> int: ...

    @property
    def dim(self) -> int: ...

    @property
    def dtype(self) -> np.dtype: ...

    @property
    def is_sound(self) -> Array:
        """False once its numbers have overflowed, or lost their precision."""


class Scoring(ContextualPolicy):
    _is_narrow: bool = derived(default=False, init=False)

    @property
    def assumption(self) -> Assumption:
        return Assumption(advice=_ADVICE)

    def init(self, n_arms: int, dim: int, horizon: ArrayLike) -> PolicyState:
        """The state before the first pull, in JAX's default float type."""
        return self._blank(checks.integer("n_arms", n_arms), checks.integer("dim", dim))

    def scores(self, state: PolicyState, context: ArrayLike, key: Array | None = None) -> Array:
        """What `select` maximises, shape (K,). Only a random rule needs the `key`."""
        return _scores(self, state, self._context(state, context), key)

    def select(self, state: PolicyState, context: ArrayLike, key: Array) -> Array:
        """The arm of highest score, with ties broken at random.

        A NaN score raises `ValueError`, or gives −1 under a trace.
        """
        arm = _best(self.scores(state, context, key), key)
        if not checks.is_traced(arm) and int(arm) < 0:
            raise InputError(f"{self!r} could not choose an arm. {self.assumption.advice}")
        return arm

    def update(
        self, state: PolicyState, context: ArrayLike, arm: ArrayLike, reward: ArrayLike
    ) -> PolicyState:
        """The state once `arm` has paid `reward` in this context. Concrete values are checked."""
        if not checks.is_traced(arm):
            arm = checks.integer("arm", arm, least=0, most=state.n_arms - 1)
        if not checks.is_traced(reward):
            reward = float(checks.array("reward", reward, *_range_of(state)))
            if objection := self.assumption.objection(Support.of(reward)):
                raise InputError(f"reward is {reward!r}, but {self!r} {objection}.")
        after = _update(self, state, self._context(state, context), arm, reward)
        if not checks.is_traced(after) and not after.is_sound:
            raise InputError(
                f"{self!r} could not learn from this context. {self.assumption.advice}"
            )
        return after

    def scaled_to(self, bandit: Bandit) -> Self:
        """A model starts from 0, so no scale mends rewards that are all far from there."""
        level, spread = np.abs(bandit.means).min(), np.ptp(bandit.means) + bandit.stds.max()
        left_out = [name for name, value in scales_of(self).items() if isinstance(value, Textbook)]
        if left_out and level > max(_FAR * spread, 1):
            raise InputError(
                f"{self!r} expects rewards near 0, and these are about {bandit.means.mean():.4g}, "
                f"give or take {spread:.2g}. Subtract that from them, or give {left_out[0]}."
            )
        return super().scaled_to(bandit)

    def for_study(self, bandit: Bandit, horizon: int) -> Self:
        """A study runs in float64, and the model in float32 only where that is known to be safe.

        It is not for a user's subclass, which may change the features, the rewards or the scores.
        """
        policy, ridge = super().for_study(bandit, horizon), self._ridge
        if isinstance(bandit, World) and is_ours(type(self)) and not checks.is_traced(ridge):
            return with_fields(policy, _is_narrow=bool(bandit._suits_float32(horizon, ridge)))
        return policy

    @property
    def _ridge(self) -> float:
        return 1.0

    @property
    def _dtype(self) -> np.dtype:
        return np.dtype("f4") if self._is_narrow else jnp.result_type(float)

    def _context(self, state: Sized, context: ArrayLike) -> Array:
        if not checks.is_traced(context):
            context = checks.array("context", context, *_range_of(state))
        context = jnp.asarray(context, state.dtype)
        if context.shape not in ((state.dim,), (state.n_arms, state.dim)):
            raise InputError(
                f"context has shape {context.shape}, but the state was made for one vector, shape "
                f"{(state.dim,)}, or a vector for each arm, shape {(state.n_arms, state.dim)}"
            )
        return context

    @abc.abstractmethod
    def _blank(self, n_arms: int, dim: int) -> PolicyState: ...

    @abc.abstractmethod
    def _scores(self, state: PolicyState, context: Array, key: Array | None) -> Array: ...

    @abc.abstractmethod
    def _learnt(
        self, state: PolicyState, context: Array, arm: Array, reward: Array
    ) -> PolicyState: ...


def stream_of(policy: Scoring, key: Array | None) -> Stream:
    if key is None:
        raise InputTypeError(f"{policy!r} draws its scores at random, so it needs a key")
    return Stream.of(key).at(0)  # hashed, since a user's key may be as plain as `key(0)`


@jax.jit
def _best(scores: Array, key: Array) -> Array:
    return random_argmax(scores, Stream.of(key).at(1).keys())


def _range_of(state: Sized) -> tuple[float, float]:
    largest = float(jnp.finfo(state.dtype).max)
    return -largest, largest


@jit_if_ours
def _scores(policy: Scoring, state: PolicyState, context: Array, key: Array | None) -> Array:
    return policy._scores(state, context, key)


@jit_if_ours
def _update(
    policy: Scoring, state: PolicyState, context: Array, arm: ArrayLike, reward: ArrayLike
) -> PolicyState:
    arm, reward = jnp.asarray(arm), jnp.asarray(reward, state.dtype)
    if arm.shape or reward.shape:
        raise InputError(
            f"update takes one arm and one reward, got shapes {arm.shape} and {reward.shape}. "
            "Use jax.vmap for several runs."
        )
    # JAX would read −1 as the last arm. A NaN makes the next `select` fail instead.
    reward = jnp.where((arm >= 0) & (arm < state.n_arms), reward, jnp.nan)
    arm = jnp.clip(arm, 0, state.n_arms - 1)
    return policy._learnt(state, context, arm.astype(jnp.int32), reward)


@dataclasses.dataclass(frozen=True)
class ModelState:
    theta: Array
    n_arms: int = dataclasses.field(metadata={"static": True})

    @property
    def dim(self) -> int:
        """The number of features, d."""
        return self.theta.shape[-1]

    @property
    def dtype(self) -> np.dtype:
        """The float type of its numbers."""
        return self.theta.dtype

    @property
    def is_sound(self) -> Array:
        """False once its numbers have overflowed, or lost their precision."""
        return jnp.isfinite(self.theta).all()


class WithModels(Scoring):
    """A state has a model for each arm, unless `shared` is True. A shared model is the first."""

    shared: bool | None = dataclasses.field(default=None, kw_only=True)

    @property
    def _ridge(self) -> float:
        """Each subclass declares the field itself, to give it its place among the arguments."""
        return self.ridge  # type: ignore[attr-defined]

    def _check_fields(self) -> None:
        ridge = self._ridge
        if not checks.is_traced(ridge) and checks.real("ridge", ridge) <= 0:
            raise InputError(
                f"ridge must be positive, got {ridge!r}: without one, the first estimates do not "
                "exist. Use 1, or a small number such as 0.001."
            )
        self._require("ridge", checks.positive)
        if self.shared is not None:
            self._require("shared", checks.flag)

    def _models(self, n_arms: int) -> int:
        return 1 if self.shared else n_arms

    def _shares(self, context: Array) -> bool:
        return context.ndim == 2 and self.shared is not False

    def _pulled(self, context: Array, arm: Array) -> tuple[Array | int, Array]:
        """The model that a pull teaches, and its vector."""
        return 0 if self._shares(context) else arm, context[arm] if context.ndim == 2 else context

    def _context(self, state: Sized, context: ArrayLike) -> Array:
        context = super()._context(state, context)
        self._require_vectors(context.shape)
        return context

    def _require_vectors(self, shape: tuple[int, ...]) -> None:
        if self.shared and len(shape) == 1:
            raise InputError(
                f"{self!r} has one model, so it needs a vector for each arm, but the context is "
                "one vector for them all: leave out shared=True"
            )

    def for_study(self, bandit: Bandit, horizon: int) -> Self:
        """Once the context's shape is known, the state need hold only the models in use."""
        policy, shape = super().for_study(bandit, horizon), bandit.traits.context or ()
        self._require_vectors(shape)
        return (
            with_fields(policy, shared=True) if self.shared is None and len(shape) == 2 else policy
        )
