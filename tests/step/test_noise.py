"""The streams that a CPU makes in NumPy are those that other devices compile."""

import jax
import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from jaxbandit._engine.compiling import on_host
from jaxbandit._engine.runner.job import Chunk
from jaxbandit._engine.step import _streams_of, streams_of


@given(st.integers(0, 2**64 - 1), st.integers(0, 2**40 - 4))
@example(2**64 - 1, 2**32 - 2)
def test_streams_have_the_same_bits_in_numpy(seed, first):
    chunk = Chunk(np.uint64(seed), first, 4)
    with on_host():
        both = streams_of(chunk), _streams_of(chunk)
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b, strict=True), *both)
