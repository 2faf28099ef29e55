import numpy as np
import pytest
from scipy import stats

from jaxbandit._engine.compiling import pinned_settings
from jaxbandit._engine.runner.job import Chunk
from jaxbandit._engine.variates import gamma, log_gamma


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


@pytest.mark.thorough
def test_a_run_does_not_depend_on_its_neighbours():
    np.testing.assert_allclose(draws(gamma, [1] * 21, 64)[:, :8], draws(gamma, [1] * 21, 8), 1e-4)


@pytest.mark.parametrize("shape", [1e-3, 0.5, 7.0])
def test_log_gamma(shape):
    assert (
        stats.kstest(draws(log_gamma, [shape], 100_000)[0], stats.loggamma(shape).cdf).pvalue > 1e-4
    )
