"""An experiment in plain NumPy, for many runs at once. It shares nothing with the package."""

import numpy as np
from scipy import special

GRID = np.linspace(0, 1, 257)[1:] - 1 / 512


def coins(rates):
    """`rates` may be a function of the pull's number, which is then taken at a period's start."""

    def pay(rng, first, end, shares):
        n = rng.multinomial(end - first, shares)
        wins = rng.binomial(n, rates(first) if callable(rates) else rates)
        return n, wins, wins

    return pay


def singly(reward):
    """`reward(rng, t, arms)` is called for each pull."""

    def pay(rng, first, end, shares):
        totals = np.zeros((3, *shares.shape))
        for t in range(first, end):
            arms = (shares.cumsum(1)[:, :-1] <= rng.random((len(shares), 1))).sum(1)
            pulled, x = np.eye(shares.shape[1])[arms], reward(rng, t, arms)[:, None]
            totals += [pulled, pulled * x, pulled * x**2]
        return totals

    return pay


def chances(n, sums, squares, alive, are_coins):
    """By the midpoint rule, on a grid that covers all the posteriors."""
    if are_coins:
        centre = (1 + sums) / (2 + n)
        spread = np.sqrt(centre * (1 - centre) / (3 + n))
    else:
        centre, pooled = sums / n, (squares - sums**2 / n).sum(1) / (n - 1).sum(1)
        spread = np.sqrt(pooled[:, None] / n)
    low, high = (centre - 6 * spread).min(1), (centre + 7 * spread).max(1)
    low, high = np.clip([low, high], 0, 1) if are_coins else (low, high)
    x = (low[:, None] + (high - low)[:, None] * GRID)[:, None]
    if are_coins:
        logs = sums[..., None] * np.log(x) + (n - sums)[..., None] * np.log1p(-x)
    else:
        logs = -(((x - centre[..., None]) / spread[..., None]) ** 2) / 2
    masses = special.softmax(logs, axis=-1)
    below = np.where(alive[..., None], masses.cumsum(-1) - masses / 2 + 1e-300, 1)
    q = alive * (masses * below.prod(1, keepdims=True) / below).sum(-1)
    return q / q.sum(1, keepdims=True)


def floored(weights, free, floor, total):
    low = np.zeros_like(free)
    for _ in range(free.shape[1]):
        rest = np.where(free & ~low, weights + 1e-200, 0)
        room = total - floor * low.sum(1, keepdims=True)
        shares = np.where(low, floor, room * rest / np.maximum(rest.sum(1, keepdims=True), 1e-300))
        low = low | (free & (shares < floor))
    return shares


def lifts(periods, size, constant, control=0):
    """`periods` is (periods, 3, runs, K). Gives the lifts, and their half-widths."""

    def variance(n, sums, squares):
        return (squares - sums**2 / n) / (n - 1)

    n1, s1 = periods[:, 0], periods[:, 1]
    n0, s0, n = n1[..., [control]], s1[..., [control]], n1.sum(-1, keepdims=True)
    totals, has_both = periods.sum(0), (n1 > 0) & (n0 > 0)
    with np.errstate(all="ignore"):
        together = variance(*(totals + totals[..., [control]]))
        v1, v0 = (np.fmax(variance(*x), together) for x in (totals, totals[..., [control]]))
        h = np.where(has_both, np.sqrt(n * n1 * n0 / (n1 + n0)), 0)
        lift = np.where(has_both, h * (s1 / n1 - s0 / n0), 0).sum(0) / h.sum(0)
        se = np.sqrt(np.where(has_both, h**2 * (v1 / n1 + v0 / n0), 0).sum(0)) / h.sum(0)
        margin = constant * se * np.sqrt(size / (n * has_both).sum(0))
    lift[:, control] = margin[:, control] = 0
    return lift, margin


def simulate(pay, k, design, runs, constant, are_coins=True):
    """The fields of a result, by name. Only the design's numbers are read."""
    rng, looks, delay, control = (
        np.random.default_rng(0),
        design.looks,
        design.delay,
        design.control,
    )
    size, kept = looks[-1], design.control_share or 0
    held, alive = (np.arange(k) == control) & (kept > 0), np.ones((runs, k), bool)

    def split(weights):
        shares = floored(weights, alive & ~held, design.floor, 1 - kept) + kept * held
        return shares / shares.sum(1, keepdims=True)

    ends = sorted({*looks, *(min(look + delay, size) for look in looks)})
    splits, periods, first = {0: split(np.ones((runs, k)))}, [], 0
    used, winner, running = np.full(runs, size), np.full(runs, -1), np.ones(runs, bool)
    lift, margin = np.zeros((2, runs, k))
    for end in ends:
        periods.append(pay(rng, first, end, splits[max(t for t in splits if t <= first)]))
        first = end
        if end not in looks:
            continue
        totals = np.sum(periods, axis=0)
        q = chances(*totals, alive, are_coins)
        while (weak := alive & ~held & (q < (design.drop or 0))).any():
            alive, rows = alive & ~weak, weak.any(1)
            q[rows] = chances(*totals[:, rows], alive[rows], are_coins)
        now, width = lifts(np.array(periods, float), size, constant, control)
        lift[running], margin[running] = now[running], width[running]
        if design.stop == "lift":
            named = np.where((now + width < 0).sum(1) == k - 1, control, -1)
            better = np.where(now - width > 0, now, 0)
            named = np.where(better.any(1), better.argmax(1), named)
        else:
            named = np.where(q.max(1) > (design.stop or 2), q.argmax(1), -1)
        stops = running & (named >= 0)
        used[stops], winner[stops], running = min(end + delay, size), named[stops], running & ~stops
        splits[end + delay] = split(q**design.soften)
    made = (np.array(ends)[:, None] <= used)[:, None, :, None]
    pulls, rewards, _ = (made * np.array(periods)).sum(0)
    return {
        "pulls_used": used,
        "winner": winner,
        "total_reward": rewards.sum(1),
        "pulls": pulls,
        "lift": lift,
        "lift_high": lift + margin,
    }
