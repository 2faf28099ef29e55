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
    _, plain_weights = _grid(length, dim, np.zeros_like)
    cosines, weights = _grid(length, dim, tilt)
    return cosines, np.exp(weights - special.logsumexp(plain_weights))


def _grid(length: float, dim: int, tilt: LogFunction) -> tuple[Floats, Floats]:
    """Cosines, and their log weights up to a constant.

    With C = tanh u the density is smooth on the whole line, where the trapezoid rule converges
    geometrically. Laplace's approximation is enough to find the part of the line that matters.
    """
    high = 50 + np.log1p(length)
    low = -high
    for _ in range(20):
        u, step = np.linspace(low, high, _NODES, retstep=True)
        mode, rough = _laplace(u, length, dim)
        rough += tilt(np.tanh(u))
        kept = np.flatnonzero(rough >= rough.max() - _NEGLIGIBLE)
        if kept[-1] - kept[0] > _NODES // 2 or step < 1e-12:
            break
        low, high = u[kept[0]] - step, u[kept[-1]] + step
    x = _STEPS / np.sqrt(dim + mode[:, None] ** 2)  # log(r / mode)
    grown = np.expm1(x)
    radial = np.exp(dim * (x - grown) - (mode[:, None] * grown) ** 2 / 2).sum(axis=1)
    return np.tanh(u), rough + np.log(radial * step)


def _laplace(u: Floats, length: float, dim: int) -> tuple[Floats, Floats]:
    """The density of u is proportional to sinᵈ⁻¹θ exp(−a² sin²θ/2) ∫ rᵈ⁻¹ exp(−(r − aC)²/2) dr.

    Gives the integrand's mode in log r, and the log density with height × width for the integral.
    """
    along, cosh = length * np.tanh(u), np.cosh(u)
    larger = (np.abs(along) + np.sqrt(along**2 + 4 * dim)) / 2
    mode = np.where(along > 0, larger, dim / larger)  # the root of r (r − aC) = d
    integral = dim * np.log(mode / np.sqrt(dim)) - (dim / mode) ** 2 / 2 - np.log(dim + mode**2) / 2
    return mode, integral - (dim - 1) * np.log(cosh) - (length / cosh) ** 2 / 2
