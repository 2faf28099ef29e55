"""Every built-in policy, beside its rule in plain NumPy. This table drives the contract tests."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

from jaxbandit import policies as p


class History:
    """One run's pulls, kept as lists: nothing is shared with the package's running sums."""

    def __init__(self, n_arms, horizon):
        self.rewards = [[] for _ in range(n_arms)]
        self.arms, self.k, self.horizon = [], n_arms, horizon

    def add(self, arm, reward):
        self.arms.append(arm)
        self.rewards[arm].append(reward)

    t = property(lambda self: len(self.arms))
    n = property(lambda self: np.array([len(each) for each in self.rewards]))
    m = property(lambda self: np.array([np.mean(each) for each in self.rewards]))
    v = property(lambda self: np.array([np.var(each) for each in self.rewards]))


class Case(NamedTuple):
    """`allowed(history)` is the mask of the arms that the policy may pull next."""

    policy: p.Policy
    allowed: Callable


def highest(scores):
    return scores >= scores.max() - 2e-5


def by_index(index):
    return lambda h: h.n == 0 if (h.n == 0).any() else highest(index(h))


def etc(m):
    def allowed(h):
        if h.t == m * h.k:
            return highest(h.m)
        return np.arange(h.k) == (h.t % h.k if h.t < m * h.k else h.arms[-1])

    return allowed


def f(t):
    return 1 + t * np.log(t) ** 2


CASES = {
    "Uniform": Case(p.Uniform(), by_index(lambda h: -h.n)),
    "ETC": Case(p.ETC(m=4), etc(4)),
    "UCB": Case(
        p.UCB(sigma=0.5), by_index(lambda h: h.m + 0.5 * np.sqrt(2 * np.log(h.horizon**2) / h.n))
    ),
    "UCB-delta": Case(p.UCB(delta=0.05), by_index(lambda h: h.m + np.sqrt(2 * np.log(20) / h.n))),
    "AnytimeUCB": Case(
        p.AnytimeUCB(0.5), by_index(lambda h: h.m + 0.5 * np.sqrt(2 * np.log(f(h.t + 1)) / h.n))
    ),
    "UCB1": Case(p.UCB1(0.5), by_index(lambda h: h.m + 0.5 * np.sqrt(2 * np.log(h.t) / h.n))),
}

every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def first_departure(allowed, arms, rewards, n_arms):
    """The first step at which the pulls break the rule, or None."""
    history = History(n_arms, len(arms))
    for arm, reward in zip(arms, rewards, strict=True):
        if not allowed(history)[arm]:
            return history.t
        history.add(int(arm), float(reward))
    return None
