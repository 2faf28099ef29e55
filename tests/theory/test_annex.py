import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from jaxbandit import theory

LAWS = st.lists(st.integers(0, 50), min_size=2, max_size=5).filter(any)


@given(st.floats(0, 2), st.integers(1, 100), st.floats(0.5, 10))
def test_subgaussian_tail_is_within_a_polynomial_of_the_gaussian_one(epsilon, n, sigma):
    z = epsilon * np.sqrt(n) / sigma
    bound = theory.subgaussian_tail_bound(epsilon, n, sigma)
    assert stats.norm.sf(z) <= bound <= 3 * (1 + z) * stats.norm.sf(z)


@given(st.integers(1, 300), st.floats(0.01, 0.99))
def test_binomial_tails(n, p):
    law, mean = stats.binom(n, p), n * p
    above = np.arange(np.floor(mean) + 1, n + 1)
    assert np.all(law.sf(above - 1) <= theory.bounded_mean_tail_bound(3 * (above / n - p), n, 2, 5))
    assert np.all(law.sf(above) <= theory.chernoff_upper_tail_bound(mean, above / mean - 1))
    delta = np.linspace(0.01, 0.99, 50)
    lower = theory.chernoff_lower_tail_bound(mean, delta)
    assert lower == pytest.approx((np.exp(-delta) / (1 - delta) ** (1 - delta)) ** mean, 1e-6, 0)
    assert np.all(law.cdf(np.ceil((1 - delta) * mean) - 1) <= lower)
    assert np.all(lower <= theory.chernoff_lower_tail_bound(mean, delta, simple=True))


def test_the_numerical_constant_of_chernoffs_simple_form():
    delta = np.geomspace(1.01, 1e6, 5000)
    full, simple = (theory.chernoff_upper_tail_bound(1e-5, delta, simple=s) for s in (False, True))
    assert 0.7 * (np.log(full) / np.log(simple)).min() == pytest.approx(0.7074, abs=5e-5)


@given(st.integers(1, 200), st.floats(0.01, 50))
def test_chi_square_tails(d, x):
    quadratic = d + theory.gaussian_quadratic_form_threshold(3 * np.eye(d), x) / 3
    assert stats.chi2.logsf([theory.chi_square_threshold(d, x), quadratic], d).max() <= -x


def test_forms_against_sampling():
    rng, x = np.random.default_rng(0), np.array([0.2, 1, 3])
    a, (u, v) = rng.standard_normal((30, 30)), rng.standard_normal((2, 10_000, 30))
    s = a + a.T
    quadratic, bilinear = (u @ s * u).sum(axis=1) - np.trace(s), (u @ a * v).sum(axis=1)
    for values, limit in (
        (quadratic, theory.gaussian_quadratic_form_threshold(s, x)),
        (bilinear, theory.gaussian_bilinear_form_threshold(a, x)),
    ):
        assert np.all((values[:, None] > limit).mean(axis=0) <= np.exp(-x))


def test_thresholds_worked_by_hand():
    matrix = np.diag([3.0, -4.0])  # its norms are 5 and 4
    assert theory.gaussian_quadratic_form_threshold(matrix, [1 / 8, 2]) == pytest.approx([5, 64])
    assert theory.gaussian_bilinear_form_threshold(matrix, [1 / 4, 2]) == pytest.approx([5, 32])


@given(LAWS)
def test_huffman_codes_are_the_best_prefix_codes(masses):
    p = np.divide(masses, sum(masses))
    words = theory.huffman_code(p)
    assert not any(a.startswith(b) for a, b in itertools.permutations(words, 2))
    lengths = np.array(list(itertools.product(range(1, 5), repeat=len(p))))
    best = (lengths[(0.5**lengths).sum(axis=1) <= 1] @ p).min()  # Kraft's inequality
    assert theory.huffman_length(p) == pytest.approx(best)
    low, high = theory.huffman_length_bounds(p)
    assert low - 1e-12 <= best <= high
    assert theory.entropy(p) == pytest.approx(stats.entropy(p))


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("separation", [0.05, 1.4])
def test_posterior_against_the_integral_over_the_sphere(dim, separation):
    first, others = np.split(np.random.default_rng(dim).standard_normal((7, dim)), [3])
    if dim == 3:
        sphere, weights = integrate.lebedev_rule(47)
    else:
        angles = np.linspace(0, 2 * np.pi, 2 if dim == 1 else 200, endpoint=False)
        sphere, weights = np.array([np.cos(angles), np.sin(angles)])[:dim], np.ones(len(angles))
    scaled = separation * sphere / 0.9**2
    anchor, each = first.sum(axis=0) @ scaled, others @ scaled
    rest = np.cosh(each).prod(axis=0) / np.cosh(each)
    same, opposite = ((np.cosh(anchor + e * each) * rest) @ weights for e in (1, -1))
    posterior = theory.symmetric_pair_posterior(first, others, separation, sigma=0.9)
    assert posterior == pytest.approx(same / (same + opposite), rel=1e-7)


@given(st.integers(1, 2000), st.floats(0.1, 30))
def test_algorithm_4_is_bayes_given_one_other_arm(dim, separation):
    first, other = np.split(np.random.default_rng(dim).standard_normal((4, dim)), [3])
    posterior = theory.symmetric_pair_posterior(first, other, separation)
    assert np.sign(posterior - 0.5) == np.sign(other @ first.sum(axis=0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.subgaussian_tail_bound(-0.1), "epsilon must be at least 0"),
        (lambda: theory.bounded_subgaussian_sigma(1, 0), "high must exceed low"),
        (lambda: theory.gaussian_quadratic_form_threshold([[0, 1], [0, 0]], 1), "symmetric"),
        (lambda: theory.chernoff_lower_tail_bound(5, 1.0), "strictly between 0 and 1"),
        (lambda: theory.chernoff_upper_tail_bound(5, 0.5, simple=True), "delta above 1"),
        (lambda: theory.huffman_code([0.5, 0.4]), "add up to 1"),
        (lambda: theory.symmetric_pair_posterior([[1.0]], np.ones((19, 1)), 1), "at most 18"),
        (lambda: theory.symmetric_pair_posterior([[1.0]], [[1.0, 2.0]], 1), "same columns"),
    ],
)
def test_input_outside_the_hypotheses_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
