import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jaxbandit import theory


def test_values_worked_by_hand():
    n, mean, sure = 1000, np.log(8) + 1, np.log(8 / 0.1)
    slow = theory.holdout_slow_bound
    assert slow(n, 8, best_excess=0.1) == pytest.approx(0.1 + np.sqrt(np.log(8) / 2000))
    assert slow(n, 8, printed=True) == pytest.approx(2 * slow(n, 8))
    assert theory.holdout_excess_tail(n, 8, slow(n, 8, delta=0.1)) == pytest.approx(0.1)
    small = theory.holdout_small_risk_bound
    assert small(n, 8, 0.03, a=0.5) == pytest.approx(64 * mean / 3000 + 0.04)
    assert small(n, 8, 0.03, a=0.5, delta=0.1) == pytest.approx(64 * sure / 3000 + 0.06)
    for level, delta in (mean, None), (sure, 0.1):
        found = theory.holdout_noise_bound(n, 8, 0.01, best_excess=0.1, theta=0.5, delta=delta)
        assert found == pytest.approx(1.5 * (0.1 + (8 / 3000 + 0.08) * level))


@given(st.integers(1, 10**6), st.floats(0, 0.5), st.floats(1e-6, 1), st.sampled_from([None, 0.05]))
def test_free_parameters_are_optimised(n, risk, tau, delta):
    grid = np.r_[np.geomspace(1e-4, 0.1, 60), np.linspace(0.1, 0.999, 40)]
    for bound, value, free in (
        (theory.holdout_small_risk_bound, risk, "a"),
        (theory.holdout_noise_bound, tau, "theta"),
    ):
        shared = {"best_excess": risk / 2, "delta": delta}
        least = min(bound(n, 5, value, **shared, **{free: x}) for x in grid)
        assert 0.99 * least <= bound(n, 5, value, **shared) <= least * (1 + 1e-12)


@given(st.floats(0.01, 1), st.floats(0.001, 5))
def test_tau_is_solved_as_in_closed_form(alpha, scale):
    n = [1, 100, 10**12]
    solved = theory.holdout_tau(n, lambda r: (r / scale) ** (alpha / 2))
    np.testing.assert_allclose(solved, theory.holdout_tsybakov_tau(n, alpha, scale), rtol=1e-9)


def test_tau_for_a_w_that_is_no_power():
    def w(r):
        return min(1, 0.05 + np.sqrt(3 * r))

    tau = theory.holdout_tau(400, w)
    assert w(tau) == pytest.approx(20 * tau)
    assert theory.holdout_tau(400, lambda r: 1) == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("w", "message"),
    [(lambda r: r, "√x increases"), (lambda r: 2 - r, "decreases"), (lambda r: 0, "positive")],
)
def test_a_w_outside_the_hypotheses_is_refused(w, message):
    with pytest.raises(ValueError, match=message):
        theory.holdout_tau(100, w)


def test_bounds_in_probability_hold_for_the_exact_law():
    t = np.array([0.1, 0.35, 0.48, 0.6, 0.9])
    for h, alpha, n in itertools.product([0.2, 1], [0.4, 1], [3, 40, 1000]):
        law = theory.threshold_choice_law(t, n, h, alpha)
        excess = theory.threshold_excess_risk(t, h, alpha)
        risk = theory.threshold_bayes_risk(h, alpha) + excess.min()
        tau = theory.holdout_tsybakov_tau(n, alpha, h * alpha)
        shared = {"best_excess": excess.min(), "delta": 0.2}
        least = min(
            theory.holdout_slow_bound(n, 5, **shared),
            theory.holdout_small_risk_bound(n, 5, risk, **shared),
            theory.holdout_noise_bound(n, 5, tau, **shared),
        )
        assert law[excess > least].sum() <= 0.2


def test_the_printed_tail_is_false():
    """Two opposite rules, of risks 0.4 and 0.6."""
    truth, printed = stats.binom.sf(50, 101, 0.4), 4 * np.exp(-2 * 101 * 0.19**2)
    assert (round(truth, 4), round(printed, 4)) == (0.0209, 0.0027)
    assert truth < theory.holdout_excess_tail(101, 2, 0.19)


def test_the_printed_noise_condition_is_too_weak():
    """For a constant X, Var 1{f ≠ f*} is 0, so the print allows τ* = 0."""
    n = 10_001
    truth = 0.01 * stats.binom.cdf(5000, n, 0.505)
    assert round(truth, 5) == 0.00159
    assert theory.holdout_noise_bound(n, 2, tau=0, theta=0.999999) < 0.00091
    assert truth < theory.holdout_noise_bound(n, 2, theory.holdout_tsybakov_tau(n, 1, 0.01))


def test_the_printed_equation_for_tau_has_no_root():
    n, grid = 100, np.geomspace(1e-12, 1e12, 500)

    def w(r):
        return np.sqrt(r / 0.5)

    assert np.all(w(grid) < np.sqrt(n * grid))
    assert theory.holdout_tau(n, w) == pytest.approx(1 / (n * 0.5))


def test_the_printed_tau_is_inverted():
    n, alpha, h = 1000, 0.5, 0.3
    printed = (1 / (n * h**alpha)) ** (-1 / (2 - alpha))
    assert theory.holdout_tau(n, lambda r: (r / h) ** (alpha / 2)) == pytest.approx(1 / printed)


def test_it_is_log_n_candidates_that_gives_the_vapnik_rate():
    n, v = 1000, 3
    rate = np.sqrt(v * np.log(n) / (2 * n))
    assert theory.holdout_slow_bound(n, n**v) == pytest.approx(rate)
    assert theory.holdout_slow_bound(n, round(v * np.log(n))) < rate / 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.holdout_slow_bound(10, 1), "n_candidates"),
        (lambda: theory.holdout_slow_bound(10, 2, delta=0.1, printed=True), "printed"),
        (lambda: theory.holdout_small_risk_bound(10, 2, 0.1, best_excess=0.2), "best_excess"),
        (lambda: theory.holdout_noise_bound(10, 2, 0.1, theta=1), "theta"),
        (lambda: theory.holdout_tsybakov_tau(10, 1.5, 1), "alpha"),
    ],
)
def test_input_outside_the_hypotheses_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
