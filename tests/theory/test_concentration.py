import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from jaxbandit import theory

SIZES, RISKS = st.integers(1, 400), st.floats(0.001, 0.999)


def largest_tail(n, risk, deviation):
    law = stats.binom(n, risk)
    return np.maximum(law.sf(n * (risk + deviation)), law.cdf(np.ceil(n * (risk - deviation)) - 1))


@given(SIZES, RISKS, st.floats(0.01, 0.99))
def test_tails_lie_above_the_binomial(n, risk, a):
    t = np.linspace(0, 0.6, 31)
    truth = largest_tail(n, risk, t)
    assert np.all(truth <= theory.hoeffding_tail(n, t))
    assert np.all(truth <= theory.bernstein_tail(n, t, risk * (1 - risk)))
    assert np.all(
        theory.bernstein_tail(n, a * risk + t, risk) <= theory.bernstein_relative_tail(n, t, a)
    )


@given(SIZES, RISKS, st.floats(1e-6, 0.9))
def test_the_deviation_has_a_tail_below_delta(n, risk, delta):
    deviation = theory.bernstein_deviation(n, delta, risk * (1 - risk))
    assert theory.bernstein_tail(n, deviation, risk * (1 - risk)) <= delta


def test_values_worked_by_hand():
    assert theory.hoeffding_tail(50, 0.1) == pytest.approx(np.exp(-1))
    assert theory.bernstein_tail(100, 0.3, 0.1, bound=0.5) == pytest.approx(np.exp(-30))
    assert theory.bernstein_tail(100, 0, 0) == 1
    assert theory.bernstein_relative_tail(80, 0.2, 0.5) == pytest.approx(np.exp(-3))
    assert theory.bernstein_deviation(100, np.exp(-2), 0.25, 3) == pytest.approx(0.14)
    assert theory.union_bound([0.7, 0.6]) == 1


def test_the_maximum_of_independent_risks_comes_near_its_bound():
    n, count = 200, 50
    chances = np.diff(stats.binom.cdf(np.arange(-1, n + 1), n, 0.5) ** count)
    truth = chances @ (np.arange(n + 1) / n - 0.5)
    assert truth < theory.hoeffding_maximum_bound(n, count) < 1.3 * truth


def test_means_follow_from_tails():
    def mean(power):
        return integrate.quad(lambda t: min(1, 20 * np.exp(-3 * t**power)), 0, 20, limit=200)[0]

    assert theory.exponential_tail_mean_bound(20, 3) == pytest.approx(mean(1))
    assert mean(2) < theory.gaussian_tail_mean_bound(20, 3) < 1.05 * mean(2)


def test_the_printed_small_risk_tail_is_false():
    n, risk, t = 100, 0.01, 0.045
    printed = np.exp(-(n**2) * t**2 / (2 * (n * risk + 2 * t / 3)))
    assert printed < largest_tail(n, risk, t) < theory.bernstein_tail(n, t, risk)


@pytest.mark.parametrize(
    ("function", "arguments", "name"),
    [
        (theory.hoeffding_tail, (0, 0.1), "n"),
        (theory.hoeffding_tail, (10, -0.1), "deviation"),
        (theory.bernstein_tail, (10, 0.1, np.nan), "variance"),
        (theory.bernstein_relative_tail, (10, 0.1, 1), "a"),
        (theory.exponential_tail_mean_bound, (0.5, 1), "factor"),
    ],
)
def test_input_outside_the_hypotheses_is_refused(function, arguments, name):
    with pytest.raises(ValueError, match=f"^{name} "):
        function(*arguments)
