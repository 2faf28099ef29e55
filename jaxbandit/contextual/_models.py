"""Policies with linear models: one that all the arms share, or one for each arm."""

import dataclasses
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit._parameters import later
from jaxbandit.bandits import Bandit
from jaxbandit.contextual._scoring import Scoring, Sized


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

    shared: bool | None = later(default=None, kw_only=True)

    def _check_fields(self) -> None:
        ridge = self.ridge  # type: ignore[attr-defined]
        if not _checks.is_traced(ridge) and _checks.real("ridge", ridge) <= 0:
            raise InputError(
                f"ridge must be positive, got {ridge!r}: without one, the first estimates do not "
                "exist. Use 1, or a small number such as 0.001."
            )
        self._require("ridge", _checks.positive)
        if self.shared is not None:
            self._require("shared", _checks.flag)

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

    def _facing(self, bandit: Bandit, horizon: int) -> Self:
        """Once the context's shape is known, the state need hold only the models in use."""
        faced = super()._facing(bandit, horizon)
        shape = bandit._context_shape or ()
        self._require_vectors(shape)
        if self.shared is None and len(shape) == 2:
            vars(faced)["shared"] = True
        return faced
