import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from jaxbandit import theory
from tests.support import agrees, standard_error

SIGMAS = pytest.mark.parametrize("sigma", [0.1, 1.0, 5.0])
SIGNALS, SIZES, DIMS = st.floats(0, 12), st.integers(1, 10**6), st.integers(1, 10**5)
SLACK = 1 + 1e-8


@SIGMAS
def test_reference_risks(sigma):
    s = sigma * np.array([1, 2, 1.5, 3])
    assert theory.plug_in_risk(s, [10, 20, 1, 50], [5, 100, 1, 1000], sigma) == pytest.approx(
        [0.2052178, 0.0921757, 0.1246880, 0.0476365], abs=5e-8
    )
    assert theory.nearest_mean_risk(s[:2], [10, 6], [5, 30], sigma) == pytest.approx(
        [0.2161012, 0.1114602], abs=5e-8
    )


@SIGMAS
@pytest.mark.parametrize(
    ("s", "n", "dim", "error", "recovery"),
    [
        (1, 20, 5, 0.1724174, 0.0238246),
        (2, 50, 100, 0.0497639, 0.0809833),
        (0.3, 7, 3, 0.3228382, 0.0318418),
    ],
)
def test_reference_law_of_algorithm_4(s, n, dim, error, recovery, sigma):
    case = s * sigma, n, dim, sigma
    law = theory.symmetric_pair_error_law(*case)
    assert theory.symmetric_pair_error(*case) == pytest.approx(error, abs=5e-8)
    assert theory.symmetric_pair_recovery(*case) == pytest.approx(recovery, abs=5e-8)
    assert [law.sum(), law[0], law @ np.arange(len(law)) / n] == pytest.approx(
        [1, recovery, error], abs=5e-8
    )


@SIGMAS
def test_reference_values_of_algorithm_5(sigma):
    case = {"n_arms": 1200, "dim": 10, "delta": 0.01, "n_groups": 3, "sigma": sigma}
    assert theory.representatives_sizes(1200, 3, 0.01) == (61, 19, 400)
    assert theory.representatives_separation(**case) / sigma == pytest.approx(3.115464, abs=5e-7)
    bound = theory.representatives_error_bound(3.2 * sigma, **case)
    assert bound == pytest.approx(0.032181, abs=5e-7)


@pytest.mark.parametrize(
    ("s", "v1", "v2", "dim"),
    [(0.2, 1, 1, 2), (1, 0.1, 3, 3), (8, 1, 0.5, 2), (12, 1, 0.2, 40), (6, 1, 0.5, 20_000)],
)
def test_inner_product_against_two_noncentral_chi_squares(s, v1, v2, dim):
    plus, minus = (
        stats.ncx2(dim, (s * (v1**-0.5 + e * v2**-0.5)) ** 2 / 2 + 1e-99) for e in (1, -1)
    )
    top = plus.isf(1e-12) + minus.isf(1e-12)
    x = np.linspace(0, top, 20_001)[1:]
    expected = integrate.simpson(np.r_[0, plus.cdf(x) * minus.pdf(x)], x=np.r_[0, x])
    exact = theory.negative_inner_product_probability(s, v1, v2, dim)
    assert exact == pytest.approx(expected, rel=1e-6, abs=0)
    assert exact <= theory.negative_inner_product_bound(s, v1, v2, dim)


def test_limits_of_the_plug_in():
    assert theory.plug_in_risk([0.0, 1e300], 5, 3).tolist() == pytest.approx([0.5, 0])
    assert theory.plug_in_risk(10.0, 10**15, 2) == pytest.approx(stats.norm.sf(10), rel=1e-9, abs=0)
    assert theory.plug_in_risk(1.0, 10**9, 10**9) == pytest.approx(stats.norm.sf(0.5**0.5), 1e-6)


@given(SIGNALS, SIZES, DIMS)
def test_theorems_32_to_34(s, n, d):
    chain = [
        theory.plug_in_risk_lower_bound(s, n, d),
        theory.plug_in_risk_lower_bound(s, n, d, sharp=True),
        theory.plug_in_risk(s, n, d),
        theory.plug_in_risk_bound(s, n, d, sharp=True),
        (theory.plug_in_risk_bound(s, n, d) / 2) ** 1.6,
    ]
    assert np.all(chain[:-1] <= np.multiply(chain[1:], SLACK))
    sharp = theory.nearest_mean_risk_bound(s, 2 * n, d)
    assert theory.nearest_mean_risk(s, 2 * n, d) <= sharp
    assert sharp <= theory.nearest_mean_two_class_bound(s, 2 * n, d)


@given(SIGNALS, SIZES, DIMS, st.integers(2, 1000))
def test_theorems_36_to_38(s, m, d, k):
    exact = theory.simplex_bayes_risk(s, k)
    assert theory.collinear_bayes_risk(s, k) <= 2 * theory.two_class_bayes_risk(s)
    assert stats.norm.sf(s) / SLACK <= exact <= SLACK * theory.known_centers_risk_bound(s, k)
    assert exact <= theory.simplex_bayes_risk_bound(s, k)
    sharp = theory.nearest_mean_risk_bound(s, m * k, d, k)
    assert exact <= sharp <= theory.nearest_mean_simple_bound(s, m * k, d, k)


@given(SIGNALS, st.integers(2, 10**5), DIMS)
def test_lemma_40(s, n, d):
    sharp = theory.symmetric_pair_error_bound(s, n, d, sharp=True)
    assert theory.symmetric_pair_error(s, n, d) / SLACK <= sharp
    assert sharp <= theory.symmetric_pair_error_bound(s, n, d)
    assert theory.symmetric_pair_recovery(s, n, d) >= 1 - n * sharp - 1e-9
    assert theory.symmetric_pair_recovery_bound(s, n, d) <= 1 - n * sharp


@given(SIZES, DIMS, st.floats(1e-9, 0.9), st.integers(2, 50), st.floats(0.01, 100))
def test_separations_meet_their_level(n, d, delta, k, sigma):
    length = theory.plug_in_separation(n, d, delta, sigma)
    assert theory.plug_in_risk_bound(length, n, d, sigma, sharp=True) / delta == pytest.approx(1)
    length = theory.nearest_mean_separation(n * k, d, delta, k, sigma)
    assert theory.nearest_mean_risk_bound(length, n * k, d, k, sigma) / delta == pytest.approx(1)
    length = theory.known_centers_separation(k, delta, sigma)
    assert theory.known_centers_risk_bound(length, k, sigma) <= delta
    length = theory.symmetric_pair_separation(n + 1, d, delta, sigma)
    assert n * theory.plug_in_risk(length, n + 2, d, sigma) <= delta


def test_lemma_31_against_sampling():
    estimates = [0.6, 0] + 2 / np.sqrt(5) * np.random.default_rng(0).standard_normal((50_000, 2))
    differ = estimates @ [np.cos(2.5), np.sin(2.5)] > 0
    exact = theory.plug_in_disagreement(0.6, 5, 2.5, sigma=2.0)
    assert agrees(differ.mean(), exact, standard_error(differ))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.plug_in_risk(-1.0, 10, 5), "separation must be at least 0"),
        (lambda: theory.plug_in_risk(1.0, 10, 5, sigma=0), "sigma must be positive"),
        (lambda: theory.plug_in_risk_bound(1.0, 2.5, 5), "n_train must hold whole numbers"),
        (lambda: theory.nearest_mean_risk(1.0, 5, 5), "multiple of 2"),
        (lambda: theory.nearest_mean_simple_bound(1.0, 10, 5, 3), "multiple of 3"),
        (lambda: theory.symmetric_pair_error(1.0, 1, 5), r"n_arms must be in \[2,"),
        (lambda: theory.representatives_sizes(60, 3, 0.01), "draws 61 distinct arms"),
        (lambda: theory.representatives_error_bound(3.1, 1200, 10, 0.01, 3), "at least 3.115464"),
    ],
)
def test_input_outside_the_hypotheses_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
