"""The pulls that it takes to find the best arm, and the size of a fixed A/B test."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy  # which imports `optimize` when it is first used
from numpy.typing import ArrayLike, NDArray
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._families import FAMILIES, Family

_MOST_ARMS_FOR_A_TOP = 64
_BISECTIONS = 52


# The least number of pulls that can tell which arms are best (Garivier and Kaufmann, 2016).
#
# T* is the least Σ nₐ for which nᵢ d(μᵢ, x) + nⱼ d(μⱼ, x + ε) ≥ 1 at every x, for each arm i of the
# answer and each arm j outside it.


def characteristic_time(
    means: ArrayLike,
    family: str = "bernoulli",
    sigma: float = 1.0,
    *,
    epsilon: float = 0.0,
    top: int = 1,
    threshold: float | None = None,
) -> tuple[float, Floats]:
    """T* and the optimal shares w* of the pulls, shape (K,), for `means` of shape (K,).

    1/T* is the largest, over w, of the least Σ wₐ d(μₐ, λₐ) over the means λ that have another
    answer. A rule that errs with probability at most δ needs T* kl(δ, 1 − δ) pulls on average.

    Args:
        family: "bernoulli", "gaussian" (with `sigma`), "poisson" or "exponential".
        epsilon: It is enough to show that the best arms are within this of all the others.
        top: The number of best arms to find. Above 1, K is at most 64.
        threshold: Find instead which arms are above it, for which T* = Σ 1/d(μₐ, threshold).

    >>> time, weights = characteristic_time([1.0, 0.0], family="gaussian", sigma=2.0)
    >>> round(time, 6), weights.round(6).tolist()
    (32.0, [0.5, 0.5])
    """
    law = FAMILIES[checks.choice("family", family, FAMILIES)]
    if (sigma := checks.positive("sigma", sigma)) != 1 and family != "gaussian":
        raise InputError(f'sigma would be ignored by the {family} family: use family="gaussian"')
    means = checks.vector("means", means, law.least_mean, law.support.high) / sigma
    epsilon, top = checks.real("epsilon", epsilon, least=0) / sigma, checks.integer("top", top)
    if epsilon >= law.support.high:
        raise InputError(f"epsilon must be below 1 for the bernoulli family, got {epsilon!r}")
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if threshold is None:
            pulls = _for_the_best(law, means, epsilon, top)
        elif epsilon or top > 1:
            raise InputError("threshold goes with neither epsilon nor top: leave them out")
        else:
            level = checks.real("threshold", threshold, law.least_mean, law.support.high) / sigma
            pulls = 1 / law.divergence(means, level + 0 * means, level - means)
    if not 0 < pulls.sum() < math.inf:
        raise InputError(
            "These means have no finite, positive T*: one is on the threshold, or the gaps are too "
            "small or too large for a float"
        )
    return float(pulls.sum()), pulls / pulls.sum()


class _Pairs(NamedTuple):
    """Pairs of a `high` mean and a `low` one. The first falls to x, the second rises to x + ε."""

    law: Family
    high: Floats
    low: Floats
    epsilon: float

    def costs(self, fall: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The two divergences, and the size of each one's derivative in x."""
        law, rise = self.law, self.high - self.low + self.epsilon - fall
        x, y = (
            np.clip(z, law.least_mean, law.support.high)
            for z in (self.high - fall, self.low + rise)
        )
        divergences = law.divergence(self.high, x, -fall), law.divergence(self.low, y, rise)
        return *divergences, fall / (law.deviation(x) ** 2), rise / (law.deviation(y) ** 2)

    def where(self, falls_further: Callable[..., NDArray[np.bool_]]) -> tuple[Floats, Floats]:
        """The two divergences at the x where `falls_further(*costs)` turns false."""
        lead = self.high - self.low + self.epsilon
        least = np.maximum(self.high + self.epsilon - self.law.support.high, 0) + 0 * lead
        most = np.minimum(lead, self.high - self.law.least_mean)
        for _ in range(_BISECTIONS):
            fall = (least + most) / 2
            further = falls_further(*self.costs(fall))
            least, most = np.where(further, fall, least), np.where(further, most, fall)
        return self.costs((least + most) / 2)[:2]

    def nearest(
        self, high_pulls: Floats | float, low_pulls: Floats | float
    ) -> tuple[Floats, Floats]:
        return self.where(lambda p, q, dp, dq: high_pulls * dp < low_pulls * dq)


def _for_the_best(law: Family, means: Floats, epsilon: float, top: int) -> Floats:
    if top >= len(means):
        raise InputError(f"means must have more than {top} arm(s), or there is nothing to choose")
    order = np.argsort(-means, kind="stable")
    ranked = means[order]
    if ranked[top - 1] == ranked[top] and not epsilon:
        raise InputError("The best arms tie, so T* is infinite: give an epsilon")
    if top > 1 and len(means) > _MOST_ARMS_FOR_A_TOP:
        raise InputError(f"With top above 1, means has at most {_MOST_ARMS_FOR_A_TOP} arms")
    inside, outside = (x.ravel() for x in np.mgrid[:top, top : len(means)])
    pairs = _Pairs(law, ranked[inside], ranked[outside], epsilon)
    pulls = _for_one(pairs) if top == 1 else _for_several(pairs, inside, outside)
    return pulls[order.argsort()]


def _for_one(pairs: _Pairs) -> Floats:
    """If the best arm has s pulls, a rival needs max (1 − sp)/q. Their total is convex in s."""

    def needs(best: float) -> tuple[Floats, float]:
        """Each rival's pulls, and the derivative of the total."""
        p, q = pairs.where(lambda p, q, dp, dq: (1 - best * p) * dq > best * dp * q)
        is_needed = best * p < 1
        return np.where(is_needed, (1 - best * p) / q, 0), 1 - np.sum(p / q, where=is_needed)

    # An even split is enough, so its total bounds s.
    most = (len(pairs.low) + 1) / np.add(*pairs.nearest(1, 1)).min()
    if not 0 < most < math.inf:
        return np.full(len(pairs.low) + 1, most)
    farthest = np.minimum(pairs.high - pairs.low + pairs.epsilon, pairs.high - pairs.law.least_mean)
    least = max(1 / pairs.costs(farthest)[0].min(), 1e-12 * most)
    low, high = math.log(least), math.log(most)
    for _ in range(_BISECTIONS):  # the derivative can jump, so nothing quicker is safe
        middle = (low + high) / 2
        low, high = (low, middle) if needs(math.exp(middle))[1] >= 0 else (middle, high)
    best = math.exp(high) * (1 + 1e-13)
    return np.append(best, needs(best)[0])


def _for_several(pairs: _Pairs, inside: np.ndarray, outside: np.ndarray) -> Floats:
    """By SLSQP, in units of the pulls that each arm would need if its rivals had as many."""
    units, rows = np.zeros(outside.max() + 1), np.arange(len(inside))
    for arms in (inside, outside):
        np.maximum.at(units, arms, 1 / np.add(*pairs.nearest(1, 1)))

    def gradients(scaled: Floats) -> Floats:
        found, pulls = np.zeros((len(rows), len(units))), scaled * units
        found[rows, inside], found[rows, outside] = pairs.nearest(pulls[inside], pulls[outside])
        return found * units

    prices = units / units.sum()
    scaled = scipy.optimize.minimize(
        lambda x: (prices @ x, prices),
        np.ones(len(units)),
        jac=True,
        method="SLSQP",
        bounds=[(1e-9, None)] * len(units),
        # Each constraint is homogeneous, and so is its gradient times its argument.
        constraints={"type": "ineq", "fun": lambda x: gradients(x) @ x - 1, "jac": gradients},
        options={"ftol": 1e-13, "maxiter": 500},
    ).x
    return scaled * units / (gradients(scaled) @ scaled).min()


def identification_lower_bound(time: float, delta: float) -> float:
    """A rule that errs with probability at most δ on every bandit has E τ ≥ T* kl(δ, 1 − δ).

    `time` is the T* of `characteristic_time`. From δ = ½ on, the bound is 0.

    >>> round(identification_lower_bound(time=100.0, delta=0.1), 1)
    175.8
    """
    time, delta = checks.positive("time", time), checks.fraction("delta", delta)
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
    spare = checks.integer("budget", budget, least=n_arms) - n_arms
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
    budget = checks.integer("budget", budget, least=len(gaps))
    largest = 25 * (budget - len(gaps)) / (36 * (1 / gaps**2).sum())
    return 2 * budget * len(gaps) * math.exp(-2 * checks.real("alpha", alpha, 0, largest) / 25)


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
    means = checks.vector("means", means, *((0, 1) if stds is None else ()))
    variances = means * (1 - means) if stds is None else checks.vector("stds", stds, 0) ** 2
    if len(variances) != len(means):
        raise InputError(f"stds has {len(variances)} entries for {len(means)} means")
    alpha, power = checks.fraction("alpha", alpha), checks.fraction("power", power)
    if power <= alpha:
        raise InputError(f"power={power:g} must be above alpha={alpha:g}, as in 0.8 and 0.05")
    if control is None or len(means) < 2:
        control, _ = _best_and_gaps(means)
    gaps = means - means[checks.integer("control", control, least=0, most=len(means) - 1)]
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
    _, gaps = _best_and_gaps(checks.vector("means", means, 0, 1))
    return np.sort(np.append(gaps, gaps.min()))
