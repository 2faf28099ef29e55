"""What theory says of a policy on a bandit: exact regret, bounds, and lock-ins too rare to see."""

import math
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from jaxbandit import policies, theory
from jaxbandit._core.checks import Floats
from jaxbandit._core.users_code import is_ours
from jaxbandit._families import FAMILIES
from jaxbandit._protocol.environment import EnvironmentBandit
from jaxbandit._protocol.policy import AnyPolicy
from jaxbandit._studies.regret.study import Study
from jaxbandit.bandits import Bandit, Bernoulli, Gaussian
from jaxbandit.policies import ETC, UCB, AnytimeUCB, Uniform

_AFFORDABLE_TERMS = 1e7
_MAY_STOP_EXPLORING = (
    policies.EpsilonGreedy,
    policies.ETC,
    policies.GradientBandit,
    policies.Greedy,
    policies.Softmax,
    policies.SuccessiveElimination,
    policies.UCB,
)
_LEAST_SIGMA = 0.5  # of the noise: a narrower bonus can leave the best arm behind for good
_FLAT = 0.02  # of the regret, gained in the last three quarters of a run
_MEETING_POINTS = 17
_MOST_ARMS = 10_000


class Bound(NamedTuple):
    name: str
    times: NDArray[np.int64]
    values: Floats


def exact_regret(study: Study, policy: AnyPolicy | None) -> float:
    """NaN where no formula is known, or where it would take longer than a moment."""
    bandit, horizon = study.bandit, study.horizon
    if bandit.traits.kind != "fixed":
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
    if bandit.traits.context:
        return bool(bandit.gaps.any())
    if isinstance(bandit, EnvironmentBandit):  # a pilot cannot tell
        return type(policy) is not Uniform
    noisy = bandit.stds.any() and bandit.traits.kind != "table"
    return bool(noisy and bandit.gaps.any() and type(policy) is not Uniform)


def upper_bound(bandit: Bandit, policy: AnyPolicy | None, times: NDArray[np.int64]) -> Bound | None:
    """The theorem for this policy, if its hypotheses hold, at the times for which it speaks."""
    scale = bandit.traits.subgaussian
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


# How much regret could hide in lock-ins that are too rare for a study's runs.
#
# A policy that stops exploring keeps a wrong arm if that arm looked better when it stopped. It had
# by then about m pulls of each, where m is the wrong arm's mean pulls, and Chernoff's bound on that
# event is exp(−m C). Runs that saw none still leave it a chance of 3/runs. Each costs up to horizon
# × gap. It is an order of magnitude for a note, and no theorem.


def unseen_regret(bandit: Bandit, policy: AnyPolicy | None, own: xr.Dataset) -> float:
    """`own` has the fields of that policy alone. A `policy` of None is a user's, from a file."""
    if bandit.traits.changes or not (own.is_random and _can_lock(bandit, policy, own)):
        return 0.0
    means, pulls = bandit.means, own.pulls.values
    best = int(means.argmax())
    wrong = np.flatnonzero(means < means[best])
    wrong = wrong[np.argsort(pulls[wrong])[:_MOST_ARMS]]
    levels = np.linspace(means[wrong], means[best], _MEETING_POINTS)
    rates = (_rate(bandit, np.array([best]), levels) + _rate(bandit, wrong, levels)).min(axis=0)
    chances = np.exp(-np.where(pulls[wrong] > 0, rates, 0) * pulls[wrong])
    costs = (means[best] - means[wrong]) * int(own["t"][-1])
    # The runs bound the chance of all the unseen events together, so fill it with the dearest.
    order = np.argsort(-costs)
    shares = np.diff(
        np.minimum(chances[order].cumsum(), _most_chance(bandit, policy, own)), prepend=0
    )
    return float(shares @ costs[order])


def _most_chance(bandit: Bandit, policy: AnyPolicy | None, own: xr.Dataset) -> float:
    """If UCB's `sigma` is large enough, it underrates the best arm with a chance of at most nδ."""
    chance, horizon = min(3 / own.sizes["run"], 1), int(own["t"][-1])
    if type(policy) is policies.UCB and policy.sigma >= bandit.traits.subgaussian:
        return min(chance, horizon * (policy.delta or horizon**-2))
    return chance


def _can_lock(bandit: Bandit, policy: AnyPolicy | None, own: xr.Dataset) -> bool:
    if isinstance(policy, _MAY_STOP_EXPLORING):
        return True
    if policy is not None and is_ours(type(policy)):
        sigma = policy.assumption.sigma
        return sigma is not None and sigma < _LEAST_SIGMA * bandit.traits.noise.max()
    times, curve = own["t"].values, own.regret.values
    early = curve[times <= times[-1] / 4]
    return not len(early) or curve[-1] - early[-1] <= _FLAT * curve[-1]


def _rate(bandit: Bandit, arms: np.ndarray, levels: Floats) -> Floats:
    """The mean of m rewards of an arm reaches a level with a chance of about exp(−m × this)."""
    means, noise = bandit.means[arms], bandit.traits.noise[arms]
    ranges = bandit.traits.ranges or bandit.traits.support[:2]
    lows, highs = (np.broadcast_to(each, bandit.n_arms)[arms] for each in ranges)
    distance = np.abs(levels - means)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        squares = np.where(distance > 0, (distance / noise) ** 2, 0)
        if not bandit.traits.support.bounded:
            return squares / 2 if bandit.traits.subgaussian < np.inf else np.log1p(squares) / 2
        span = highs - lows
        p, q = (levels - lows) / span, (means - lows) / span
        hoeffding = FAMILIES["bernoulli"].divergence(*np.broadcast_arrays(p, q, q - p))
        bernstein = squares / (2 + 2 * span * distance / (3 * noise**2))
        return np.where(noise > 0, np.fmax(hoeffding, bernstein), squares)
