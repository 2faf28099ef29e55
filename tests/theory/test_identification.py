import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from jaxbandit import theory

G1 = [1, 0.85, 0.8, 0.7]
DIVERGENCES = {
    "bernoulli": lambda p, q: special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q),
    "gaussian": lambda p, q: (p - q) ** 2 / 2,
    "poisson": special.kl_div,
    "exponential": lambda p, q: p / q - 1 - np.log(p / q),
}


@pytest.mark.parametrize(
    ("means", "family", "time", "weights"),
    [
        ([0.5, 0.45, 0.43, 0.4], "bernoulli", 989.792, [0.416524, 0.390264, 0.136223, 0.056989]),
        ([0.1, 0.99, 0.95, 0.9], "bernoulli", 141.136, [0.001921, 0.52765, 0.4059, 0.06453]),
        (G1, "gaussian", 449.870, [0.412478, 0.379267, 0.152137, 0.056117]),
        ([0.5] + [0] * 9, "gaussian", 128, [1 / 4] + [1 / 12] * 9),
        ([1, 0], "bernoulli", 1 / math.log(2), [0.5, 0.5]),
    ],
)
def test_known_characteristic_times(means, family, time, weights):
    found = theory.characteristic_time(means, family)
    assert found[0] == pytest.approx(time, rel=5e-6)
    assert found[1] == pytest.approx(weights, abs=1e-6)


def test_other_goals():
    def time(**goal):
        return theory.characteristic_time(G1, "gaussian", **goal)[0]

    assert (time(epsilon=0.1), time(top=2)) == pytest.approx((176.715, 3345.73), rel=5e-6)
    assert time(threshold=0.9) == pytest.approx(200 + 800 + 200 + 50)


@given(
    st.lists(st.integers(1, 99), min_size=2, max_size=6, unique=True),
    st.sampled_from(list(DIVERGENCES)),
    st.integers(0, 2**32 - 1),
)
def test_the_weights_reach_the_time_and_no_others_do_better(percents, family, seed):
    means, d = np.sort(percents)[::-1] / 100, DIVERGENCES[family]

    def time(w):
        pooled = (w[0] * means[0] + w[1:] * means[1:]) / (w[0] + w[1:])
        return w.sum() / (w[0] * d(means[0], pooled) + w[1:] * d(means[1:], pooled)).min()

    least, weights = theory.characteristic_time(means, family)
    assert time(weights) == pytest.approx(least, rel=1e-7)
    nearby = np.log(weights) + np.random.default_rng(seed).normal(0, 0.05, len(means))
    found = optimize.minimize(lambda x: time(np.exp(x)), nearby, method="Nelder-Mead")
    assert found.fun >= least * (1 - 1e-7)


@pytest.mark.parametrize(
    ("means", "message"),
    [([0.5, 0.5, 0.1], "tie"), ([0.5], "nothing to choose"), ([1.5, 0], r"means\[0\]")],
)
def test_means_with_no_answer_are_refused(means, message):
    for function in (theory.characteristic_time, theory.fixed_sample_size):
        with pytest.raises(ValueError, match=message):
            function(means)


@pytest.mark.parametrize("rates", [[0.035, 0.03], [0.3, 0.25, 0.2, 0.1]])
def test_the_fixed_size_has_its_power(rates):
    n, rng = theory.fixed_sample_size(rates), np.random.default_rng(0)
    best, second = rng.binomial(n, rates[:2], (100_000, 2)).T / n
    z = (best - second) / np.sqrt((best * (1 - best) + second * (1 - second)) / n)
    power = np.mean(z > stats.norm.isf(0.025 / (len(rates) - 1)))
    assert power == pytest.approx(0.8, abs=4 * math.sqrt(0.16 / 100_000))


def test_the_fixed_size_lets_an_exact_test_reject():
    n = theory.fixed_sample_size([0, 1])
    assert [stats.fisher_exact([[m, 0], [0, m]]).pvalue <= 0.05 for m in (n - 1, n)] == [
        False,
        True,
    ]
