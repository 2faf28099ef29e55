import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxbandit as jb
from jaxbandit import bandits
from jaxbandit.policies import UCB1, Uniform
from tests.policies.table import CASES, first_departure
from tests.step.own import Forgetful, Perturbed
from tests.support import agrees, standard_error

COINS = bandits.Bernoulli([0.6, 0.5, 0.2])
KEY = jax.random.key(0)
KEYS = jax.random.split(KEY, 1000)


def many(bandit, policy, horizon):
    return jax.jit(jax.vmap(lambda key: jb.rollout(bandit, policy, horizon, key)))(KEYS)


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.thorough
def test_a_run_follows_the_rule_and_its_fields_agree(x64):
    case = CASES["UCB1"]
    with jax.enable_x64(x64), jax.numpy_rank_promotion("raise"):
        trace = jb.rollout(COINS, case.policy, 300, KEY)
        counts, t = trace.state.counts.tolist(), float(trace.state.t)
    arms, rewards = np.asarray(trace.arms), np.asarray(trace.rewards)
    assert rewards.dtype == ("f8" if x64 else "f4")
    assert first_departure(case.allowed, arms, rewards, 3) is None
    np.testing.assert_allclose(trace.regret, COINS.gaps[arms].cumsum(), rtol=1e-6)
    assert (counts, t) == (np.bincount(arms).tolist(), 300)


def test_it_is_pure_and_maps_over_keys_and_fields():
    def arms(sigma, key):
        return jb.rollout(COINS, UCB1(sigma), 50, key).arms

    grid = jax.jit(jax.vmap(jax.vmap(arms, (None, 0)), (0, None)))(jnp.array([0.5, 2.0]), KEYS[:3])
    np.testing.assert_array_equal(grid[1, 2], arms(2.0, KEYS[2]))
    np.testing.assert_array_equal(grid[1, 2], arms(2.0, jax.random.key_data(KEYS[2])))
    assert len(np.unique(np.asarray(grid).reshape(6, -1), axis=0)) == 6


@pytest.mark.parametrize("policy", [Forgetful(), Perturbed()], ids=str)
@pytest.mark.thorough
def test_it_has_the_law_of_simulate(policy):
    regret = np.asarray(many(COINS, policy, 150).regret[:, -1])
    row = jb.simulate(COINS, policy, 150, 2000).summary().iloc[0]
    assert agrees(regret.mean(), row.regret, np.hypot(standard_error(regret), row.se))


def posterior(**columns):
    table = pd.DataFrame(
        {"arm": [*"aaabbb"], "y": [1.0, 2, 4, 3, 5, 6], "wins": [1, 0, 1, 0, 0, 1]}
    )
    return bandits.from_table(table, arm="arm", truth="posterior", **columns)


@pytest.mark.parametrize(
    "build",
    [
        lambda: bandits.Poisson([4.0, 30.0]),
        lambda: bandits.StudentT([1.0, 0.0], df=5),
        lambda: bandits.Empirical([[1.0, 4.0], [0.0, 1.0, 2.0]]),
        lambda: bandits.Custom(lambda key, arm: arm + jax.random.laplace(key), [0.0, 1.0]),
        lambda: bandits.FromPrior(lambda key: jax.random.uniform(key, (2,))),
        lambda: posterior(reward="y"),
        lambda: posterior(reward="wins"),
    ],
    ids=["poisson", "student", "empirical", "custom", "prior", "shifted", "rates"],
)
@pytest.mark.filterwarnings("error")
@pytest.mark.thorough(unless=r"custom")
def test_any_bandit_pays_its_means_in_float32(build):
    bandit = build()
    trace = jax.device_get(many(bandit, Uniform(), 20))
    # A prior's `means` and `gaps` come from a pilot of as many runs, hence the 1.5.
    for found, expected in [
        (trace.rewards.mean(axis=1), bandit.means.mean()),
        (trace.regret[:, -1] / 20, bandit.gaps.mean()),
    ]:
        assert agrees(found.mean(), expected, 1.5 * standard_error(found) + 1e-5)


def test_on_a_table_regret_is_against_the_best_arm_in_hindsight():
    trace = jb.rollout(
        bandits.RewardTable([[1, 0], [1, 0], [0, 1], [0, 1]]), jb.policies.ETC(2), 4, KEY
    )
    assert (trace.rewards.tolist(), trace.regret.tolist()) == ([1, 0, 0, 1], [0, 1, 1, 0])


def test_a_nan_index_raises_or_shows_as_nan_regret():
    class Broken(jb.policies.IndexPolicy):
        def index(self, stats):
            return jnp.sqrt(1 - stats.counts)

    with pytest.raises(ValueError, match="NaN index"):
        jb.rollout(COINS, Broken(), 6, KEY)
    regret = jax.jit(lambda key: jb.rollout(COINS, Broken(), 6, key).regret)(KEY)
    assert np.isnan(regret).tolist() == [False] * 4 + [True] * 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([0.5], UCB1(), 5, KEY), "bandit must"),
        ((COINS, [UCB1()], 5, KEY), "one policy"),
        ((COINS, UCB1(), 0, KEY), "horizon"),
        ((COINS, UCB1(), 2**24 + 1, KEY), "64-bit|memory"),
        ((COINS, UCB1(), 5, 0), r"jax.random.key\(0\)"),
        ((COINS, UCB1(), 5, KEYS), "jax.vmap"),
        ((bandits.Gaussian([0.0]), jb.policies.Thompson(), 5, KEY), 'family="gaussian"'),
    ],
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        jb.rollout(*arguments)


def test_rewards_that_float32_cannot_resolve_are_played_in_float64():
    far, near = (
        many(bandits.Gaussian([level + 0.5, level]), UCB1(), 200).regret[:, -1]
        for level in (1e8, 0)
    )
    assert agrees(far.mean(), near.mean(), np.hypot(standard_error(far), standard_error(near)))


def test_a_function_of_the_step_does_not_overflow():
    bandit = bandits.Drifting(lambda t: jnp.array([0.0, 1.0]) * t**2 / 60_000**2)
    run = jb.rollout(bandit, Uniform(), 60_000, KEY)
    lost = np.arange(60_000) ** 2 / 60_000**2 * (np.asarray(run.arms) == 0)
    assert (run.regret.dtype, run.regret[-1]) == (np.float32, pytest.approx(lost.sum(), rel=1e-3))


def test_a_live_policy_refuses_rewards_that_float32_cannot_tell_apart():
    policy = UCB1()
    state = policy.update(policy.init(2, 100), 0, 1e8)
    with pytest.raises(jb.InputError, match="float32 cannot tell apart"):
        policy.update(state, 1, 1e8 + 0.5)
    assert policy.update(state, 1, 2e8).means.tolist() == [1e8, 2e8]


@pytest.mark.each_jax
def test_a_wide_world_draws_under_the_callers_own_narrow_jit():
    class Drawn(jb.bandits.Environment):
        def init(self, key):
            return jax.random.uniform(key, (2,))

        def expected(self, state, t):
            return state

        def pull(self, state, t, arm, key):
            return state, state[arm] + jax.random.normal(key)

    def play(key):
        return jb.rollout(Drawn(), jb.policies.UCB1(), 10, key).rewards

    assert np.allclose(jax.jit(play)(jax.random.key(0)), play(jax.random.key(0)))
