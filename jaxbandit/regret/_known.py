"""What theory says of a given policy on a given bandit."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxbandit import theory
from jaxbandit._checks import Floats
from jaxbandit.bandits import Bandit, Bernoulli, FromPrior, Gaussian, RewardTable
from jaxbandit.bandits._internal import Hosted
from jaxbandit.policies import ETC, UCB, AnytimeUCB, Uniform
from jaxbandit.policies._internal import AnyPolicy
from jaxbandit.regret._study import Study

_AFFORDABLE_TERMS = 1e7


class Bound(NamedTuple):
    name: str
    times: NDArray[np.int64]
    values: Floats


def exact_regret(study: Study, policy: AnyPolicy | None) -> float:
    """NaN where no formula is known, or where it would take longer than a moment."""
    bandit, horizon = study.bandit, study.horizon
    if isinstance(bandit, FromPrior | RewardTable) or bandit._changes:
        return math.nan
    if not bandit.gaps.any():
        return 0.0
    if type(policy) is Uniform:
        return horizon * float(bandit.gaps.mean())
    if type(policy) is ETC and study.is_classical and policy.m * bandit.n_arms <= horizon:
        shared_noise = bandit.stds.min() == bandit.stds.max() > 0
        if isinstance(bandit, Gaussian) and shared_noise and bandit.n_arms <= 10_000:
            return theory.etc_regret(bandit.means, policy.m, horizon, bandit.sigma)
        terms = bandit.n_arms**2 * math.sqrt(policy.m)
        if isinstance(bandit, Bernoulli) and terms < _AFFORDABLE_TERMS:
            return theory.etc_regret_bernoulli(bandit.means, policy.m, horizon)
    return math.nan


def is_random(bandit: Bandit, policy: AnyPolicy) -> bool:
    """False where runs that all agree are to be expected, and so are no cause for a warning."""
    if bandit._context_shape:
        return bool(bandit.gaps.any())
    if isinstance(bandit, Hosted):  # a pilot cannot tell
        return type(policy) is not Uniform
    noisy = bandit.stds.any() and not isinstance(bandit, RewardTable)
    return bool(noisy and bandit.gaps.any() and type(policy) is not Uniform)


def upper_bound(bandit: Bandit, policy: AnyPolicy | None, times: NDArray[np.int64]) -> Bound | None:
    """The theorem for this policy, if its hypotheses hold, at the times for which it speaks."""
    scale = bandit._subgaussian_scale
    if type(policy) is ETC and 0 < scale < math.inf:
        times = times[times >= policy.m * bandit.n_arms]
        return Bound("Theorem 11", times, theory.etc_bound(bandit.means, policy.m, times, scale))
    if type(policy) is UCB and policy.delta is None and policy.sigma >= scale:
        times = times[-1:]  # δ depends on the horizon, so the theorem is about that time alone
        return Bound("Theorem 12", times, theory.ucb_bound(bandit.means, times, policy.sigma))
    if type(policy) is AnytimeUCB and policy.sigma >= scale:
        return Bound(
            "Theorem 15", times, theory.anytime_ucb_bound(bandit.means, times, policy.sigma)
        )
    return None
