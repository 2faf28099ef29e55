"""What one run has seen, and the lifts that follow. Arrays have an entry for each arm.

Arms are compared within each period, so a trend that they all share is no lift (Zhang, Janson and
Murphy, 2020). The weights give a period the variance that was planned for it, however it was
split, so the weighted sum moves like Brownian motion (Lehmacher and Wassmer, 1999).
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._core.types import Operand
from jaxbandit._families.best_chance import LogOdds, Normal, Posterior

_ROUNDING = 1e-12


class Outcomes(NamedTuple):
    """Their number, their mean, and their sum of squares about that mean."""

    sizes: Operand
    means: Operand
    squares: Operand

    @classmethod
    def about(cls, centres: Operand, sizes: Array, sums: Array, squares: Array) -> "Outcomes":
        """From the sums of the deviations from `centres`, and of their squares."""
        shift = sums / jnp.maximum(sizes, 1)
        return cls(sizes, centres + shift, jnp.maximum(squares - sums * shift, 0))

    def merged(self, other: "Outcomes") -> "Outcomes":
        sizes, step = self.sizes + other.sizes, other.means - self.means
        share = other.sizes / jnp.where(sizes > 0, sizes, 1)
        squares = self.squares + other.squares + step**2 * self.sizes * share
        return Outcomes(sizes, self.means + step * share, squares)

    @property
    def variances(self) -> Array:
        return self.squares / jnp.maximum(self.sizes - 1, 1)

    def posterior(self, are_coins: bool) -> Posterior:
        sizes, means, squares = self
        if are_coins:
            return LogOdds.of(1 + sizes * means, 1 + sizes * (1 - means))
        # An arm with no outcome counts as having one at the common mean.
        leads = jnp.where(sizes > 0, means - (sizes * means).sum() / sizes.sum(), 0)
        freedom, reach = jnp.maximum(sizes - 1, 0).sum(), jnp.abs(leads).max()
        noise = jnp.where(freedom > 0, jnp.sqrt(squares.sum() / freedom), reach)
        noise = jnp.maximum(noise, _ROUNDING * jnp.abs(means).max())
        spreads = jnp.where(noise > 0, noise, 1) / jnp.sqrt(jnp.maximum(sizes, 1))
        return Normal(leads, jnp.maximum(spreads, _ROUNDING * reach))


def period_weights(sizes: Array, counted: Array, control: Array) -> Array:
    """h = √(n N₁N₀/(N₁ + N₀)), for a period that counts for n pulls."""
    pair = sizes + sizes[control]
    return jnp.sqrt(counted * sizes * sizes[control] / jnp.where(pair > 0, pair, 1))


class Evidence(NamedTuple):
    """All the outcomes, and five sums over the periods that had both the arm and the control."""

    outcomes: Outcomes
    weights: Operand  # Σ h
    leads: Operand  # Σ hΔ
    own_noise: Operand  # Σ h²/N₁
    control_noise: Operand  # Σ h²/N₀
    counted: Operand  # Σ n

    @classmethod
    def blank(cls, *shape: int) -> "Evidence":
        zeros = np.zeros(shape)
        return cls(Outcomes(zeros, zeros, zeros), zeros, zeros, zeros, zeros, zeros)

    def after(self, period: Outcomes, counted: Array, control: Array) -> "Evidence":
        h, sizes = period_weights(period.sizes, counted, control), period.sizes
        return Evidence(
            self.outcomes.merged(period),
            self.weights + h,
            self.leads + h * (period.means - period.means[control]),
            self.own_noise + jnp.where(h > 0, h**2 / sizes, 0),
            self.control_noise + jnp.where(h > 0, h**2 / sizes[control], 0),
            self.counted + jnp.where(h > 0, counted, 0),
        )

    def lifts(self, control: Array, reach: Array, are_coins: bool) -> tuple[Array, Array, Array]:
        """With the ends of their intervals. `reach` is the constant c times √(planned size)."""
        own = self.outcomes
        both = own.merged(Outcomes(*(each[control] for each in own)))
        # An arm that has missed its rare large rewards would look steadier than it is.
        first, second = (
            jnp.maximum(variances, both.variances)
            for variances in (own.variances, own.variances[control])
        )
        error = jnp.sqrt(first * self.own_noise + second * self.control_noise) / self.weights
        # Outcomes that are all alike say nothing of how far they can vary.
        has_varied = both.variances > (_ROUNDING * both.means) ** 2
        widest = 1 if are_coins else jnp.inf
        margin = jnp.where(has_varied, error * reach / jnp.sqrt(self.counted), widest)
        is_control, lift = jnp.arange(len(margin)) == control, self.leads / self.weights
        lift, margin = jnp.where(is_control, 0, lift), jnp.where(is_control, 0, margin)
        return lift, lift - margin, lift + margin
