"""Tails of sub-Gaussian variables, and of quadratic forms in Gaussian vectors."""

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit._types import FloatOrArray
from jaxbandit.theory._arguments import counts, plain


def subgaussian_tail_bound(
    epsilon: ArrayLike, n: ArrayLike = 1, sigma: float = 1.0
) -> FloatOrArray:
    """Lemma 8 and Corollary 9: P(mean − μ ≥ ε) ≤ exp(−nε²/(2σ²)), and likewise below.

    The mean is of n independent draws, each σ-subgaussian once centred. `epsilon` and `n`
    broadcast.

    >>> round(subgaussian_tail_bound(1.0, n=8, sigma=2.0), 6)
    0.367879
    """
    scaled = _checks.array("epsilon", epsilon, 0) / _checks.positive("sigma", sigma)
    return plain(np.exp(-counts("n", n) * scaled**2 / 2))


def bounded_subgaussian_sigma(low: float, high: float) -> float:
    """Lemma 10 (Hoeffding): if X lies in [a, b], then X − EX is (b − a)/2-subgaussian.

    X itself need not be, as the constant 1 shows.

    >>> bounded_subgaussian_sigma(0.0, 1.0)
    0.5
    """
    low, high = _checks.real("low", low), _checks.real("high", high)
    if high <= low:
        raise InputError(f"high must exceed low, got low={low!r} and high={high!r}")
    return high / 2 - low / 2


def bounded_mean_tail_bound(
    epsilon: ArrayLike, n: ArrayLike = 1, low: float = 0.0, high: float = 1.0
) -> FloatOrArray:
    """Corollary 9 with Lemma 10: P(mean − μ ≥ ε) ≤ exp(−2nε²/(b − a)²), and likewise below.

    The mean is of n independent draws in [a, b]. `epsilon` and `n` broadcast.

    >>> round(bounded_mean_tail_bound(0.1, n=100), 6)
    0.135335
    """
    return subgaussian_tail_bound(epsilon, n, bounded_subgaussian_sigma(low, high))


def chi_square_threshold(dim: ArrayLike, x: ArrayLike) -> FloatOrArray:
    """Lemma 43: χ²(d) reaches d + 2√(dx) + 2x with probability at most exp(−x).

    `dim` and `x` broadcast.

    >>> chi_square_threshold(dim=9, x=4.0)
    29.0
    """
    d, x = counts("dim", dim), _checks.array("x", x, 0)
    return plain(d + 2 * np.sqrt(d * x) + 2 * x)


def gaussian_quadratic_form_threshold(matrix: ArrayLike, x: ArrayLike) -> FloatOrArray:
    """Lemma 44: εᵀSε − tr S exceeds max(√(8x) ‖S‖_F, 8x ‖S‖_op) with probability ≤ exp(−x).

    ε is N(0, I), and `matrix` is S, symmetric, of shape (d, d). The printed statement has the
    minimum, with which it is false. The result has the shape of `x`.

    >>> gaussian_quadratic_form_threshold(np.eye(100), x=2.0)
    40.0
    """
    s = _matrix(matrix)
    if s.shape != s.T.shape or np.abs(s - s.T).max() > 1e-9 * np.abs(s).max():
        raise InputError(
            f"matrix, of shape {s.shape}, must be square and symmetric: give (S + S.T)/2, which "
            "has the same quadratic form"
        )
    return _larger_term(s, 8 * _checks.array("x", x, 0))


def gaussian_bilinear_form_threshold(matrix: ArrayLike, x: ArrayLike) -> FloatOrArray:
    """Corollary 45: εᵀAε' exceeds max(2√x ‖A‖_F, 4x ‖A‖_op) with probability at most exp(−x).

    ε and ε' are independent N(0, I), and `matrix` is A, of shape (d, d'). The printed statement
    has the minimum, with which it is false. The result has the shape of `x`.

    >>> gaussian_bilinear_form_threshold(np.eye(100), x=4.0)
    40.0
    """
    return _larger_term(_matrix(matrix), 4 * _checks.array("x", x, 0))


def _matrix(matrix: ArrayLike) -> Floats:
    values = _checks.array("matrix", matrix)
    if values.ndim != 2 or values.size == 0:
        raise InputError(f"matrix has shape {values.shape}: give rows and columns")
    return values


def _larger_term(matrix: Floats, level: Floats) -> FloatOrArray:
    singular = np.linalg.svd(matrix, compute_uv=False)
    frobenius = singular[0] * np.linalg.norm(singular / (singular[0] or 1))
    return plain(np.maximum(np.sqrt(level) * frobenius, level * singular[0]))
