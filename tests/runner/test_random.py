import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxbandit._engine.compiling import pinned_settings
from jaxbandit._engine.runner.job import Chunk
from jaxbandit._engine.streams import Stream, threefry

STREAM = Stream(np.uint32(1), np.uint32(2))


@pytest.fixture(autouse=True)
def _as_in_a_kernel():
    with pinned_settings():
        yield


def testthreefry_matches_its_authors_known_answer():
    words = jnp.array([0x13198A2E, 0x03707344, 0x243F6A88, 0x85A308D3], jnp.uint32)
    assert [int(word) for word in threefry(*words)] == [0xC4923A9C, 0x483DF7A0]


def test_addresses_that_differ_only_in_high_bits_differ():
    positions, channels = jnp.array([1, 2**32 + 1, 1]), jnp.array([0, 0, 1])
    assert len(set(STREAM.at(positions, channels).high.tolist())) == 3


def test_a_runs_stream_does_not_depend_on_its_chunk():
    wide, narrow = (Chunk(np.uint64(7), *place).streams() for place in [(0, 16), (8, 4)])
    np.testing.assert_array_equal(np.array(wide)[:, 8:12], narrow)


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.float64])
@pytest.mark.parametrize("law", ["normal", "uniform"])
def test_laws(law, dtype):
    draws = jax.jit(lambda: getattr(STREAM, law)(jnp.arange(400_000), 0, dtype))()
    assert draws.dtype == dtype
    cdf = stats.norm.cdf if law == "normal" else stats.uniform.cdf
    assert stats.kstest(np.asarray(draws, float), cdf).pvalue > 1e-4
    assert stats.kstest(1.03 * np.asarray(draws, float), cdf).pvalue < 1e-4


def test_float32_normals_are_accurate_far_beyond_five_sigma(monkeypatch):
    halves = np.unique(np.geomspace(1, 2**31, 2000).astype(np.int64) - 1)
    words = jnp.array(2 * halves, jnp.uint32)
    monkeypatch.setattr(Stream, "at", lambda *_: Stream(words, words))
    exact = stats.norm.isf((halves + 0.5) / 2**32)
    np.testing.assert_allclose(STREAM.normal(0, 0, jnp.float32), exact, rtol=2e-6, atol=1e-6)
    assert exact[0] > 6.3
