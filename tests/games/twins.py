"""The built-in games and agents again, in plain NumPy. Arrays have the runs on their first axis."""

import numpy as np


def ucb1(counts, sums, t, rng):
    bonus = np.sqrt(2 * np.log(max(t, 1)) / np.maximum(counts, 1))
    return np.where(counts == 0, np.inf, sums / np.maximum(counts, 1) + bonus)


def thompson(counts, sums, t, rng):
    return rng.beta(1 + sums, 1 + counts - sums)


def falling(indices, rng):
    """The arms from the largest index down, with ties in random order."""
    return np.lexsort((rng.random(indices.shape), -indices))


def any_of(allowed, rng):
    return (allowed * rng.random(allowed.shape)).argmax(axis=-1)


def central(means, plays, index, horizon, runs, cascade=False):
    rng, best = np.random.default_rng(0), np.sort(means)[-plays:]
    counts, sums = np.zeros((2, runs, len(means)))
    regret, rows = np.zeros(runs), np.arange(runs)[:, None]
    for t in range(horizon):
        arms = falling(index(counts, sums, t, rng), rng)[:, :plays]
        rewards, seen = rng.random(arms.shape) < means[arms], True
        if cascade:
            seen = rewards.cumsum(axis=1) - rewards == 0
            regret += (1 - means[arms]).prod(axis=1) - (1 - best).prod()
        else:
            regret += best.sum() - means[arms].sum(axis=1)
        counts[rows, arms] += seen
        sums[rows, arms] += rewards & seen
    return regret


def players(rule, means, size, index, horizon, runs):
    rng, n_arms = np.random.default_rng(0), len(means)
    counts, sums, before = np.zeros((3, runs, size, n_arms))
    regret, seated = np.zeros(runs), np.zeros((runs, size), bool)
    ranks, arms = rng.integers(size, size=(runs, size)), rng.integers(n_arms, size=(runs, size))
    for t in range(horizon):
        if rule != "MCTopM":
            order = falling(index(counts, sums, t, rng), rng)
            place = ranks if rule == "RhoRand" else 0 * ranks
            arms = np.take_along_axis(order, place[..., None], axis=2)[..., 0]
        hers = arms[..., None] == np.arange(n_arms)
        collided = (hers & (hers.sum(axis=1, keepdims=True) > 1)).any(axis=2)
        regret += np.sort(means)[-size:].sum() - (means[arms] * ~collided).sum(axis=1)
        paid = hers & (rng.random((runs, 1, n_arms)) < means)
        counts += hers
        sums += paid & ~collided[..., None] if rule == "Selfish" else paid
        ranks = np.where(collided, rng.integers(size, size=ranks.shape), ranks)
        if rule == "MCTopM":
            now = index(counts, sums, t + 1, rng)
            top = falling(now, rng).argsort(axis=2) < size
            left, jostled = ~(top & hers).any(axis=2), collided & ~seated
            lower = before <= np.take_along_axis(before, arms[..., None], axis=2)
            moved = np.where(left, any_of(top & lower, rng), any_of(top, rng))
            arms, seated, before = np.where(left | jostled, moved, arms), ~(left | jostled), now
    return regret
