import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from jaxbandit._engine.argmax import best_arm, random_priorities, scrambled
from jaxbandit._engine.compiling import compiled, pinned_settings, unfused
from jaxbandit._engine.runner.job import Chunk
from jaxbandit._engine.step import streams_of
from jaxbandit._engine.streams import Stream
from jaxbandit.policies import argmax


@compiled
def _chosen(scores, streams):
    priorities = random_priorities(streams.common, 0, jnp.arange(len(scores)), len(scores))
    own = jax.vmap(scrambled, (None, 0), 1)(priorities, streams.ties.cheap_bits(jnp.array(0)))
    return best_arm(scores, unfused(own))


def choose(scores):
    return _chosen(scores, streams_of(Chunk(np.uint64(1), 0, scores.shape[1])))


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


@pytest.mark.thorough
@pytest.mark.parametrize("n_arms", [4, 300])
def test_argmax_is_uniform_over_ties_even_for_keys_in_sequence(n_arms):
    values, keys = np.arange(n_arms) % 4 != 1, jax.vmap(jax.random.key)(jnp.arange(20_000))
    counts = np.bincount(jax.jit(jax.vmap(argmax, (None, 0)))(values, keys), minlength=n_arms)
    assert not counts[~values].any()
    assert stats.chisquare(counts[values]).pvalue > 1e-4


def test_argmax_tells_large_integers_apart_and_refuses_what_has_no_largest():
    key = jax.random.key(0)
    assert argmax(np.arange(4) + 2**30, key) == 3
    assert jax.jit(argmax)(np.array([0.0, np.nan]), key) == -1
    for values, words in [([0.0, np.nan], "NaN"), ([[1.0]], "each arm"), ([], "each arm")]:
        with pytest.raises(ValueError, match=words):
            argmax(values, key)


@given(arrays("f4", 10, elements=st.sampled_from([-np.inf, -0.0, 0.0, 2.0, np.inf, np.nan])))
def test_light_scores_give_the_same_arm(scores):
    priorities = random_priorities(Stream(np.uint32(1), np.uint32(2)), 0, jnp.arange(10), 10)
    assert best_arm(scores, priorities, light=True) == best_arm(scores, priorities)
