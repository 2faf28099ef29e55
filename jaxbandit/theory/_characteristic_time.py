"""The least number of pulls that can tell which arms are best (Garivier and Kaufmann, 2016).

T* is the least Σ nₐ for which nᵢ d(μᵢ, x) + nⱼ d(μⱼ, x + ε) ≥ 1 at every x, for each arm i of the
answer and each arm j outside it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy  # which imports `optimize` when it is first used
from numpy.typing import ArrayLike, NDArray

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError
from jaxbandit.theory._divergence import excess

_MOST_ARMS_FOR_A_TOP = 64
_BISECTIONS = 52


class _Family(NamedTuple):
    """`divergence(p, q, q − p)`, the variance at a mean, and the range of the means."""

    divergence: Callable[[Floats, Floats, Floats], Floats]
    variance: Callable[[Floats], Floats | float]
    least: float = 0.0
    most: float = math.inf


_FAMILIES = {
    "bernoulli": _Family(
        lambda p, q, rise: excess(p, q, rise) + excess(1 - p, 1 - q, -rise),
        lambda mean: mean * (1 - mean),
        most=1.0,
    ),
    "gaussian": _Family(lambda p, q, rise: rise**2 / 2, lambda mean: 1.0, least=-math.inf),
    "poisson": _Family(excess, lambda mean: mean),
    "exponential": _Family(lambda p, q, rise: excess(q, p, -rise) / q, np.square, least=1e-100),
}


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
    law = _FAMILIES[_checks.choice("family", family, _FAMILIES)]
    if (sigma := _checks.positive("sigma", sigma)) != 1 and family != "gaussian":
        raise InputError(f'sigma would be ignored by the {family} family: use family="gaussian"')
    means = _checks.vector("means", means, law.least, law.most) / sigma
    epsilon, top = _checks.real("epsilon", epsilon, least=0) / sigma, _checks.integer("top", top)
    if epsilon >= law.most:
        raise InputError(f"epsilon must be below 1 for the bernoulli family, got {epsilon!r}")
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if threshold is None:
            pulls = _for_the_best(law, means, epsilon, top)
        elif epsilon or top > 1:
            raise InputError("threshold goes with neither epsilon nor top: leave them out")
        else:
            level = _checks.real("threshold", threshold, law.least, law.most) / sigma
            pulls = 1 / law.divergence(means, level + 0 * means, level - means)
    if not 0 < pulls.sum() < math.inf:
        raise InputError(
            "These means have no finite, positive T*: one is on the threshold, or the gaps are too "
            "small or too large for a float"
        )
    return float(pulls.sum()), pulls / pulls.sum()


class _Pairs(NamedTuple):
    """Pairs of a `high` mean and a `low` one. The first falls to x, the second rises to x + ε."""

    law: _Family
    high: Floats
    low: Floats
    epsilon: float

    def costs(self, fall: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The two divergences, and the size of each one's derivative in x."""
        law, rise = self.law, self.high - self.low + self.epsilon - fall
        x, y = (np.clip(z, law.least, law.most) for z in (self.high - fall, self.low + rise))
        divergences = law.divergence(self.high, x, -fall), law.divergence(self.low, y, rise)
        return *divergences, fall / law.variance(x), rise / law.variance(y)

    def where(self, falls_further: Callable[..., NDArray[np.bool_]]) -> tuple[Floats, Floats]:
        """The two divergences at the x where `falls_further(*costs)` turns false."""
        lead = self.high - self.low + self.epsilon
        least = np.maximum(self.high + self.epsilon - self.law.most, 0) + 0 * lead
        most = np.minimum(lead, self.high - self.law.least)
        for _ in range(_BISECTIONS):
            fall = (least + most) / 2
            further = falls_further(*self.costs(fall))
            least, most = np.where(further, fall, least), np.where(further, most, fall)
        return self.costs((least + most) / 2)[:2]

    def nearest(
        self, high_pulls: Floats | float, low_pulls: Floats | float
    ) -> tuple[Floats, Floats]:
        return self.where(lambda p, q, dp, dq: high_pulls * dp < low_pulls * dq)


def _for_the_best(law: _Family, means: Floats, epsilon: float, top: int) -> Floats:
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
    farthest = np.minimum(pairs.high - pairs.low + pairs.epsilon, pairs.high - pairs.law.least)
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
