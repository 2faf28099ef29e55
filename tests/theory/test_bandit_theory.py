import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jaxbandit as jb
from jaxbandit import theory
from tests.support import agrees

some_means = st.lists(st.integers(-20, 20).map(lambda x: x / 10), min_size=1, max_size=5)


@pytest.mark.parametrize(
    ("means", "m", "horizon", "sigma", "value"),
    [
        ([0.5, 0], 20, 1000, 1, 37.323112),
        ([1, 0.7, 0.5, 0], 10, 500, 1, 69.920826),
        ([1, 0.7, 0.5, 0], 10, 500, 2, 119.4526),
        ([0.2, 0], 25, 1000, 1, 50.552512),
        ([0.2, 0], 50, 1000, 1, 38.557946),
        ([0.2, 0], 75, 1000, 1, 33.757066),
        ([0.2, 0], 100, 1000, 1, 32.583937),
        ([0.5, 0], 150, 10**9, 1, 75 + 0.5 * (10**9 - 300) * stats.norm.sf(0.5 * 75**0.5)),
    ],
)
def test_exact_etc_regret(means, m, horizon, sigma, value):
    assert theory.etc_regret(means, m, horizon, sigma) == pytest.approx(value, rel=4e-7)


def test_exact_bernoulli_etc_regret_by_enumeration():
    means, m, regret = np.array([0.6, 0.5, 0.2, 0.0]), 3, 0.0
    for wins in map(np.array, itertools.product(range(m + 1), repeat=4)):
        regret += stats.binom.pmf(wins, m, means).prod() * (0.6 - means[wins == wins.max()]).mean()
    assert theory.etc_regret_bernoulli(means, m, 112) == pytest.approx(3 * 1.1 + 100 * regret)


@given(some_means, st.integers(1, 100), st.floats(0.1, 10))
def test_theorem_11_lies_above_the_exact_regret(means, m, sigma):
    assert (
        theory.etc_regret(means, m, 1000, sigma) <= theory.etc_bound(means, m, 1000, sigma) + 1e-9
    )


@given(st.floats(0.01, 3), st.integers(2, 10**6))
def test_tuned_etc_lies_below_its_bound(gap, horizon):
    m = jb.policies.ETC.tuned(gap, horizon).m
    assert theory.etc_regret([gap, 0], m, horizon) <= theory.etc_tuned_bound(gap, horizon)


def test_bounds_against_their_formulas():
    means, n, sigma = [1.0, 1.0, 0.5], 100, 2.0
    log_f = math.log(1 + n * math.log(n) ** 2)
    b = 8 * log_f + 8 * math.sqrt(math.pi * log_f) + 28
    eps = np.linspace(0.001, 0.499, 100_000)
    g = log_f + math.sqrt(math.pi * log_f) + 1
    expected = {
        theory.ucb_bound: 1.5 + 128 * math.log(n),
        theory.ucb_gap_free_bound: 16 * math.sqrt(300 * math.log(n)) + 1.5,
        theory.anytime_ucb_bound: (0.5 * (1 + 20 / eps**2 + 8 * g / (0.5 - eps) ** 2)).min(),
        theory.anytime_ucb_simple_bound: 0.5 + 8 * b,
        theory.anytime_ucb_gap_free_bound: 0.5 + 4 * math.sqrt(300 * b),
    }
    for bound, value in expected.items():
        assert bound(means, n, sigma) == pytest.approx(value)
    assert theory.etc_bound(means, 10, n, sigma) == pytest.approx(5 + 35 * math.exp(-2.5 / 16))
    assert theory.minimax_lower_bound(5, n, sigma) == pytest.approx(40 / 27)
    assert theory.lai_robbins_constant(means, sigma=sigma) == pytest.approx(16)
    assert theory.high_probability_lower_bound(5, n, 0.25 / math.e, 4, sigma) == pytest.approx(2.5)
    assert theory.anytime_ucb_simple_bound([1, 0], 2) - 1 == pytest.approx(
        64.95 * math.log(2), 1e-4
    )


@given(st.floats(0, 1), st.floats(0.001, 0.999))
def test_bernoulli_divergence(p, q):
    divergence = theory.kl_bernoulli(p, q)
    assert divergence == pytest.approx(stats.entropy([p, 1 - p], [q, 1 - q]), abs=1e-12)
    assert p + 1 - q >= theory.bretagnolle_huber(divergence)


def test_divergences_at_the_edges():
    assert theory.kl_bernoulli(0, 0.5) == pytest.approx(math.log(2))
    assert theory.kl_bernoulli([0, 1, 1], [0, 1, 0]).tolist() == [0, 0, math.inf]
    assert theory.kl_bernoulli(0.5, 0.5 + 2**-30) == pytest.approx(2 * 2**-60, rel=1e-6, abs=0)
    assert theory.bretagnolle_huber(math.inf) == 0
    assert theory.divergence_decomposition([3, 0], [0.5, math.inf]) == 1.5


def test_theorems_19_and_22_on_the_hard_pair():
    policy, n = jb.policies.UCB1(), 50
    first, second = theory.hard_pair(3, n)
    results = [
        jb.simulate(jb.bandits.Gaussian(means), policy, n, 2000) for means in (first, second)
    ]
    assert max(r.regret[0, -1] for r in results) > theory.minimax_lower_bound(3, n)
    ratios = []
    for run in range(60):
        arm, x, _ = jb.replay(jb.bandits.Gaussian(first), policy, n, run).to_numpy().T
        ratios.append(
            np.sum((x - second[arm.astype(int)]) ** 2 - (x - first[arm.astype(int)]) ** 2) / 2
        )
    predicted = theory.divergence_decomposition(
        results[0].pulls[0], theory.kl_gaussian(first, second)
    )
    assert agrees(np.mean(ratios), predicted, stats.sem(ratios))


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (theory.etc_regret, ([1, 0], 51, 100)),
        (theory.etc_bound, ([1, 0], 51, [200, 100])),
        (theory.etc_tuned_bound, (0, 100)),
        (theory.ucb_bound, ([1, 0], 0)),
        (theory.anytime_ucb_bound, ([1, 0], 10, -1)),
        (theory.minimax_lower_bound, (1, 10)),
        (theory.minimax_lower_bound, (12, 10)),
        (theory.hard_pair, (12, 10)),
        (theory.high_probability_lower_bound, (2, 10, 0.25, 1)),
        (theory.lai_robbins_constant, ([2, 0], "bernoulli")),
        (theory.kl_bernoulli, (1.5, 0.5)),
        (theory.kl_discrete, ([0.5, 0.4], [0.5, 0.5])),
        (theory.bretagnolle_huber, (-1,)),
    ],
)
def test_input_outside_the_hypotheses_is_refused(function, arguments):
    with pytest.raises(ValueError, match=r"must|needs"):
        function(*arguments)
