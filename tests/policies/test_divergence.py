"""The logarithm inside IMED's divergence keeps its digits when two means are close."""

import jax
import numpy as np
import pytest

from jaxbandit.montecarlo import on_host
from jaxbandit.policies._families import _times_log1p


@pytest.mark.each_jax
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_logarithm_is_right_to_the_last_digits(dtype):
    small = np.geomspace(1e-25, 0.999999, 2000)
    x = np.concatenate([small, -small, np.geomspace(1, 1e25, 500), [0, -1, np.inf]]).astype(dtype)
    with on_host():
        found = jax.jit(_times_log1p)(np.full_like(x, 2), x)
        assert jax.jit(_times_log1p)(dtype(0), dtype(-1)) == 0
    with np.errstate(divide="ignore"):
        expected = 2 * np.log1p(x.astype(np.float64))
    np.testing.assert_allclose(found, expected, rtol=3 * np.finfo(dtype).eps)
