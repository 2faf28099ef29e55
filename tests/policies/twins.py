"""The randomised policies in plain NumPy, for many runs at once.

A twin is a generator function of a `Game`. It yields each step's (runs, K) probabilities, and then
reads the arms and rewards from the game.
"""

import numpy as np
from scipy import special

from jaxbandit import bandits


class Game:
    def __init__(self, n_arms, horizon, runs):
        self.rng, self.k, self.horizon = np.random.default_rng(0), n_arms, horizon
        self.n, self.s = np.zeros((2, runs, n_arms))
        self.log = []

    def record(self, arms, rewards):
        self.pulled, self.x = np.eye(self.k)[arms], np.reshape(rewards, (-1, 1))
        self.n, self.s = self.n + self.pulled, self.s + self.pulled * self.x
        self.log.append((self.pulled, self.x))

    t = property(lambda self: len(self.log))


def final_regret(twin, bandit, horizon, runs):
    game = Game(bandit.n_arms, horizon, runs)
    rng, steps = game.rng, twin(game)
    pay = {
        bandits.Bernoulli: lambda means: rng.binomial(1, means),
        bandits.Gaussian: lambda means: rng.normal(means, bandit.sigma),
        bandits.Poisson: rng.poisson,
        bandits.Exponential: rng.exponential,
        bandits.Uniform: lambda means: rng.uniform(0, 2 * means),
    }[type(bandit)]
    for _ in range(horizon):
        arms = (next(steps).cumsum(axis=1)[:, :-1] < rng.random((runs, 1))).sum(axis=1)
        game.record(arms, pay(bandit.means[arms]))
    return game.n @ bandit.gaps


def among(mask):
    return mask / mask.sum(axis=1, keepdims=True)


def greedy(scores):
    return among(scores == scores.max(axis=1, keepdims=True))


def each_once(g):
    while (g.n == 0).any():
        yield among(g.n == 0)


def thompson(draw, improper=False):
    def twin(g):
        if improper:
            yield from each_once(g)
        while True:
            yield greedy(draw(g.rng, g.s, g.n))

    return twin


def floored(twin, floor):
    return lambda g: (floor + (1 - g.k * floor) * chances for chances in twin(g))


def nonparametric(bound):
    def twin(g):
        while True:  # with the whole history, which the policy does without
            weight = g.rng.exponential(size=g.n.shape)
            total = bound * weight
            for pulled, x in g.log:
                fresh = pulled * g.rng.exponential(size=x.shape)
                weight, total = weight + fresh, total + fresh * x
            yield greedy(np.where(g.n > 0, total / weight, bound))

    return twin


def epsilon_greedy(epsilon, decay):
    def twin(g):
        yield from each_once(g)
        while True:
            rate = min(1, epsilon / (g.t + 1) ** decay)
            yield (1 - rate) * greedy(g.s / g.n) + rate / g.k

    return twin


def softmax(temperature):
    def twin(g):
        yield from each_once(g)
        while True:
            yield special.softmax(g.s / g.n / temperature, axis=1)

    return twin


def gradient(rate, momentum):
    def twin(g):
        preferences, velocity = np.zeros((2, *g.n.shape))
        while True:
            chances, earlier = special.softmax(preferences, axis=1), g.s.sum(axis=1, keepdims=True)
            yield chances
            baseline = earlier / (g.t - 1) if g.t > 1 else g.x
            velocity = momentum * velocity + (g.x - baseline) * (g.pulled - chances)
            preferences = preferences + rate * velocity

    return twin


def exp3(g):
    gamma, weights = min(1, np.sqrt(g.k * np.log(g.k) / (np.e - 1) / g.horizon)), np.ones_like(g.n)
    while True:
        chances = (1 - gamma) * among(weights) + gamma / g.k
        yield chances
        weights = weights * np.exp(gamma * g.pulled * g.x / chances / g.k)


def exp3_with_rate(eta):
    """Algorithm 9 of Lattimore and Szepesvári."""

    def twin(g):
        totals = np.zeros_like(g.n)
        while True:
            chances = special.softmax(eta * totals, axis=1)
            yield chances
            totals = totals + 1 - g.pulled * (1 - g.x) / np.maximum(chances, 1e-300)

    return twin


def exp3ix(g):
    eta, losses = np.sqrt(2 * np.log(g.k) / g.k / g.horizon), np.zeros_like(g.n)
    while True:
        chances = special.softmax(-eta * losses, axis=1)
        yield chances
        losses = losses + g.pulled * (1 - g.x) / (chances + eta / 2)


def tsallis(g):
    losses = np.zeros_like(g.n)
    while True:
        eta, high = 2 / np.sqrt(g.t + 1), losses.min(axis=1, keepdims=True)
        low = high - 2 * np.sqrt(g.k) / eta - 1
        for _ in range(30):
            z = (low + high) / 2
            chances = 4 / (eta * (losses - z)) ** 2
            over = chances.sum(axis=1, keepdims=True) > 1
            low, high = np.where(over, low, z), np.where(over, z, high)
        yield chances
        losses = losses + g.pulled * (1 - g.x) / chances


def exp3s(gamma, alpha):
    def twin(g):
        weights = np.ones_like(g.n)
        while True:
            chances = (1 - gamma) * among(weights) + gamma / g.k
            yield chances
            shared = np.e * alpha / g.k * weights.sum(axis=1, keepdims=True)
            weights = weights * np.exp(gamma * g.pulled * g.x / chances / g.k) + shared

    return twin


def discounted_thompson(gamma):
    def twin(g):
        n, s = np.zeros((2, *g.n.shape))
        while True:
            yield greedy(g.rng.beta(1 + s, 1 + n - s))
            n, s = gamma * n + g.pulled, gamma * s + g.pulled * g.x

    return twin


def fading(epsilon, step):
    def twin(g):
        yield from each_once(g)
        estimates = g.s
        while True:
            yield (1 - epsilon) * greedy(estimates) + epsilon / g.k
            estimates = estimates + step * g.pulled * (g.x - estimates)

    return twin
