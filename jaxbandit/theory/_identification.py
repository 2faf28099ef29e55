"""Bounds on finding the best arm, and the size of a fixed A/B test."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError


def identification_lower_bound(time: float, delta: float) -> float:
    """A rule that errs with probability at most δ on every bandit has E τ ≥ T* kl(δ, 1 − δ).

    `time` is the T* of `characteristic_time`. From δ = ½ on, the bound is 0.

    >>> round(identification_lower_bound(time=100.0, delta=0.1), 1)
    175.8
    """
    time, delta = _checks.positive("time", time), _checks.fraction("delta", delta)
    return time * max(1 - 2 * delta, 0) * abs(math.log1p(-delta) - math.log(delta))


def successive_rejects_bound(means: ArrayLike, budget: int) -> float:
    """Successive Rejects errs with probability at most ½K(K − 1) exp(−(n − K)/(ℓH₂)).

    Rewards are in [0, 1], and `means` has shape (K,). ℓ = ½ + ½ + ⅓ + … + 1/K, and H₂ = max i/Δᵢ²
    over the gaps in rising order, where the best arm has the least (Audibert, Bubeck and Munos).

    >>> round(successive_rejects_bound([0.75, 0.25], budget=26), 4)
    0.0498
    """
    gaps = _rising_gaps(means)
    n_arms, ranks = len(gaps), 1 + np.arange(len(gaps))
    spare = _checks.integer("budget", budget, least=n_arms) - n_arms
    hardness = ((1 / ranks).sum() - 0.5) * (ranks / gaps**2).max()
    return n_arms * (n_arms - 1) / 2 * math.exp(-spare / hardness)


def ucbe_bound(means: ArrayLike, budget: int, alpha: float) -> float:
    """UCB-E errs with probability at most 2nK exp(−2α/25), if α ≤ 25(n − K)/(36H₁).

    Rewards are in [0, 1], and `means` has shape (K,). H₁ = Σ 1/Δₐ², where the best arm has the
    least gap (Audibert, Bubeck and Munos).

    >>> round(ucbe_bound([0.75, 0.25], budget=2000, alpha=150), 4)
    0.0492
    """
    gaps = _rising_gaps(means)
    budget = _checks.integer("budget", budget, least=len(gaps))
    largest = 25 * (budget - len(gaps)) / (36 * (1 / gaps**2).sum())
    return 2 * budget * len(gaps) * math.exp(-2 * _checks.real("alpha", alpha, 0, largest) / 25)


def fixed_sample_size(
    means: ArrayLike,
    stds: ArrayLike | None = None,
    *,
    alpha: float = 0.05,
    power: float = 0.8,
    control: int | None = None,
) -> int:
    """The pulls of each arm with which a two-sided z-test tells the best arm from each other one.

    n = max (z(1 − α/(2(K − 1))) + z(power))² (σ₁² + σₐ²)/Δₐ², over the arms a but the best: the
    level is shared by Bonferroni's rule, and each comparison has at least that `power`. `means` and
    `stds` have shape (K,). Without `stds`, the means are rates and σ² = μ(1 − μ). The size is
    then at least that at which Fisher's exact test could reject.

    With the place of a `control`, that arm stands in for the best one. An arm that has the
    control's own mean takes its share of the level, but has no gap to find.

    >>> fixed_sample_size([0.03, 0.035]), fixed_sample_size([0.1, 0.12, 0.12], control=0)
    (19740, 4648)
    """
    means = _checks.vector("means", means, *((0, 1) if stds is None else ()))
    variances = means * (1 - means) if stds is None else _checks.vector("stds", stds, 0) ** 2
    if len(variances) != len(means):
        raise InputError(f"stds has {len(variances)} entries for {len(means)} means")
    alpha, power = _checks.fraction("alpha", alpha), _checks.fraction("power", power)
    if power <= alpha:
        raise InputError(f"power={power:g} must be above alpha={alpha:g}, as in 0.8 and 0.05")
    if control is None or len(means) < 2:
        control, _ = _best_and_gaps(means)
    gaps = means - means[_checks.integer("control", control, least=0, most=len(means) - 1)]
    if not gaps.any():
        raise InputError("All the arms tie, so no number of pulls can tell them apart")
    others, noise, gaps = (
        len(means) - 1,
        (variances + variances[control])[gaps != 0],
        gaps[gaps != 0],
    )
    z = special.ndtri(power) - special.ndtri(alpha / (2 * others))
    with np.errstate(over="ignore"):
        size = z**2 * (noise / gaps / gaps).max()
    if not size < 1e300:
        raise InputError("The means are too close for any test to tell apart")
    least = 1
    while stds is None and math.comb(2 * least, least) < 2 * others / max(alpha, 1e-200):
        least += 1
    return max(math.ceil(size), least)


def _best_and_gaps(means: Floats) -> tuple[int, Floats]:
    if len(means) < 2:
        raise InputError("There is one arm only, so there is nothing to choose: give two or more")
    best = int(means.argmax())
    gaps = means[best] - np.delete(means, best)
    if not gaps.all():
        raise InputError("The best arms tie, so no number of pulls can tell them apart")
    return best, gaps


def _rising_gaps(means: ArrayLike) -> Floats:
    _, gaps = _best_and_gaps(_checks.vector("means", means, 0, 1))
    return np.sort(np.append(gaps, gaps.min()))
