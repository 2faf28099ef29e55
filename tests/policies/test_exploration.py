"""`KLUCB` with a function for its exploration."""

import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit.policies import KLUCB

BANDIT = jb.bandits.Bernoulli([0.6, 0.5, 0.2])


def test_a_function_plays_as_the_rule_that_it_spells_out():
    policies = {
        "standard": KLUCB(),
        "log": KLUCB(exploration=jnp.log),
        "plus": KLUCB(exploration="plus"),
        "ratio": KLUCB(exploration=lambda t, counts: jnp.log(t / counts)),
    }
    standard, log, plus, ratio = jb.simulate(BANDIT, policies, 300, runs=64).final_regret.values
    # A user's function may be computed in another precision, which can turn a near tie.
    assert np.mean(log == standard) > 0.9 > 0.5 > np.mean(plus == standard)
    assert np.mean(ratio == plus) > 0.9


def test_the_index_by_hand():
    policy = KLUCB("gaussian", 2.0, lambda t: jnp.log(t) + 3 * jnp.log(jnp.log(t)))
    state = policy.update(policy.update(policy.init(2, 100), 0, 1.0), 1, 0.0)
    assert policy.index(state).tolist() == [1, 0]  # the bound is below 0 at t = 2
    state = policy.update(state, 0, 0.0)
    level = np.log(3) + 3 * np.log(np.log(3))
    np.testing.assert_allclose(
        policy.index(state), [0.5 + np.sqrt(4 * level), np.sqrt(8 * level)], 1e-5
    )


def test_a_function_is_not_taken_to_be_monotone():
    with pytest.raises(ValueError, match="leap"):
        jb.simulate(BANDIT, KLUCB(exploration=jnp.sin), 100, runs=8, method="leap")


def test_a_function_of_other_arguments_is_refused():
    with pytest.raises(TypeError, match="a function of t, or of t and counts"):
        KLUCB(exploration=lambda t, counts, n: t)
