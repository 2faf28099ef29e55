"""The deterministic rules for arms that change, worked out from a run's whole `History`."""

import numpy as np
from scipy import optimize, special


def highest(scores):
    return scores >= scores.max() - 2e-5 * max(1, abs(scores.max()))


def weighted(h, weights, bonus):
    """By the mean under a weight for each round, plus the `bonus` of the counts."""
    n = np.bincount(h.arms, weights, h.k) if h.t else np.zeros(h.k)
    if (n == 0).any():
        return n == 0
    return highest(np.bincount(h.arms, weights * np.array(h.paid), h.k) / n + bonus(n))


def ages(h):
    return np.arange(h.t)[::-1]


def sliding(window):
    return lambda h: weighted(
        h, ages(h) < window, lambda n: np.sqrt(np.log(min(h.t, window)) / 2 / n)
    )


def discounted(gamma, xi):
    return lambda h: weighted(h, gamma ** ages(h), lambda n: 2 * np.sqrt(xi * np.log(n.sum()) / n))


def fading(initial, step):
    def estimate(x):
        return (1 - step) ** len(x) * initial + step * (1 - step) ** np.arange(len(x))[::-1] @ x

    return lambda h: highest(np.array([estimate(x) for x in h.rewards]))


def oracle(changes):
    def allowed(h):
        births = np.zeros(h.k)
        for t, arms in changes.items():
            births[arms] = t if t <= h.t else births[arms]
        return weighted(
            h, np.arange(h.t) >= births[h.arms], lambda n: np.sqrt(2 * np.log(h.t - births) / n)
        )

    return allowed


def since_restart(h, alarm, restarts_all):
    """Each arm's birth and its rewards since. It must be called once at each step."""
    births = h.__dict__.setdefault("births", np.zeros(h.k, int))

    def rewards(arm):
        return np.array(h.paid)[(np.arange(h.t) >= births[arm]) & (np.array(h.arms) == arm)]

    if h.t and alarm(rewards(h.arms[-1])):
        births[slice(None) if restarts_all else h.arms[-1]] = h.t
    return births, [rewards(arm) for arm in range(h.k)]


def monitored(window, threshold, period):
    def alarm(x):
        return len(x) >= window and abs(np.diff(x[-window:].reshape(2, -1).sum(axis=1))) > threshold

    def allowed(h):
        birth = since_restart(h, alarm, True)[0][0]
        if (turn := (h.t - birth) % period) < h.k:
            return np.arange(h.k) == turn
        return weighted(h, np.arange(h.t) >= birth, lambda n: np.sqrt(2 * np.log(h.t - birth) / n))

    return allowed


def kl(p, q):
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


def likelihood_ratio(x, every=1):
    """The largest over all the splits."""
    s = np.arange(every, len(x), every)
    left = x.cumsum()[s - 1]
    right = np.clip((x.sum() - left) / (len(x) - s), 0, 1)
    return (s * kl(left / s, x.mean()) + (len(x) - s) * kl(right, x.mean())).max(initial=0)


def glr(delta, period, every, restarts_all=False, factor=1):
    def alarm(x):
        return len(x) % every == 0 and likelihood_ratio(x, every) >= np.log(
            3 * len(x) ** 1.5 / delta
        )

    def upper(x, age):
        def room(q):
            return factor * np.log(age) - len(x) * kl(x.mean(), q)

        return (
            1
            if x.mean() == 1 or room(1 - 1e-12) > 0
            else optimize.brentq(room, x.mean(), 1 - 1e-12)
        )

    def allowed(h):
        births, rewards = since_restart(h, alarm, restarts_all)
        unseen = np.array([not len(x) for x in rewards])
        if h.t % period < h.k:
            return np.arange(h.k) == h.t % period
        return unseen if unseen.any() else highest(np.array([*map(upper, rewards, h.t - births)]))

    return allowed
