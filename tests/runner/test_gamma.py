import numpy as np
import pytest
from scipy import stats

from jaxbandit._engine.compiling import pinned_settings
from jaxbandit._engine.runner.job import Chunk
from jaxbandit._engine.streams import quick_log
from jaxbandit._engine.variates import beta_log_odds, beta_odds, gamma, log_gamma
from tests.support import agrees


def draws(sampler, shapes, runs):
    with pinned_settings():
        columns = np.repeat(np.array(shapes, "f4")[:, None], runs, axis=1)
        return np.asarray(sampler(Chunk(np.uint64(0), 0, runs).streams(), columns), float)


def test_gamma_draws_have_their_law_and_are_independent():
    shapes = [1, 1.5, 2, 10, 1e3, 1e5, 1e7] * 3
    rows = draws(gamma, shapes, 100_000)
    levels = stats.gamma(np.array(shapes)[:, None]).cdf(rows)
    assert stats.kstest(levels, "uniform", axis=1).pvalue.min() > 1e-5
    assert np.abs(np.corrcoef(levels) - np.eye(21)).max() < 5 / np.sqrt(100_000)
    assert stats.kstest(rows[0], stats.gamma(1.02).cdf).pvalue < 1e-5


def test_a_run_does_not_depend_on_its_neighbours():
    np.testing.assert_allclose(draws(gamma, [1] * 21, 64)[:, :8], draws(gamma, [1] * 21, 8), 1e-4)


@pytest.mark.parametrize("shape", [1e-3, 0.5, 7.0])
def test_log_gamma(shape):
    assert (
        stats.kstest(draws(log_gamma, [shape], 100_000)[0], stats.loggamma(shape).cdf).pvalue > 1e-4
    )


def test_beta_draws_have_their_law_in_the_tails_too_and_are_independent():
    a, b = np.array([[1, 1, 2, 1, 30, 1e6, 1] * 3, [1, 2, 1, 1e4, 4, 3e6, 1] * 3])[..., None]
    odds = draws(lambda keys, x: beta_odds(keys, x, np.float32(b + 0 * x)), a[:, 0], 100_000)
    levels = stats.betaprime(a, b).cdf(odds)
    assert stats.kstest(levels, "uniform", axis=1).pvalue.min() > 1e-5
    assert np.abs(np.corrcoef(levels) - np.eye(21)).max() < 5 / np.sqrt(100_000)
    for tail in (levels, 1 - levels):
        assert agrees((tail < 1e-3).mean(), 1e-3, np.sqrt(1e-3 / levels.size))
    assert stats.kstest(odds[0], stats.betaprime(1.03, 1).cdf).pvalue < 1e-5


def test_log_odds_of_small_shapes():
    (logs,) = draws(lambda keys, a: beta_log_odds(keys, a, 3 * a), [0.2], 100_000)
    assert stats.kstest(np.exp(logs), stats.betaprime(0.2, 0.6).cdf).pvalue > 1e-4


def test_the_quick_logarithm_has_the_precision_of_float32():
    x = np.concatenate([np.geomspace(1e-37, 1e38, 9000), np.linspace(0.5, 2, 9000)]).astype("f4")
    np.testing.assert_allclose(quick_log(x), np.log(x.astype(float)), rtol=3e-7)
