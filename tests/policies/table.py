"""Every built-in policy, beside its rule in plain NumPy. This table drives the contract tests."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import optax
import pytest
from scipy import optimize, special, stats

from jaxbandit import bandits as b
from jaxbandit import policies as p
from jaxbandit import theory
from tests.policies import forgetting, twins
from tests.policies.forgetting import highest


class History:
    """One run's pulls, kept as lists: nothing is shared with the package's running sums."""

    def __init__(self, n_arms, horizon):
        self.rewards = [[] for _ in range(n_arms)]
        self.arms, self.paid, self.k, self.horizon = [], [], n_arms, horizon

    def add(self, arm, reward):
        self.arms.append(arm)
        self.paid.append(reward)
        self.rewards[arm].append(reward)

    t = property(lambda self: len(self.arms))
    n = property(lambda self: np.array([len(each) for each in self.rewards]))
    s = property(lambda self: np.array([sum(each) for each in self.rewards]))
    m = property(lambda self: np.array([np.mean(each) for each in self.rewards]))
    v = property(lambda self: np.array([np.var(each) for each in self.rewards]))


class Case(NamedTuple):
    """A deterministic policy has `allowed(history)`, the mask of the arms that it may pull next.

    A randomised one has a `twin`: see `twins.py`.
    """

    policy: p.Policy
    allowed: Callable | None = None
    twin: Callable | None = None
    bandit: b.Bandit = b.Bernoulli([0.6, 0.5, 0.2])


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


def log_plus(x):
    return np.log(np.maximum(x, 1))


def kl_index(kl, level, most=1e3):
    def upper(mean, bound):
        if kl(mean, most) <= bound:
            return most
        return optimize.brentq(lambda q: kl(mean, q) - bound, mean, most, xtol=1e-9)

    return by_index(lambda h: np.array(list(map(upper, h.m, level(h) / h.n))))


def bernoulli_kl_index(level):
    return kl_index(lambda m, q: special.rel_entr([m, 1 - m], [q, 1 - q]).sum(), level, 1 - 1e-12)


def imed(kl):
    return by_index(lambda h: -(h.n * kl(h.m, h.m.max()) + np.log(h.n)))


def bayes(posterior):
    return by_index(lambda h: posterior(h.n * h.m, h.n).isf(1 / (h.t + 1)))


def ada_ucb(h):
    spent = np.minimum(h.n[:, None], np.sqrt(np.outer(h.n, h.n))).sum(axis=1)
    return h.m + 0.5 * np.sqrt(2 * log_plus(h.horizon / spent) / h.n)


def plus_plus(h):
    x = h.horizon / (h.k * h.n)
    return log_plus(x * (1 + log_plus(x) ** 2))


def elimination(h):
    alive = h.__dict__.setdefault("alive", np.ones(h.k, bool))
    if h.t and np.ptp(h.n[alive]) == 0:
        radius = 0.3 * np.sqrt(2 * np.log(10) / h.n)
        alive &= h.m + radius >= (h.m - radius)[alive].max()
    return alive & (h.n == h.n[alive].min())


def log_t(h):
    return np.log(h.t)


GAUSSIAN = b.Gaussian([5.0, 4.5, 3.0], 2.0)
POISSON = b.Poisson([2.0, 1.5, 0.2])
EXPONENTIAL = b.Exponential([3.0, 2.0, 0.5])
UNIFORM = b.Uniform(0.0, [2.0, 1.7, 1.0])
SWITCHING = b.Piecewise([[0.9, 0.5, 0.1], [0.1, 0.5, 0.9], [0.1, 0.95, 0.05]], [130, 130, 140])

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
    "Greedy": Case(p.Greedy(), by_index(lambda h: h.m)),
    "MOSS": Case(
        p.MOSS(0.5), by_index(lambda h: h.m + np.sqrt(log_plus(h.horizon / h.k / h.n) / h.n))
    ),
    "MOSS-anytime": Case(
        p.MOSS(0.5, True), by_index(lambda h: h.m + np.sqrt(log_plus(h.t / h.k / h.n) / h.n))
    ),
    "AdaUCB": Case(p.AdaUCB(0.5), by_index(ada_ucb)),
    "UCBV": Case(
        p.UCBV(2.0),
        by_index(lambda h: h.m + np.sqrt(2 * h.v * log_t(h) / h.n) + 6 * log_t(h) / h.n),
        bandit=UNIFORM,
    ),
    "UCBTuned": Case(
        p.UCBTuned(),
        by_index(
            lambda h: (
                h.m + np.sqrt(log_t(h) / h.n * np.minimum(0.25, h.v + np.sqrt(2 * log_t(h) / h.n)))
            )
        ),
        bandit=b.Bernoulli([0.01, 0.005, 0.0]),
    ),
    "SuccessiveElimination": Case(p.SuccessiveElimination(0.1, 0.3), elimination),
    "KLUCB": Case(p.KLUCB(), bernoulli_kl_index(log_t)),
    "KLUCB-plus": Case(
        p.KLUCB(exploration="plus"), bernoulli_kl_index(lambda h: np.log(h.t / h.n))
    ),
    "KLUCB-plusplus": Case(
        p.KLUCB("gaussian", 2.0, "plusplus"),
        kl_index(lambda m, q: (m - q) ** 2 / 8, plus_plus),
        bandit=GAUSSIAN,
    ),
    "KLUCB-poisson": Case(p.KLUCB("poisson"), kl_index(special.kl_div, log_t), bandit=POISSON),
    "KLUCB-exponential": Case(
        p.KLUCB("exponential"),
        kl_index(lambda m, q: m / q - 1 - np.log(m / q), log_t, 1e6),
        bandit=EXPONENTIAL,
    ),
    "IMED": Case(p.IMED(), imed(theory.kl_bernoulli)),
    "IMED-gaussian": Case(
        p.IMED("gaussian", 2.0), imed(lambda m, q: (m - q) ** 2 / 8), bandit=GAUSSIAN
    ),
    "IMED-poisson": Case(p.IMED("poisson"), imed(theory.kl_poisson), bandit=POISSON),
    "IMED-exponential": Case(
        p.IMED("exponential"), imed(theory.kl_exponential), bandit=EXPONENTIAL
    ),
    "BayesUCB": Case(p.BayesUCB(), bayes(lambda s, n: stats.beta(1 + s, 1 + n - s))),
    "BayesUCB-gaussian": Case(
        p.BayesUCB("gaussian", 2.0, (3, 1)),
        bayes(lambda s, n: stats.norm((s + 12) / (n + 4), 2 / np.sqrt(n + 4))),
        bandit=GAUSSIAN,
    ),
    "BayesUCB-poisson": Case(
        p.BayesUCB("poisson"), bayes(lambda s, n: stats.gamma(s + 0.5, scale=1 / n)), bandit=POISSON
    ),
    "BayesUCB-exponential": Case(
        p.BayesUCB("exponential"),
        bayes(lambda s, n: stats.invgamma(n, scale=s)),
        bandit=EXPONENTIAL,
    ),
    "Thompson": Case(
        p.Thompson(), twin=twins.thompson(lambda rng, s, n: rng.beta(1 + s, 1 + n - s))
    ),
    "Thompson-prior": Case(
        p.Thompson(prior=(0.1, 3)),
        twin=twins.thompson(lambda rng, s, n: rng.beta(0.1 + s, 3 + n - s)),
    ),
    "Thompson-gaussian": Case(
        p.Thompson("gaussian", 2.0),
        twin=twins.thompson(lambda rng, s, n: rng.normal(s / n, 2 / np.sqrt(n)), True),
        bandit=GAUSSIAN,
    ),
    "Thompson-poisson": Case(
        p.Thompson("poisson"),
        twin=twins.thompson(lambda rng, s, n: rng.gamma(s + 0.5) / n, True),
        bandit=POISSON,
    ),
    "Thompson-exponential": Case(
        p.Thompson("exponential"),
        twin=twins.thompson(lambda rng, s, n: s / rng.gamma(n), True),
        bandit=EXPONENTIAL,
    ),
    "NonParametricThompson": Case(
        p.NonParametricThompson(2.0, 4), twin=twins.nonparametric(2.0), bandit=UNIFORM
    ),
    "EpsilonGreedy": Case(p.EpsilonGreedy(2.0, 0.7), twin=twins.epsilon_greedy(2.0, 0.7)),
    "Softmax": Case(p.Softmax(0.2), twin=twins.softmax(0.2)),
    "GradientBandit": Case(p.GradientBandit(learning_rate=0.5), twin=twins.gradient(0.5, 0)),
    "GradientBandit-optax": Case(
        p.GradientBandit(optax.sgd(0.2, momentum=0.8)), twin=twins.gradient(0.2, 0.8)
    ),
    "Exp3": Case(p.Exp3(), twin=twins.exp3),
    "Exp3-eta": Case(p.Exp3(eta=0.2), twin=twins.exp3_with_rate(0.2)),
    "Exp3IX": Case(p.Exp3IX(), twin=twins.exp3ix),
    "TsallisINF": Case(p.TsallisINF(), twin=twins.tsallis),
    "Exp3S": Case(p.Exp3S(0.3, 0.01), twin=twins.exp3s(0.3, 0.01)),
    "DiscountedThompson": Case(p.DiscountedThompson(0.9), twin=twins.discounted_thompson(0.9)),
    "Greedy-optimistic": Case(p.Greedy(initial=2, step_size=0.2), forgetting.fading(2, 0.2)),
    "Greedy-initial": Case(
        p.Greedy(initial=0.3), lambda h: highest(np.where(h.n, h.s / np.maximum(h.n, 1), 0.3))
    ),
    "EpsilonGreedy-fading": Case(p.EpsilonGreedy(0.2, step_size=0.3), twin=twins.fading(0.2, 0.3)),
    "Floored": Case(
        p.Floored(p.Thompson(), 0.15),
        twin=twins.floored(twins.thompson(lambda rng, s, n: rng.beta(1 + s, 1 + n - s)), 0.15),
    ),
    "CountPending": Case(
        p.CountPending(p.UCB1()), by_index(lambda h: h.m + np.sqrt(2 * log_t(h) / h.n))
    ),
    "RestartOracle": Case(p.RestartOracle(p.UCB1()), forgetting.oracle({})),
    "RestartOracle-told": Case(
        p.RestartOracle(p.UCB1()), forgetting.oracle({130: [0, 2], 260: [1, 2]}), bandit=SWITCHING
    ),
    "SlidingWindowUCB": Case(p.SlidingWindowUCB(32), forgetting.sliding(32), bandit=SWITCHING),
    "DiscountedUCB": Case(
        p.DiscountedUCB(0.97, 0.1), forgetting.discounted(0.97, 0.1), bandit=SWITCHING
    ),
    "MonitoredUCB": Case(
        p.MonitoredUCB(16, 4.5, 0.2), forgetting.monitored(16, 4.5, 15), bandit=SWITCHING
    ),
    "GLRKLUCB": Case(p.GLRKLUCB(0.5, 0.1, every=2), forgetting.glr(0.5, 30, 2), bandit=SWITCHING),
    "GLRKLUCB-global": Case(
        p.GLRKLUCB(0.5, 0.1, "global", "3log", 1),
        forgetting.glr(0.5, 30, 1, True, 3),
        bandit=SWITCHING,
    ),
}


def cases(wanted=lambda name, case: True):
    chosen = {name: case for name, case in CASES.items() if wanted(name, case)}
    return pytest.mark.parametrize("case", chosen.values(), ids=chosen)


every_case = cases()
every_policy = cases(lambda name, case: "-" not in name)


def first_departure(allowed, arms, rewards, n_arms):
    """The first step at which the pulls break the rule, or None."""
    history = History(n_arms, len(arms))
    for arm, reward in zip(arms, rewards, strict=True):
        if not allowed(history)[arm]:
            return history.t
        history.add(int(arm), float(reward))
    return None
