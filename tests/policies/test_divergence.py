"""The one term of every divergence keeps its digits, whether two means are close or far apart."""

import jax
import numpy as np
import pytest

from jaxbandit._engine.compiling import on_host
from jaxbandit._families.divergences import log_ratio_term


@pytest.mark.each_jax
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_term_is_right_to_the_last_digits(dtype):
    small = np.geomspace(1e-25, 0.999999, 2000)
    excess = np.concatenate([small, -small, np.geomspace(1, 1e25, 500), [0]]).astype(dtype)
    seen, term = 1 + excess, jax.jit(log_ratio_term)
    with on_host():
        found = term(seen, np.ones_like(seen), excess)
        ends = term(*np.array([[0, 1, 0], [1, 0, 0], [-1, 1, 0]], dtype))
    expected = seen * np.log1p(excess.astype(np.float64))
    np.testing.assert_allclose(found, expected, rtol=4 * np.finfo(dtype).eps)
    assert ends.tolist() == [0, np.inf, 0]
