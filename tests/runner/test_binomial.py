import decimal

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jaxbandit._engine.binomial import _LogRatio, binomial
from jaxbandit._engine.compiling import pinned_settings
from jaxbandit._engine.runner.job import Chunk
from jaxbandit._engine.streams import Stream

DRAWS = 200_000


@pytest.fixture(scope="module")
def streams():
    with pinned_settings():
        return Chunk(np.uint64(1), 0, DRAWS).streams()


def draw(streams, trials, probability):
    with pinned_settings():
        arguments = (np.full(DRAWS, each, float) for each in (trials, probability))
        return np.asarray(binomial(streams, *arguments))


def fit(draws, law):
    """The p-value of a chi-squared test, in cells that reach far into both tails."""
    levels = np.r_[1e-4, 1e-3, np.linspace(0.01, 0.99, 50), 1 - 1e-3, 1 - 1e-4]
    edges = np.unique(law.ppf(levels))
    edges = edges[law.sf(edges) > 2e-5]
    observed = np.bincount(np.searchsorted(edges, draws), minlength=len(edges) + 1)
    return stats.chisquare(observed, len(draws) * np.diff(np.r_[0, law.cdf(edges), 1])).pvalue


@pytest.mark.parametrize(
    ("n", "p"),
    [
        *[(1, 0.3), (5, 0.5), (19, 0.5), (20, 0.5), (100, 0.0999), (100, 0.1), (30, 0.9)],
        *[(1000, 0.3), (1000, 0.97), (1e6, 1e-4), (1e9, 0.7), (1e12, 0.5), (1e12, 1e-3)],
        *[(1e12, 1e-12), (1e12, 9.9e-12), (1e12, 1.1e-11), (1e9, 1e-12), (1e12, 1 - 2.0**-35)],
    ],
)
def test_draws_follow_the_law(streams, n, p):
    assert fit(draw(streams, n, p), stats.binom(int(n), p)) > 1e-4


@pytest.mark.parametrize(("n", "p"), [(19, 0.495), (1000, 0.2995)])
def test_the_fit_notices_a_slightly_wrong_law(streams, n, p):
    assert fit(draw(streams, n, round(p + 1e-3, 2)), stats.binom(n, p)) < 1e-4


@pytest.mark.parametrize(("n", "p"), [(20, 0.5), (10**12, 0.3), (10**12, 2e-11)])
@pytest.mark.thorough
def test_the_log_ratio_keeps_its_digits(n, p):
    mode, spread = int((n + 1) * p), (n * p * (1 - p)) ** 0.5
    ks = np.unique(np.clip(np.rint(mode + spread * np.linspace(-5, 5, 21)), 0, n))
    with pinned_settings():
        found = _LogRatio(*map(jnp.float64, (n, p, mode)))(jnp.asarray(ks))

    def log_factorial(k):
        if k < 1000:
            return sum((decimal.Decimal(j).ln() for j in range(1, k + 1)), decimal.Decimal(0))
        x = decimal.Decimal(k)
        return (2 * x + 1) / 2 * x.ln() - x + 1 / (12 * x) + decimal.Decimal(np.log(2 * np.pi) / 2)

    def log_mass(k):
        odds = decimal.Decimal(p) / (1 - decimal.Decimal(p))
        return k * odds.ln() - log_factorial(k) - log_factorial(n - k)

    with decimal.localcontext(prec=40):
        expected = [float(log_mass(int(k)) - log_mass(mode)) for k in ks]
    np.testing.assert_allclose(found, expected, rtol=0, atol=5e-9)


@pytest.mark.parametrize(
    ("n", "p", "value"),
    [
        *[(0, 0.3, 0), (0, 1, 0), (1e12, 0, 0), (1e12, 1, 1e12), (3, 1e-12, 0)],
        *[(-1, 0.5, np.nan), (np.inf, 0.5, np.nan), (50, np.nan, np.nan), (50, 1.1, np.nan)],
    ],
)
def test_degenerate_laws(streams, n, p, value):
    np.testing.assert_array_equal(draw(streams, n, p), value)


def test_a_draw_does_not_depend_on_its_neighbours(streams):
    mixed = draw(streams, np.resize([4, 500, 1e12], DRAWS), 0.4)
    np.testing.assert_array_equal(mixed[1::3], draw(streams, 500, 0.4)[1::3])


@given(st.integers(0, 10**12), st.floats(0, 1))
def test_arguments_broadcast_and_draws_are_whole_and_in_range(n, p):
    with pinned_settings():
        trials = np.array([[n], [n % 50]])
        draws = np.asarray(
            binomial(Stream(*np.arange(16, dtype=np.uint32).reshape(2, 8)), trials, p)
        )
    assert (draws.shape, draws.dtype) == ((2, 8), np.float64)
    assert np.all((draws == np.floor(draws)) & (draws >= 0) & (draws <= trials))
