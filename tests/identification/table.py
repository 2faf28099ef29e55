"""One entry for each procedure, with its rule written out again in plain NumPy."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from scipy import optimize, special

import jaxbandit as jb
from jaxbandit import identification as ident

H = {"delta": 0.1, "stopping": "heuristic"}
BERNOULLI = {
    "B1": [0.5, 0.45, 0.43, 0.4],
    "B2": [0.3, 0.21, 0.2, 0.19, 0.18],
    "B3": [0.99, 0.95, 0.9, 0.1],
    "A1": [0.5] + [0.4] * 19,
    "A2": [0.5] + [0.42] * 5 + [0.38] * 14,
    "A4": [0.5, 0.42, 0.4, 0.4, 0.35, 0.35],
    "A6": [0.5, 0.48] + [0.37] * 18,
    "A7": [0.5] + [0.45] * 5 + [0.43] * 14 + [0.38] * 10,
}
GAUSSIAN = {"G1": [1, 0.85, 0.8, 0.7], "G2": [0.5] + [0] * 9}
EASY = [0.3, 0.75, 0.5, 0.1, 0.2]


def instance(name):
    if name in GAUSSIAN:
        return jb.bandits.Gaussian(GAUSSIAN[name], 1.0)
    return jb.bandits.Bernoulli(BERNOULLI[name])


def simulate(bandit, procedure, runs, **options):
    result = ident.simulate(bandit, {"it": procedure}, runs, progress=False, **options)
    return result.data.isel(procedure=0)


def kl(p, q):
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


def evidence(n, m, i, j, epsilon=0.0):
    if i == j or m[i] - m[j] + epsilon <= 0:
        return math.inf if i == j else 0.0

    def cost(x):
        return n[i] * kl(m[i], x) + n[j] * kl(m[j], x + epsilon)

    if not epsilon:
        return cost((n[i] * m[i] + n[j] * m[j]) / (n[i] + n[j]))
    ends = max(m[j] - epsilon, 0), min(m[i], 1 - epsilon)
    found = optimize.minimize_scalar(cost, bounds=ends, options={"xatol": 1e-12})
    return min(found.fun, *map(cost, ends))


def best(values, tolerance=1e-9):
    return set(np.flatnonzero(values >= np.max(values) - tolerance).tolist())


def level(n):
    return math.log((1 + math.log(n.sum())) / 0.1)


def is_sure(n, m):
    return min(evidence(n, m, m.argmax(), a) for a in range(len(n))) > level(n)


def costs(n, m, leader):
    return np.array([evidence(n, m, leader, a) for a in range(len(n))])


def top_two(n, m):
    return best(m).union(*(best(-costs(n, m, b) - np.log(n)) for b in best(m)))


def tracking(n, m):
    """The weights are a Newton step behind the exact ones, hence the tolerance."""
    if len(best(m)) > 1:
        return best(m)
    if n.min() <= math.sqrt(n.sum()) - len(n) / 2:
        return best(-n)
    if n.sum() % 25:  # solving is slow
        return set(range(len(n)))
    return best(n.sum() * jb.theory.characteristic_time(m)[1] - n, 0.05 * n.sum())


def upper_ends(n, m):
    def end(count, mean):
        room = level(n) / count
        if kl(mean, 1 - 1e-15) <= room:
            return 1.0
        return optimize.brentq(lambda q: kl(mean, q) - room, mean, 1 - 1e-15)

    return np.array(list(map(end, n, m)))


def intervals_part(n, m):
    b = m.argmax()
    is_between_pairs = (n.sum() - len(n)) % 2 == 0
    return is_between_pairs and 1 - upper_ends(n, 1 - m)[b] >= np.delete(upper_ends(n, m), b).max()


def lucb(n, m):
    return best(m) if (n.sum() - len(n)) % 2 == 0 else set(range(len(n)))


def in_turn(n, m):
    return {int(n.sum()) % len(n)}


def after(pulls):
    return lambda n, m: n.sum() >= pulls


class Case(NamedTuple):
    """`allowed` and `stops` take the counts and the means. Fixed `pulls` are sorted."""

    procedure: ident.Procedure
    allowed: object
    stops: object
    pulls: list | None = None


CASES = {
    "TrackAndStop": Case(ident.TrackAndStop(**H), tracking, is_sure),
    "TopTwo": Case(ident.TopTwo(**H), top_two, is_sure),
    "T3C": Case(ident.TopTwo(**H, leader="thompson"), None, is_sure),
    "LUCB": Case(ident.LUCB(**H), lucb, intervals_part),
    "RoundRobin": Case(ident.RoundRobin(**H), in_turn, is_sure),
    "Stopped": Case(
        ident.Stopped(jb.policies.UCB1(), **H),
        lambda n, m: best(m + np.sqrt(2 * math.log(n.sum()) / n)),
        is_sure,
    ),
    "SuccessiveRejects": Case(ident.SuccessiveRejects(300), None, after(298), [34, 42, 56, 83, 83]),
    "SequentialHalving": Case(
        ident.SequentialHalving(300), None, after(299), [20, 20, 53, 103, 103]
    ),
    "UCBE": Case(ident.UCBE(300, 3.0), lambda n, m: best(m + np.sqrt(3 / n)), after(300)),
    "EvenBudget": Case(ident.EvenBudget(303), in_turn, after(300), [60] * 5),
    "APT": Case(
        ident.APT(300, 0.62, 0.05),
        lambda n, m: best(-np.sqrt(n) * (abs(m - 0.62) + 0.05)),
        after(300),
    ),
}
every_case = pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
