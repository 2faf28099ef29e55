"""The law of the cosine between a vector and its Gaussian estimate, as a quadrature rule."""

from collections.abc import Callable

import numpy as np
from scipy import special

from jaxbandit._checks import Floats

_NODES = 512
_NEGLIGIBLE = 45.0  # nats below the integrand's peak
_STEPS = np.arange(-40, 10, 0.25)  # in widths of the radial integrand, whose left tail is long

LogFunction = Callable[[Floats], Floats]


def cosine_rule(length: float, dim: int, tilt: LogFunction) -> tuple[Floats, Floats]:
    """Nodes c and weights w with Σ w f(c) = E[exp(tilt(C)) f(C)], for a mild function f.

    C is the cosine between a and N(a, I), where ‖a‖ = `length`. The nodes go where the tilted law
    lies, so a mean of 1e-100 has as many correct digits as a mean of 0.1.
    """
    if dim == 1:
        cosines = np.array([-1.0, 1.0])
        return cosines, np.exp(special.log_ndtr(length * cosines) + tilt(cosines))
    # With C = tanh u the density is smooth on the whole line, where the trapezoid rule converges
    # geometrically.
    reach = 50 + np.log1p(length)
    _, plain_weights = _zoom(lambda u: _log_density(u, length, dim), reach)
    u, weights = _zoom(lambda u: _log_density(u, length, dim) + tilt(np.tanh(u)), reach)
    return np.tanh(u), np.exp(weights - special.logsumexp(plain_weights))


def _zoom(log_integrand: LogFunction, reach: float) -> tuple[Floats, Floats]:
    """An even grid over the part of [−reach, reach] that matters, and its log weights."""
    low, high = -reach, reach
    for _ in range(20):
        grid, step = np.linspace(low, high, _NODES, retstep=True)
        values = log_integrand(grid)
        kept = np.flatnonzero(values >= values.max() - _NEGLIGIBLE)
        if kept[-1] - kept[0] > _NODES // 2 or step < 1e-12:
            break
        low, high = grid[kept[0]] - step, grid[kept[-1]] + step
    return grid, values + np.log(step)


def _log_density(u: Floats, length: float, dim: int) -> Floats:
    """Up to a constant: sinᵈ⁻¹θ exp(−a² sin²θ/2) ∫ rᵈ⁻¹ exp(−(r − a cos θ)²/2) dr."""
    along, cosh = length * np.tanh(u), np.cosh(u)
    larger = (np.abs(along) + np.sqrt(along**2 + 4 * dim)) / 2
    mode = np.where(along > 0, larger, dim / larger)  # the root of r (r − a cos θ) = d
    width = 1 / np.sqrt(dim + mode**2)
    x = width[:, None] * _STEPS  # log(r / mode)
    grown = np.expm1(x)
    radial = width * np.exp(dim * (x - grown) - (mode[:, None] * grown) ** 2 / 2).sum(axis=1)
    peak = dim * np.log(mode / np.sqrt(dim)) - (dim / mode) ** 2 / 2
    return np.log(radial) + peak - (dim - 1) * np.log(cosh) - (length / cosh) ** 2 / 2
