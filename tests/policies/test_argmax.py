import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from jaxbandit.montecarlo import Chunk, pinned_settings
from jaxbandit.policies._argmax import best_arm, random_priorities, scrambled


@jax.jit
def choose(scores):
    chunk = Chunk(np.uint64(1), 0, scores.shape[1])
    priorities = random_priorities(chunk.common_stream(), 0, jnp.arange(len(scores)), len(scores))
    return best_arm(scores, scrambled(priorities, chunk.streams().cheap_bits(jnp.array(0))))


@given(arrays("f4", (19, 8), elements=st.sampled_from([-np.inf, -1.0, -0.0, 0.0, 2.0, np.inf])))
def test_the_choice_has_the_highest_score(scores):
    with pinned_settings():
        assert (scores[choose(scores), np.arange(8)] == scores.max(axis=0)).all()


def test_a_nan_anywhere_gives_minus_one():
    with pinned_settings():
        assert (choose(np.where(np.eye(19), np.nan, np.inf).astype("f4")) == -1).all()


@pytest.mark.parametrize(
    ("n_arms", "tied"), [(2, [0, 1]), (10, [0, 4, 8]), (10, range(10)), (300, range(0, 300, 13))]
)
def test_ties_are_uniform_across_the_runs_of_one_step(n_arms, tied):
    scores = np.zeros((n_arms, 30_000), "f4")
    scores[list(tied)] = 1
    with pinned_settings():
        counts = np.bincount(choose(scores), minlength=n_arms)[list(tied)]
    assert counts.sum() == 30_000
    assert stats.chisquare(counts).pvalue > 1e-4
