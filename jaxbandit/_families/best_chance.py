"""The chance that each arm's posterior draw is the largest, ∫ fₐ Π F_b over the other arms b.

Below the highest of the arms' lower tails, the product is nil. Above it, a narrow posterior ends
soon and a wide one late, so Gauss–Legendre panels that widen geometrically resolve them all.
"""

import functools
import math
from typing import NamedTuple, Protocol

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._engine.binomial import stirling_error

LEAST_SHAPE = 0.5
_DROP = 21.0  # of a log-density, where its tail is cut
_PANELS, _NODES = 40, 8
_NEWTON_STEPS = 8


class Posterior(Protocol):
    """Log-concave laws on the whole line, one for each arm."""

    def ends(self) -> tuple[Array, Array]:
        """Where each density has fallen by `_DROP`, or beyond."""

    def log_density(self, points: Array) -> Array:
        """Shape (K, points)."""


class Normal(NamedTuple):
    centres: Array
    spreads: Array

    def ends(self) -> tuple[Array, Array]:
        reach = math.sqrt(2 * _DROP) * self.spreads
        return self.centres - reach, self.centres + reach

    def log_density(self, points: Array) -> Array:
        z = (points - self.centres[:, None]) / self.spreads[:, None]
        return -(z * z) / 2 - jnp.log(self.spreads * math.sqrt(2 * math.pi))[:, None]


class LogOdds(NamedTuple):
    """Of Beta(a, b). The log-density is a log σ(y) + b log σ(−y) − `offset`."""

    a: Array
    b: Array
    offset: Array

    @classmethod
    def of(cls, a: Array, b: Array) -> "LogOdds":
        # By Stirling's formula, as the logarithms of three huge gamma functions would cancel.
        n = a + b
        errors = stirling_error(n) - stirling_error(a) - stirling_error(b)
        peak = jnp.log(a * b / (2 * math.pi * n)) / 2 + errors
        return cls(a, b, a * jnp.log(a / n) + b * jnp.log(b / n) - peak)

    def ends(self) -> tuple[Array, Array]:
        """By Newton's method, which nears the root of a concave function from outside."""
        n = self.a + self.b
        mode, sides = jnp.log(self.a / self.b), jnp.array([[-1.0], [1.0]])
        top = self.a * mode - n * _softplus(mode)

        def improve(_: int, y: Array) -> Array:
            softplus = _softplus(y)
            return y - (self.a * y - n * softplus - top + _DROP) / (
                self.a - n * jnp.exp(y - softplus)
            )

        first = mode + sides * jnp.sqrt(2 * _DROP * n / (self.a * self.b))
        low, high = lax.fori_loop(0, _NEWTON_STEPS, improve, first)
        return low, high

    def log_density(self, points: Array) -> Array:
        softplus = lax.optimization_barrier(_softplus(points))
        return (
            self.a[:, None] * (points - softplus)
            - self.b[:, None] * softplus
            - self.offset[:, None]
        )


class LogGamma(NamedTuple):
    """Of Gamma(shape, rate). With a `sign` of −1, it is the logarithm of the reciprocal."""

    shapes: Array
    rates: Array
    sign: int = 1

    def ends(self) -> tuple[Array, Array]:
        ratio, modes = _DROP / self.shapes, jnp.log(self.shapes / self.rates)
        reach = ratio + jnp.sqrt(2 * ratio)
        low, high = modes - reach, modes + jnp.log1p(reach)
        return (low, high) if self.sign > 0 else (-high, -low)

    def log_density(self, points: Array) -> Array:
        shapes = self.shapes[:, None]
        offsets = self.sign * points - jnp.log(shapes / self.rates[:, None])
        peaks = jnp.log(shapes / (2 * math.pi)) / 2 - stirling_error(shapes)
        return shapes * (offsets - jnp.expm1(offsets)) + peaks


def chances_of_best(posterior: Posterior, among: Array | None = None, fineness: int = 1) -> Array:
    """Shape (K,), and 0 for an arm that is not `among` the rivals.

    Panels go from the top down, so a small chance is right to about 3e-8. A beta or gamma shape
    below `LEAST_SHAPE` has so long a tail that it needs more panels, by the factor `fineness`.
    """
    lows, highs, panels = *posterior.ends(), _PANELS * fineness
    if among is not None:
        lows, highs = (jnp.where(among, each, -jnp.inf) for each in (lows, highs))
    bottom = lows.max()
    scale = jnp.where(lows == bottom, highs - lows, 0).max()
    width = jnp.log1p((highs.max() - bottom) / scale) / panels
    nodes, weights, to_top = _rule()
    within, log_widths = scale * jnp.exp(width * nodes), jnp.log(scale * width) + width * nodes

    def panel(sums: tuple[Array, Array], number: Array) -> tuple[tuple[Array, Array], None]:
        tails, chances = sums
        stretched = within * jnp.exp(width * number)
        # A density or a width alone is in the rewards' unit, which float32 may not hold.
        logs = posterior.log_density(bottom - scale + stretched) + log_widths + width * number
        logs = logs if among is None else jnp.where(among[:, None], logs, -jnp.inf)
        masses = lax.optimization_barrier(jnp.exp(logs.astype(jnp.float32)))
        below = lax.optimization_barrier(jnp.maximum(1 - tails[:, None] - masses @ to_top, 1e-12))
        wins = masses * lax.optimization_barrier(below.prod(axis=0)) / below
        return (tails + masses @ weights, chances + wins @ weights), None

    zeros = jnp.zeros(len(lows), jnp.float32)
    (_, chances), _ = lax.scan(panel, (zeros, zeros), jnp.arange(panels - 1.0, -1, -1))
    return chances.astype(lows.dtype) / chances.astype(lows.dtype).sum()


@functools.cache
def _rule() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """On [0, 1]: the nodes, their weights, and the weights for the integral from each node to 1."""
    legendre = np.polynomial.legendre
    nodes, weights = legendre.leggauss(_NODES)
    basis = np.linalg.inv(legendre.legvander(nodes, _NODES - 1))
    to_top = -legendre.legval(nodes, legendre.legint(basis, lbnd=1))
    return (nodes + 1) / 2, (weights / 2).astype(np.float32), (to_top / 2).astype(np.float32)


def _softplus(y: Array) -> Array:
    return jnp.maximum(y, 0) + jnp.log1p(jnp.exp(-jnp.abs(y)))
