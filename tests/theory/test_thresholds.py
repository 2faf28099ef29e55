import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

from jaxbandit import theory

UNIT = st.floats(0.1, 1)


def eta(x, h, alpha):
    return (1 + h * np.sign(2 * x - 1) * abs(2 * x - 1) ** (1 / alpha - 1)) / 2


def ones_between(low, high, h, alpha):
    return integrate.quad(eta, low, high, (h, alpha), points=[0.5], epsabs=1e-12)[0]


@pytest.mark.parametrize(
    ("t", "h", "alpha", "n", "value", "digits"),
    [
        ([0.5, 0.6], 0.5, 1, 50, 0.00396725, 8),
        ([0.3, 0.45, 0.6, 0.8], 0.4, 1, 30, 0.0433114, 7),
        (np.linspace(0, 1, 11), 0.5, 1, 100, 0.00638541, 8),
        (np.linspace(0, 1, 11), 0.5, 0.5, 100, 0.0155081, 7),
    ],
)
def test_reference_values(t, h, alpha, n, value, digits):
    assert round(theory.threshold_holdout_excess(t, n, h, alpha), digits) == value


@pytest.mark.parametrize(
    ("alpha", "ratio"), [(1, 0.400844), (0.75, 0.293786), (0.5, 0.200687), (0.25, 0.097172)]
)
def test_reference_values_on_the_shrinking_grid(alpha, ratio):
    grid = theory.shrinking_thresholds(1000, 0.5, alpha)
    tau = theory.holdout_tsybakov_tau(1000, alpha, 0.5 * alpha)
    assert theory.threshold_excess_risk(grid[0], 0.5, alpha) == pytest.approx(tau)
    assert round(theory.threshold_holdout_excess(grid, 1000, 0.5, alpha) / tau, 6) == ratio


@given(st.floats(0, 1), UNIT, UNIT)
def test_risks_are_integrals_of_the_model(t, h, alpha):
    risk = ones_between(0, t, h, alpha) + (1 - t) - ones_between(t, 1, h, alpha)
    found = theory.threshold_bayes_risk(h, alpha) + theory.threshold_excess_risk(t, h, alpha)
    assert found == pytest.approx(risk, abs=1e-7)


@pytest.mark.parametrize(("t", "h", "alpha"), [([0.2, 0.45, 0.7], 0.6, 0.5), ([0, 0.5, 1], 1, 1)])
def test_the_law_is_that_of_every_sample_of_four(t, h, alpha):
    points = []
    for low, high in itertools.pairwise([0, *t, 1]):
        ones, above = ones_between(low, high, h, alpha), (low + high) / 2 > np.array(t)
        points += [(ones, 1 - above), (high - low - ones, 1 * above)]
    law = np.zeros(3)
    for sample in itertools.product(points, repeat=4):
        chances, errors = zip(*sample, strict=True)
        law[np.argmin(sum(errors))] += np.prod(chances)
    np.testing.assert_allclose(theory.threshold_choice_law(t, 4, h, alpha), law, atol=1e-10)


@given(st.floats(0.001, 0.5), st.integers(1, 3000), UNIT, UNIT)
def test_two_candidates_follow_the_binomial_sum(u, n, h, alpha):
    found = theory.threshold_holdout_excess([0.5, 0.5 + u], n, h, alpha)
    assert found == pytest.approx(theory.threshold_pair_excess(u, n, h, alpha), abs=1e-12)


def test_the_law_keeps_its_digits_at_a_billion_examples():
    found = theory.threshold_holdout_excess([0.5, 0.5001], 10**9, 0.003)
    assert found == pytest.approx(theory.threshold_pair_excess(1e-4, 10**9, 0.003), rel=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.threshold_choice_law([0.6, 0.4], 10, 0.5), "must increase"),
        (lambda: theory.threshold_choice_law([0, 1], 10**9, 0.5), "too long"),
        (lambda: theory.shrinking_thresholds(7, 0.5), "at least 8"),
        (lambda: theory.threshold_excess_risk(0.5, 0), "margin"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
