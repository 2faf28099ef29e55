"""Exact risks of classifiers on equally likely classes N(centre, σ²I).

`separation` is Δ, half the least distance between two centres, and s = Δ/σ.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.types import FloatOrArray
from jaxbandit.theory._arguments import counts, dimensions, groups, per_class, plain, signal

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


def two_class_bayes_risk(separation: ArrayLike, sigma: float = 1.0) -> FloatOrArray:
    """Lemma 29: with the centres ±Δ known, the risk is Φ(−s). It acts elementwise.

    >>> round(two_class_bayes_risk(1.0), 6)
    0.158655
    """
    return plain(special.ndtr(-signal(separation, sigma)))


def simplex_bayes_risk(separation: ArrayLike, n_groups: int, sigma: float = 1.0) -> FloatOrArray:
    """Theorem 36: K known, equidistant centres have risk 1 − ∫ φ(z) Φ(z + √2 s)ᴷ⁻¹ dz.

    The result has the shape of `separation`.

    >>> round(simplex_bayes_risk(3.2, n_groups=3), 6)
    0.001342
    """
    lead, rivals = math.sqrt(2) * signal(separation, sigma)[..., None], groups(n_groups) - 1
    step = 1 / 32
    z = np.arange(-40, 12, step)  # rare errors happen near z = −lead/2
    beaten = -np.expm1(rivals * special.log_ndtr(z + lead))
    return plain(beaten @ np.exp(-(z**2) / 2) * step / math.sqrt(2 * math.pi))


def collinear_bayes_risk(separation: ArrayLike, n_groups: int, sigma: float = 1.0) -> FloatOrArray:
    """K known centres, evenly spaced on a line, have risk 2(1 − 1/K) Φ(−s).

    So a separation of order √log K is not needed by every layout. The result has the shape of
    `separation`.

    >>> round(collinear_bayes_risk(1.0, n_groups=4), 6)
    0.237983
    """
    return 2 * (1 - 1 / groups(n_groups)) * two_class_bayes_risk(separation, sigma)


def plug_in_risk(
    separation: ArrayLike, n_train: ArrayLike, dim: ArrayLike, sigma: float = 1.0
) -> FloatOrArray:
    """Lemma 30's risk, of sign⟨x, Δ̂⟩ on the centres ±Δ: R(s, n, d) = E Φ(−s C(s√n)).

    C(a) = A/√(A² + B), with A ~ N(a, 1) and B ~ χ²(d − 1), is the cosine between the estimated
    direction and the true one. The first three arguments broadcast.

    >>> round(plug_in_risk(1.0, n_train=10, dim=5), 7)
    0.2052178
    """
    return _opposed(signal(separation, sigma), 1.0, 1 / counts("n_train", n_train), dim)


def nearest_mean_risk(
    separation: ArrayLike, n_train: ArrayLike, dim: ArrayLike, sigma: float = 1.0
) -> FloatOrArray:
    """The nearest mean on two classes of n/2 points each: E Φ(−s C(s√n)/√(1 + 1/n)).

    `n_train` is n, the total, and C is as in `plug_in_risk`. The first three arguments broadcast.

    >>> round(nearest_mean_risk(1.0, n_train=10, dim=5), 7)
    0.2161012
    """
    n = 2 * per_class(n_train, 2)
    return _opposed(signal(separation, sigma), 1 + 1 / n, 1 / n, dim)


def plug_in_disagreement(
    separation: ArrayLike, n_train: ArrayLike, angle: ArrayLike, sigma: float = 1.0
) -> FloatOrArray:
    """Lemma 31, made exact: the chance Φ(−s√n |cos ψ|) that the plug-in and Bayes rules differ.

    They are compared at a fixed point, whose `angle` to Δ is ψ radians. The first three arguments
    broadcast.

    >>> round(plug_in_disagreement(0.5, n_train=4, angle=0.0), 6)
    0.158655
    """
    length = signal(separation, sigma) * np.sqrt(counts("n_train", n_train))
    return plain(special.ndtr(-length * np.abs(np.cos(checks.array("angle", angle)))))


def negative_inner_product_probability(
    norm: ArrayLike, variance_u: float, variance_v: float, dim: ArrayLike
) -> FloatOrArray:
    """P(⟨U, V⟩ ≤ 0), for independent U ~ N(a, v₁I) and V ~ N(a, v₂I) with ‖a‖ = `norm`.

    It is E Φ(−‖a‖ C(‖a‖/√v₂)/√v₁), with C as in `plug_in_risk`. `norm` and `dim` broadcast.

    >>> round(negative_inner_product_probability(1.0, 1.0, 0.1, dim=5), 7)
    0.2052178
    """
    v1, v2 = checks.positive("variance_u", variance_u), checks.positive("variance_v", variance_v)
    return _opposed(checks.array("norm", norm, 0), v1, v2, dim)


def _opposed(norm: Floats, v1: ArrayLike, v2: ArrayLike, dim: ArrayLike) -> FloatOrArray:
    def one(margin: float, length: float, d: float) -> float:
        if min(margin, length) > 1e5:
            return 0.0  # by far, in any dimension allowed
        return cosine_rule(length, int(d), lambda c: special.log_ndtr(-margin * c))[1].sum()

    # U and V play the same part, and the integrand is smoother with the noisier one outside.
    margin, length = norm / np.sqrt(np.maximum(v1, v2)), norm / np.sqrt(np.minimum(v1, v2))
    return plain(np.vectorize(one, otypes=[float])(margin, length, dimensions(dim)))
