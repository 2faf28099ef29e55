"""Leaping on two coins, against the exact law of the pulls."""

import numpy as np
import pytest
from scipy import special, stats

import jaxbandit as jb
from jaxbandit._engine.compiling import on_host
from jaxbandit._engine.streams import Stream
from jaxbandit._families.tails import LogOddsTails, NormalTails
from jaxbandit.bandits import Bernoulli
from jaxbandit.policies import IMED, Thompson
from tests.support import agrees

HORIZON, RUNS = 48, 2**14
WINS, LOSSES = (each.ravel() for each in np.indices((HORIZON + 1, HORIZON + 1)))


def thompson(a, b):
    """The chance of the second arm, for each pair of an arm's (wins, losses)."""
    points = special.expit(np.linspace(-40, 40, 2001))
    below = stats.beta(a + WINS[:, None], b + LOSSES[:, None]).cdf(points)
    return (below[:, 1:] + below[:, :-1]) / 2 @ np.diff(below).T


def imed(factor):
    counts = WINS + LOSSES
    means = WINS / np.maximum(counts, 1)
    best = np.maximum(means[:, None], means)
    kl = special.rel_entr(means, best) + special.rel_entr(1 - means, 1 - best)
    with np.errstate(all="ignore"):
        second = np.where(counts, factor * counts * kl + np.log(counts), -1e9)
        return np.where(np.isclose(second, second.T), 0.5, second < second.T)


def law_of_second_pulls(means, chances):
    """By dynamic programming over each arm's wins and losses."""
    mass = np.zeros((HORIZON + 1,) * 4)
    mass[0, 0, 0, 0], chances = 1, chances.reshape(mass.shape)
    first_three = np.indices(mass.shape[:3]).reshape(3, -1)
    for t in range(HORIZON + 1):
        now = first_three[:, first_three.sum(axis=0) <= t]
        now = np.vstack([now, t - now.sum(axis=0)])
        here, second = mass[*now], chances[*now]
        for axis in range(4 if t < HORIZON else 0):
            paid = 1 - means[axis // 2] if axis % 2 else means[axis // 2]
            after = now + np.eye(4, dtype=int)[:, [axis]]
            mass[*after] += here * paid * (second if axis // 2 else 1 - second)
    return np.bincount(now[2] + now[3], here)


def fits(pulls, law):
    """By a χ² test, in which the counts that fewer than ten runs should have are one cell."""
    expected, seen = RUNS * law, np.bincount(pulls, minlength=len(law))
    rare = expected < 10
    rare[np.argmin(np.where(rare, np.inf, expected))] = True
    cells = ([*each[~rare], each[rare].sum()] for each in (seen, expected))
    return stats.chisquare(*cells, sum_check=False).pvalue > 1e-4


@pytest.mark.parametrize(
    ("means", "policy", "right", "wrong"),
    [
        ([0.8, 0.3], Thompson(), (1, 1), (1.2, 1)),
        ([1.0, 0.0], Thompson(), (1, 1), (1.1, 1)),
        ([0.6, 0.1], Thompson(prior=(0.3, 2)), (0.3, 2), (0.35, 2)),
        ([0.8, 0.3], IMED(), (1,), (1.2,)),
    ],
    ids=["usual", "sure", "prior", "IMED"],
)
@pytest.mark.thorough(unless="usual")
def test_the_pulls_have_their_exact_law(means, policy, right, wrong):
    result = jb.simulate(Bernoulli(means), policy, HORIZON, RUNS, times=[], method="leap")
    pulls = (result.final_regret.values[0] / np.ptp(means)).round().astype(int)
    chances = imed if isinstance(policy, IMED) else thompson
    assert fits(pulls, law_of_second_pulls(means, chances(*right)))
    assert not fits(pulls, law_of_second_pulls(means, chances(*wrong)))


@pytest.mark.parametrize(
    ("means", "horizon", "runs", "regret", "error"),
    [
        ([0.7, 0.3], 300, 4096, 4.229, 0.014),
        (np.linspace(0.05, 0.95, 10), 10**9, 512, 93.73, 0.44),
        (np.linspace(0.05, 0.95, 10), 10**12, 512, 131.2, 0.4),
        ([0.5] + [0.4] * 9, 10**7, 256, 437.9, 1.9),
    ],
    ids=["short", "1e9", "1e12", "close"],
)
@pytest.mark.thorough(unless="short")
def test_thompsons_regret_is_that_of_other_programs(means, horizon, runs, regret, error):
    result = jb.simulate(Bernoulli(means), Thompson(), horizon, runs, times=[], method="leap")
    assert agrees(result.regret.item(), regret, np.hypot(result.regret_se.item(), error))
    np.testing.assert_allclose(result.pulls.sum(), horizon, rtol=1e-15)


def test_a_tail_is_bounded_and_its_density_is_exact_at_any_size():
    a, b, z = np.meshgrid([0.2, 1, 7.5, 1e5, 6e11], [0.5, 1, 40, 4e11], [-7, -2, 1.5, 7])
    x = np.log(a / b) + np.clip(z * np.sqrt(1 / a + 1 / b), -8, 8)
    near, rest = special.expit(x), special.expit(-x)
    # SciPy is asked on the side where its argument has all its digits.
    law, point = stats.beta(np.where(x < 0, a, b), np.where(x < 0, b, a)), np.minimum(near, rest)
    mass = np.where((z > 0) == (x < 0), law.sf(point), law.cdf(point))
    with on_host():
        tails = LogOddsTails(a, b)
        density, bound = np.asarray(tails.density(x)), np.asarray(tails.tail(x, np.sign(z)))
        normal = np.asarray(NormalTails(3.0, 2.0).tail(np.array([-11.0, 5]), -1))
    np.testing.assert_allclose(density, law.pdf(point) * near * rest, rtol=1e-6)
    assert ((mass <= bound * (1 + 1e-6)) & (bound <= 2.5 * mass)).all()
    assert normal / stats.norm.cdf(-7) == pytest.approx([1.02, np.inf], abs=0.002)


def test_draws_in_float32_resolve_ten_billion_pulls():
    a, b = np.full(4096, 7e9), np.full(4096, 3e9)
    with on_host():
        draws = LogOddsTails(a, b).draws(Stream(*np.array([1, 2], "u4")), is_default=True)
    assert stats.kstest(special.expit(np.asarray(draws)), stats.beta(7e9, 3e9).cdf).pvalue > 1e-4
