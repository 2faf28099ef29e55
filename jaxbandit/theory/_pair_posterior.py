"""Lemma 41: what all the pulls of Algorithm 4 say of each arm's group."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError

_MOST_OTHERS = 18


def symmetric_pair_posterior(
    first_pulls: ArrayLike, other_pulls: ArrayLike, separation: float, sigma: float = 1.0
) -> Floats:
    """Lemma 41, corrected: each other arm's probability of being in the first arm's group.

    The means are ±Δ by independent fair signs, and Δ is uniform on the sphere of radius
    `separation`. Given all the pulls, the signs eⱼ = YⱼY₁ have a law proportional to the mean over
    the sphere of exp(⟨S + Σ eⱼXⱼ, Δ⟩/σ²), where S is the sum of the first arm's pulls. That mean is
    a Bessel function, and every choice of signs is added up.

    `first_pulls` has shape (m, d). `other_pulls` has shape (k, d), one pull an arm, with k ≤ 18.
    The result has shape (k,). With k = 1 it exceeds ½ just when Algorithm 4 says so. With more, the
    other arms can overturn that, as the last three do here for the first:

    >>> others = [[0.1, -2.0], [2.0, 2.0], [2.0, 2.0], [2.0, 2.0]]
    >>> (symmetric_pair_posterior([[1.0, 0.0]], others, separation=2.0) > 0.5).tolist()
    [False, True, True, True]
    """
    first = _checks.array("first_pulls", first_pulls)
    others = _checks.array("other_pulls", other_pulls)
    if first.ndim != 2 or first.shape[1:] != others.shape[1:] or 0 in (first.size, others.size):
        raise InputError(
            f"first_pulls has shape {first.shape} and other_pulls {others.shape}: give both a row "
            "for each pull, and the same columns"
        )
    k, dim = others.shape
    if k > _MOST_OTHERS:
        raise InputError(f"other_pulls has {k} arms, so 2^{k} cases: give at most {_MOST_OTHERS}")
    sigma = _checks.positive("sigma", sigma)
    s = _checks.real("separation", separation, 0) / sigma
    # Only lengths matter, so k + 1 coordinates are enough.
    vectors = np.linalg.qr(np.vstack([first.sum(axis=0), others]).T / sigma).R.T
    same = (np.arange(2**k)[:, None] >> np.arange(k)) & 1
    lengths = np.linalg.norm(vectors[0] + (2 * same - 1) @ vectors[1:], axis=1)
    likelihoods = _log_sphere_mean(s * lengths, dim)
    if not np.isfinite(likelihoods).all():
        raise InputError(f"separation/sigma = {s:g} overflows on these pulls: give a smaller case")
    return np.minimum(special.softmax(likelihoods) @ same, 1)


def _log_sphere_mean(z: Floats, dim: int) -> Floats:
    """log E exp(z u₁), for u uniform on the unit sphere: log ₀F₁(; d/2; z²/4)."""
    order = dim / 2 - 1
    with np.errstate(all="ignore"):  # each form fails where the other is used
        scaled = special.ive(order, z)
        bessel = np.log(scaled) + z + special.gammaln(dim / 2) - order * np.log(z / 2)
        series = np.log(special.hyp0f1(dim / 2, z**2 / 4))
    return np.where((z > 1) & (scaled > 1e-290), bessel, series)
