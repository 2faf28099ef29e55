"""What policies assume of the scale of the rewards, and the checks that follow."""

import math
from typing import TYPE_CHECKING

import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit.bandits._support import Support
from jaxbandit.policies._scoring import ScoringPolicy


class SubgaussianPolicy(ScoringPolicy):
    """For a policy with a field `sigma`, which it declares itself, in its own order."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> float: ...

    def __post_init__(self) -> None:
        self._require("sigma", _checks.positive)

    def _assumed_noise(self) -> float | None:
        return self.sigma


class BoundedPolicy(ScoringPolicy):
    """For rewards within an interval of length `bound`."""

    bound: float = 1.0

    def __post_init__(self) -> None:
        self._require("bound", _checks.positive)

    def _objection(self, rewards: Support) -> str | None:
        width = rewards.high - rewards.low
        if width <= self.bound * (1 + 1e-12):
            return None
        fix = f"Use bound={width!r}" if rewards.bounded else "Use a policy that takes a sigma"
        return f"needs rewards within an interval of length {self.bound:g}. {fix}"


class UnitRewardPolicy(ScoringPolicy):
    """For rewards in [0, 1]."""

    def _objection(self, rewards: Support) -> str | None:
        if Support(0, 1).contains(rewards):
            return None
        fix = "Rescale them" if rewards.bounded else "Use a policy that takes a sigma"
        return f"needs {Support(0, 1)}. {fix}"


class ConfidencePolicy(SubgaussianPolicy):
    """For confidence intervals of radius σ√(2 log(1/δ)/N), with δ = 1/n² by default."""

    delta: float | None = None
    sigma: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delta is not None:
            self._require("delta", _checks.fraction)

    def _radius(self, counts: Array, horizon: Array) -> Array:
        level: Array | float
        if self.delta is None:
            level = 2 * jnp.log(horizon)
        else:
            # A tiny Python float would become 0 in float32.
            level = -(math.log if isinstance(self.delta, float) else jnp.log)(self.delta)
        return self.sigma * jnp.sqrt(2 * level / counts)
