"""How much regret could hide in lock-ins that are too rare for a study's runs.

A policy that stops exploring keeps a wrong arm if that arm looked better when it stopped. It had by
then about m pulls of each, where m is the wrong arm's mean pulls, and Chernoff's bound on that
event is exp(−m C). Runs that saw none still leave it a chance of 3/runs. Each costs up to
horizon × gap. It is an order of magnitude for a note, and no theorem.
"""

import numpy as np
import xarray as xr
from scipy import special

from jaxbandit import policies
from jaxbandit._checks import Floats
from jaxbandit._users_code import is_ours
from jaxbandit.bandits import Bandit
from jaxbandit.policies._internal import AnyPolicy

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


def unseen_regret(bandit: Bandit, policy: AnyPolicy | None, own: xr.Dataset) -> float:
    """`own` has the fields of that policy alone. A `policy` of None is a user's, from a file."""
    if bandit._changes or not (own.is_random and _can_lock(bandit, policy, own)):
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
    if type(policy) is policies.UCB and policy.sigma >= bandit._subgaussian_scale:
        return min(chance, horizon * (policy.delta or horizon**-2))
    return chance


def _can_lock(bandit: Bandit, policy: AnyPolicy | None, own: xr.Dataset) -> bool:
    if isinstance(policy, _MAY_STOP_EXPLORING):
        return True
    if policy is not None and is_ours(type(policy)):
        sigma = policy._assumption.sigma
        return sigma is not None and sigma < _LEAST_SIGMA * bandit._noise.max()
    times, curve = own["t"].values, own.regret.values
    early = curve[times <= times[-1] / 4]
    return not len(early) or curve[-1] - early[-1] <= _FLAT * curve[-1]


def _rate(bandit: Bandit, arms: np.ndarray, levels: Floats) -> Floats:
    """The mean of m rewards of an arm reaches a level with a chance of about exp(−m × this)."""
    means, noise = bandit.means[arms], bandit._noise[arms]
    lows, highs = (each[arms] for each in bandit._ranges)
    distance = np.abs(levels - means)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        squares = np.where(distance > 0, (distance / noise) ** 2, 0)
        if not bandit._support.bounded:
            return squares / 2 if bandit._subgaussian_scale < np.inf else np.log1p(squares) / 2
        span = highs - lows
        p, q = (levels - lows) / span, (means - lows) / span
        hoeffding = special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)
        bernstein = squares / (2 + 2 * span * distance / (3 * noise**2))
        return np.where(noise > 0, np.fmax(hoeffding, bernstein), squares)
