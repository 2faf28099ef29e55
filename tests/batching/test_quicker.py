"""The forms that replace slow primitives."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special, stats

from jaxbandit._engine.batching.runs_last import across_runs
from jaxbandit._engine.batching.state import PerRun
from jaxbandit._engine.compiling import on_host

pytestmark = pytest.mark.each_jax


def by_run(function):
    kernel = jax.jit(lambda x: across_runs(function, PerRun(x)))

    def call(values):
        with on_host():
            return jax.tree.map(np.asarray, jax.tree.leaves(kernel(values)))

    return call


ELEMENTARY = by_run(lambda x: (jnp.log(x), jax.lax.erf_inv(x), jnp.abs(x) ** -0.5))
REDUCED = by_run(lambda x: (x.argmax(), x.argmin(), x.sum(), x.max(), np.eye(3, 7, 2) @ x[:7]))


@given(arrays(float, 16, elements=st.floats(allow_subnormal=False) | st.floats(0.5, 1)))
def test_elementary_functions_are_right_to_the_last_digits(x):
    x = np.append(x, [0, 1, -1, 1 - 2**-53, np.inf, np.nan])
    with np.errstate(all="ignore"):
        expected = np.log(x), special.erfinv(x), np.abs(x) ** -0.5
    np.testing.assert_allclose(ELEMENTARY(x), expected, rtol=1e-13, atol=1e-300)


@given(
    arrays(float, (37, 4), elements=st.sampled_from([-1, 0, 2, -np.inf, np.nan]), fill=st.just(1))
)
def test_long_reductions_keep_the_first_tie_and_nan(x):
    with np.errstate(all="ignore"):
        expected = x.argmax(0), x.argmin(0), x.sum(0), x.max(0), np.eye(3, 7, 2) @ x[:7]
    for found, right in zip(REDUCED(x), expected, strict=True):
        np.testing.assert_array_equal(found, right)


def test_jax_randoms_gamma_and_beta_keep_their_laws():
    def draws(seed):
        first, second = jax.random.split(jax.random.fold_in(jax.random.key(0), seed))
        return jax.random.gamma(first, np.array([0.3, 7, 0, np.nan])), jax.random.beta(second, 2, 5)

    (small, large, zero, nan), beta = by_run(draws)(np.arange(20_000, dtype="u4"))
    assert (zero.max(), np.isnan(nan).all()) == (0, True)
    for values, law in (small, stats.gamma(0.3)), (large, stats.gamma(7)), (beta, stats.beta(2, 5)):
        assert (
            stats.kstest(values, law.cdf).pvalue > 1e-4 > stats.kstest(1.2 * values, law.cdf).pvalue
        )
