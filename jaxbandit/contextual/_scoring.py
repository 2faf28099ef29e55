"""What the built-in contextual policies share: they check live input, and pull the best score."""

import abc
import copy
import math
from typing import Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._parameters import Textbook
from jaxbandit._types import PolicyState
from jaxbandit._users_code import is_ours, jit_if_ours
from jaxbandit.bandits import Bandit
from jaxbandit.bandits._internal import Support
from jaxbandit.contextual._world import World
from jaxbandit.montecarlo import Stream, apart
from jaxbandit.policies._internal import ContextualPolicy, random_argmax

_FAR = 5  # from 0, in spreads of the rewards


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
    def init(self, n_arms: int, dim: int, horizon: ArrayLike) -> PolicyState:
        """The state before the first pull, in JAX's default float type."""
        return self._blank(_checks.integer("n_arms", n_arms), _checks.integer("dim", dim))

    def scores(self, state: PolicyState, context: ArrayLike, key: Array | None = None) -> Array:
        """What `select` maximises, shape (K,). Only a random rule needs the `key`."""
        return _scores(self, state, self._context(state, context), key)

    def select(self, state: PolicyState, context: ArrayLike, key: Array) -> Array:
        """The arm of highest score, with ties broken at random.

        A NaN score raises `ValueError`, or gives −1 under a trace.
        """
        arm = _best(self.scores(state, context, key), key)
        if not _checks.is_traced(arm) and int(arm) < 0:
            raise InputError(f"{self!r} could not choose an arm. {self._nan_advice}")
        return arm

    def update(
        self, state: PolicyState, context: ArrayLike, arm: ArrayLike, reward: ArrayLike
    ) -> PolicyState:
        """The state once `arm` has paid `reward` in this context. Concrete values are checked."""
        if not _checks.is_traced(arm):
            arm = _checks.integer("arm", arm, least=0, most=state.n_arms - 1)
        if not _checks.is_traced(reward):
            reward = float(_checks.array("reward", reward, *_range_of(state)))
            if objection := self._assumption.objection(Support.of(reward)):
                raise InputError(f"reward is {reward!r}, but {self!r} {objection}.")
        after = _update(self, state, self._context(state, context), arm, reward)
        if not _checks.is_traced(after) and not after.is_sound:
            raise InputError(f"{self!r} could not learn from this context. {self._nan_advice}")
        return after

    def _scaled_to(self, bandit: Bandit) -> Self:
        """A model starts from 0, and no scale mends rewards that are all far from there."""
        level, spread = np.abs(bandit.means).min(), np.ptp(bandit.means) + bandit.stds.max()
        left_out = [name for name in self._scales() if isinstance(getattr(self, name), Textbook)]
        if left_out and level > max(_FAR * spread, 1):
            raise InputError(
                f"{self!r} expects rewards near 0, and these are about {bandit.means.mean():.4g}, "
                f"give or take {spread:.2g}. Subtract that from them, or give {left_out[0]}."
            )
        return super()._scaled_to(bandit)

    def _facing(self, bandit: Bandit, horizon: int) -> Self:
        """A study runs in float64, and the model in float32 only where that is known to be safe.

        It is not for a user's subclass, which may change the features, the rewards or the scores.
        """
        faced, ridge = copy.copy(super()._facing(bandit, horizon)), getattr(self, "ridge", 1.0)
        if isinstance(bandit, World) and is_ours(type(self)) and not _checks.is_traced(ridge):
            vars(faced)["_is_narrow"] = bool(bandit._suits_float32(horizon, ridge))
        return faced

    @property
    def _dtype(self) -> np.dtype:
        return np.dtype("f4") if vars(self).get("_is_narrow") else jnp.result_type(float)

    def _context(self, state: Sized, context: ArrayLike) -> Array:
        if not _checks.is_traced(context):
            context = _checks.array("context", context, *_range_of(state))
        context = jnp.asarray(context, state.dtype)
        if context.shape not in ((state.dim,), (state.n_arms, state.dim)):
            raise InputError(
                f"context has shape {context.shape}, but the state was made for one vector, shape "
                f"{(state.dim,)}, or a vector for each arm, shape {(state.n_arms, state.dim)}"
            )
        return context

    @property
    def _nan_advice(self) -> str:
        return (
            "Its numbers overflowed or lost their precision, as they do on features that are huge "
            "or far from 0 beside their spread. Centre and scale the features. Outside simulate, "
            'jax.config.update("jax_enable_x64", True) also helps. Under jit, a NaN or an arm '
            "out of range in an earlier update does the same."
        )

    @abc.abstractmethod
    def _blank(self, n_arms: int, dim: int) -> PolicyState: ...

    @abc.abstractmethod
    def _scores(self, state: PolicyState, context: Array, key: Array | None) -> Array: ...

    @abc.abstractmethod
    def _learnt(
        self, state: PolicyState, context: Array, arm: Array, reward: Array
    ) -> PolicyState: ...


def normals(stream: Stream, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """Drawn in float32, which is several times quicker."""
    places = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    return apart(stream.normal(places, 0, jnp.float32)).astype(dtype)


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
