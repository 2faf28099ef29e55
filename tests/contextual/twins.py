"""Each contextual rule in plain NumPy, written from its formula, with V solved afresh."""

import numpy as np
from scipy import optimize, special

import jaxbandit as jb

D1_THETAS = [
    [0.5, 0, 0, 0, 0],
    [0.3, 0.6, 0, 0, 0],
    [0.3, 0, 0.6, 0, 0],
    [0.1, -0.5, -0.5, 0.5, 0.5],
]
THETA = np.ones(5) / 5**0.5


def d1():
    return jb.contextual.Disjoint(D1_THETAS, intercept=True)


def l1():
    return jb.contextual.Shared(THETA, n_arms=10, sigma=0.5)


class Twin:
    def __init__(self, n_arms, dim, ridge=1.0, shared=None):
        self.n_arms, self.ridge, self.shared, self.t = n_arms, ridge, shared, 0
        self.gram, self.sums = np.tile(ridge * np.eye(dim), (n_arms, 1, 1)), np.zeros((n_arms, dim))

    def pairs(self, context):
        """Each arm's model and vector."""
        shares = context.ndim == 2 and self.shared is not False
        vectors = np.broadcast_to(context, self.sums.shape)
        return [(0 if shares else arm, x) for arm, x in enumerate(vectors)]

    def update(self, context, arm, reward):
        model, x = self.pairs(context)[arm]
        self.gram[model] += np.outer(x, x)
        self.sums[model] += reward * x
        self.t += 1

    def covariance(self, context):
        """Of the arms' xᵀθ, if each model's θ has covariance V⁻¹."""
        pairs = self.pairs(context)
        return np.array(
            [[(m == n) * x @ np.linalg.solve(self.gram[m], y) for n, y in pairs] for m, x in pairs]
        )

    def means(self, context):
        pairs = self.pairs(context)
        return np.array([x @ np.linalg.solve(self.gram[m], self.sums[m]) for m, x in pairs])

    def linucb(self, context, alpha):
        return self.means(context) + alpha * np.sqrt(np.diag(self.covariance(context)))

    def oful(self, context, sigma, delta, bound):
        growth = [np.linalg.det(self.gram[m] / self.ridge) for m, _ in self.pairs(context)]
        alpha = sigma * np.sqrt(np.log(growth) + 2 * np.log(1 / delta)) + self.ridge**0.5 * bound
        return self.linucb(context, alpha)

    def squarecb(self, context, gamma):
        means = self.means(context)
        chances = 1 / (self.n_arms + gamma * (self.t + 1) ** 0.5 * (means.max() - means))
        chances[means.argmax()] += 1 - chances.sum()
        return chances


class LogisticTwin(Twin):
    def __init__(self, n_arms, dim, ridge=1.0, shared=None):
        super().__init__(n_arms, dim, ridge, shared)
        self.m, self.q = np.zeros((n_arms, dim)), np.full((n_arms, dim), ridge)

    def update(self, context, arm, reward):
        model, x = self.pairs(context)[arm]
        m, q = self.m[model].copy(), self.q[model]

        def gradient(w):
            return q * (w - m) + (special.expit(w @ x) - reward) * x

        self.m[model] = optimize.root(gradient, m, tol=1e-13).x
        p = special.expit(self.m[model] @ x)
        self.q[model] += x**2 * p * (1 - p)

    def means(self, context):
        return np.array([x @ self.m[model] for model, x in self.pairs(context)])

    def covariance(self, context):
        pairs = self.pairs(context)
        return np.array([[(m == n) * x @ (y / self.q[m]) for n, y in pairs] for m, x in pairs])


def neural_gradient(weights, vectors, arms, rewards):
    """Of the mean squared error of the pulled outputs, by hand."""
    inner, inner_bias, outer, outer_bias = weights
    units = np.maximum(vectors @ inner.T + inner_bias, 0)
    errors = np.zeros((len(arms), len(outer)))
    rows = np.arange(len(arms))
    errors[rows, arms] = 2 * ((units @ outer.T + outer_bias)[rows, arms] - rewards) / len(arms)
    back = errors @ outer * (units > 0)
    return back.T @ vectors, back.sum(axis=0), errors.T @ units, errors.sum(axis=0)


def linucb_regret(rng, draw, thetas, horizon, sees=lambda t: t):
    """One run on a disjoint world. The choice after t pulls has seen `sees(t)` rewards."""
    twin, reports, regret = Twin(*np.shape(thetas)), [], 0.0
    for t in range(horizon):
        while twin.t < sees(t):
            twin.update(*reports[twin.t])
        context = draw(rng)
        scores, means = twin.linucb(context, 1.0), np.dot(thetas, context)
        arm = rng.choice(np.flatnonzero(scores == scores.max()))
        reports.append((context, arm, means[arm] + 0.5 * rng.normal()))
        regret += means.max() - means[arm]
    return regret
