"""Algorithm 5, which clusters n arms into K groups with 3n pulls: its sizes, and Theorem 42."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit._types import FloatOrArray
from jaxbandit.theory._arguments import groups
from jaxbandit.theory._risk_bounds import nearest_mean_risk_bound


class RepresentativesSizes(NamedTuple):
    """How Algorithm 5 spends its first 2n pulls."""

    n_candidates: int
    """N, the arms drawn in search of one from each group."""
    candidate_pulls: int
    """T_δ, the pulls of each of them."""
    representative_pulls: int
    """m, the fresh pulls of each representative."""


def representatives_sizes(n_arms: int, n_groups: int, delta: float) -> RepresentativesSizes:
    """Algorithm 5's N = ⌈(32/9) K log(K/δ)⌉, T_δ = ⌊n/N⌋ and m = ⌊n/K⌋, for N ≤ n.

    >>> tuple(representatives_sizes(n_arms=1200, n_groups=3, delta=0.01))
    (61, 19, 400)
    """
    n, k = _checks.integer("n_arms", n_arms), groups(n_groups)
    drawn = math.ceil(32 / 9 * k * (math.log(k) - math.log(_checks.fraction("delta", delta))))
    if drawn > n:
        raise InputError(
            f"with n_groups={k} and delta={delta:g}, Algorithm 5 draws {drawn} distinct arms, but "
            f"n_arms={n}: raise delta or n_arms"
        )
    return RepresentativesSizes(drawn, n // drawn, n // k)


def representatives_separation(
    n_arms: int, dim: int, delta: float, n_groups: int = 2, sigma: float = 1.0
) -> float:
    """The least Δ that Theorem 42 covers: s² = 4(d + 2√(dℓ) + 2ℓ)/T_δ, where ℓ = log(N/δ).

    >>> round(representatives_separation(n_arms=1200, dim=10, delta=0.01, n_groups=3), 6)
    3.115464
    """
    sizes, d = representatives_sizes(n_arms, n_groups, delta), _checks.integer("dim", dim)
    level = math.log(sizes.n_candidates) - math.log(delta)
    squared = 4 * (d + 2 * math.sqrt(d * level) + 2 * level) / sizes.candidate_pulls
    return _checks.positive("sigma", sigma) * math.sqrt(squared)


def representatives_error_bound(
    separation: ArrayLike,
    n_arms: int,
    dim: int,
    delta: float,
    n_groups: int = 2,
    sigma: float = 1.0,
) -> FloatOrArray:
    """Theorem 42: on balanced groups, Algorithm 5 has E err ≤ 2δ + U_K(s, ⌊n/K⌋, d).

    U_K is `nearest_mean_risk_bound`. It needs Δ ≥ `representatives_separation`. The result has the
    shape of `separation`.

    >>> round(representatives_error_bound(3.2, n_arms=1200, dim=10, delta=0.01, n_groups=3), 6)
    0.032181
    """
    lengths = _checks.array("separation", separation, 0)
    least = representatives_separation(n_arms, dim, delta, n_groups, sigma)
    if np.any(lengths < least):
        raise InputError(
            f"Theorem 42 needs a separation of at least {least:.7g} here, got "
            f"separation={lengths.min():.7g}: raise it, or raise n_arms"
        )
    n_train = n_groups * representatives_sizes(n_arms, n_groups, delta).representative_pulls
    return 2 * float(delta) + nearest_mean_risk_bound(lengths, n_train, dim, n_groups, sigma)
