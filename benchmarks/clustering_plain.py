"""Two clustering procedures as plain NumPy loops over runs, on sums and counts.

The adaptive one has the same schedule and sweeps as `AdaptiveMargin`, and none of its repairs.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment

from jaxbandit import theory
from jaxbandit.clustering import GaussianArms

Pull = Callable[[np.ndarray, np.ndarray], np.ndarray]


def simulate(
    arms: GaussianArms, procedure: Callable[..., np.ndarray], runs: int, **options
) -> float:
    """The mean error."""
    generator, k, errors = np.random.default_rng(0), arms.n_groups, []
    for _ in range(runs):
        truth = generator.permutation(arms.labels)

        def pull(which: np.ndarray, counts: np.ndarray, truth: np.ndarray = truth) -> np.ndarray:
            counts = np.reshape(counts, (-1, 1))
            noise = generator.standard_normal((len(which), arms.dim))
            return counts * arms.centers[truth[which]] + arms.sigma * np.sqrt(counts) * noise

        labels = procedure(pull, generator, arms.n_arms, k, **options)
        table = np.bincount(labels * k + truth, minlength=k * k).reshape(k, k)
        errors.append(1 - table[linear_sum_assignment(table, maximize=True)].sum() / arms.n_arms)
    return float(np.mean(errors))


def representatives(pull: Pull, generator, n: int, k: int, separation: float, delta: float):
    draws, first, second = theory.representatives_sizes(n, k, delta)
    drawn = generator.choice(n, draws, replace=False)
    means, chosen = pull(drawn, first) / first, []
    while len(drawn) and len(chosen) < k:
        chosen.append(drawn[0])
        far = ((means - means[0]) ** 2).sum(axis=1) > separation**2
        drawn, means = drawn[far], means[far]
    return _nearest(pull(np.arange(n), 1), pull(np.array(chosen), second) / second)


def adaptive(pull: Pull, generator, n: int, k: int, budget: int):
    counts = np.full(n, 2 * budget // (3 * n))
    sums, rest = pull(np.arange(n), counts), budget - counts.sum()
    points = sums / counts[:, None]
    points -= points.mean(axis=0)
    points = points @ np.linalg.eigh(points.T @ points)[1][:, 1 - k :]
    labels = min((_kmeans(points, k, generator) for _ in range(10)), key=lambda pair: pair[0])[1]
    scores, members = _refit(sums, counts, np.eye(k)[labels], 10)
    for t in range(24):
        share = rest // 24 + (t < rest % 24)
        among = min(share, math.ceil(n / 4 * 5 ** (-t / 23)))
        ranked = np.sort(scores, axis=1)
        which = np.argsort(ranked[:, -1] - ranked[:, -2])[:among]
        fresh = share // among + (np.arange(among) < share % among)
        sums[which] += pull(which, fresh)
        counts[which] += fresh
        scores, members = _refit(sums, counts, members, 3)
    return scores.argmax(axis=1)


def _nearest(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return (points @ centers.T - (centers**2).sum(axis=1) / 2).argmax(axis=1)


def _kmeans(points: np.ndarray, k: int, generator) -> tuple[float, np.ndarray]:
    centers, gaps = np.empty((k, points.shape[1])), np.ones(len(points))
    for group in range(k):
        centers[group] = points[generator.choice(len(points), p=gaps / gaps.sum())]
        gaps = np.minimum(gaps if group else np.inf, ((points - centers[group]) ** 2).sum(axis=1))
    for _ in range(15):
        labels = _nearest(points, centers)
        members = np.eye(k)[labels]
        before, centers = centers, members.T @ points / np.maximum(members.sum(axis=0), 1)[:, None]
        if (before == centers).all():
            break
    return ((points - centers[labels]) ** 2).sum(), labels


def _refit(sums: np.ndarray, counts: np.ndarray, members: np.ndarray, sweeps: int):
    (n, dim), k, pulls = sums.shape, members.shape[1], counts[:, None]
    sums = sums - pulls * (sums.sum(axis=0) / counts.sum())
    norms, hard = (sums**2).sum(axis=1, keepdims=True), np.eye(k)[members.argmax(axis=1)]
    between = (((hard.T @ sums) ** 2).sum(axis=1) / np.maximum(counts @ hard, 1)).sum()
    noise = ((norms / pulls).sum() - between) / (dim * (n - k))
    shrinkage = counts.sum() / max(between / (dim * noise) - (k - 1), k / 4)
    for _ in range(sweeps):
        totals = members.T @ sums
        others = counts @ members - members * pulls + shrinkage
        products = sums @ totals.T
        along = products - members * norms
        lengths = (totals**2).sum(axis=1) - members * (products + along)
        scores = (along / others - pulls * lengths / (2 * others**2)) / noise
        scores += np.log1p(members.sum(axis=0))
        members = np.exp(scores - scores.max(axis=1, keepdims=True))
        members /= members.sum(axis=1, keepdims=True)
    return scores, members
