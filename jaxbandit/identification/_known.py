"""What theory says of a study."""

import contextlib
import functools
import math
from typing import NamedTuple

import numpy as np

from jaxbandit import theory
from jaxbandit._checks import Floats
from jaxbandit.bandits import Bandit, Bernoulli, Exponential, FromPrior, Gaussian, Poisson
from jaxbandit.identification._fixed_confidence import FixedConfidence
from jaxbandit.identification._goal import Goal
from jaxbandit.identification._procedure import Procedure

_FAMILIES = {
    Bernoulli: "bernoulli",
    Gaussian: "gaussian",
    Poisson: "poisson",
    Exponential: "exponential",
}


class Known(NamedTuple):
    """Each is NaN where it does not apply. `shares` has shape (K,)."""

    delta: float
    time: float
    shares: Floats
    lower_bound: float


def known(bandit: Bandit, procedure: Procedure) -> Known:
    if not isinstance(procedure, FixedConfidence):
        return Known(math.nan, math.nan, np.full(bandit.n_arms, math.nan), math.nan)
    delta, goal = procedure.delta, procedure.goal
    time, shares = _optimum(bandit, goal)
    # With several right answers, T* bounds the pulls only in the limit of a small δ.
    factor = math.nan if goal.epsilon else theory.identification_lower_bound(1.0, delta)
    return Known(delta, time, shares, time * factor)


def likely_pulls(bandit: Bandit, procedure: Procedure, cap: int) -> float:
    """To within a factor of a few. It asks only for gaps, so that it suits any arms."""
    if not isinstance(procedure, FixedConfidence):
        return cap
    gaps = np.sort(bandit.gaps + procedure.epsilon)[1:]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        time = 8 * np.sum((bandit._noise.max() / gaps) ** 2)
    return float(np.fmin(cap, time * (10 - math.log(procedure.delta))))


@functools.lru_cache(maxsize=4)
def _optimum(bandit: Bandit, goal: Goal) -> tuple[float, Floats]:
    family = _FAMILIES.get(bandit._law)
    sigma = bandit.stds[0] if family == "gaussian" else 1.0
    is_known = not isinstance(bandit, FromPrior) and bandit._follows_its_law
    if family and is_known and (family != "gaussian" or np.ptp(bandit.stds) == 0):
        with contextlib.suppress(ValueError):  # arms that tie, have no noise, or are too many
            return theory.characteristic_time(bandit.means, family, sigma, **goal._asdict())
    return math.nan, np.full(bandit.n_arms, math.nan)
