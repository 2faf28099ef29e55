import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit.policies import UCB1, IndexPolicy, Policy
from tests.policies.table import by_index, first_departure
from tests.step.own import Forgetful, Perturbed
from tests.support import agrees

BANDIT = jb.bandits.Gaussian([0.5, 0.3, 0.0])
KEY = jax.random.key(0)


class Wary(IndexPolicy):
    def index(self, stats):
        return stats.means + jnp.sqrt((stats.variances + 1) * jnp.log(stats.t) / stats.counts)


class Broken(IndexPolicy):
    after: float = 2

    def index(self, stats):
        return jnp.sqrt(self.after - stats.counts)


class Fixed(Policy):
    arm: int

    def init(self, n_arms, horizon):
        return ()

    def select(self, state, key):
        return self.arm

    def update(self, state, arm, reward):
        return state


def test_an_own_index_gives_the_bits_of_the_built_in_one():
    class MyUCB(IndexPolicy):
        c: float = 2.0

        def index(self, stats):
            return stats.means + jnp.sqrt(self.c * jnp.log(stats.t) / stats.counts)

    result = jb.simulate(BANDIT, [MyUCB(), UCB1()], 200, 50)
    assert result.data.policy.values.tolist() == ["MyUCB(c=2.0)", "UCB1(sigma=1.0)"]
    np.testing.assert_array_equal(*result.final_regret)


def test_variances_reach_an_index():
    pulls = jb.replay(BANDIT, Wary(), 300)
    rule = by_index(lambda h: h.m + np.sqrt((h.v + 1) * np.log(h.t) / h.n))
    assert first_departure(rule, pulls.arm, pulls.reward, 3) is None


def test_a_general_policy_gets_fresh_keys_and_a_state_that_is_not_truncated():
    class Gambler(Policy):
        """Pulls at random while its winnings are not a whole number, and otherwise arm 0."""

        def init(self, n_arms, horizon):
            return 0

        def select(self, state, key):
            return jnp.where(state % 1 == 0, 0, jax.random.randint(key, (), 0, 3))

        def update(self, state, arm, reward):
            return state + reward

    result = jb.simulate(BANDIT, Gambler(), 101, 1000).data.isel(policy=0)
    assert agrees(result.pulls, np.array([1, 0, 0]) + 100 / 3, result.pulls_se)
    assert result.pulls_se[1] == pytest.approx(np.sqrt(100 * 2 / 9 / 1000), rel=0.1)


def test_numbers_and_the_horizon_are_traced_and_the_rest_recompiles(compilations):
    class Counted(IndexPolicy):
        c: float = 1.0
        style: str = "a"
        size: int = jb.static(1)

        def index(self, stats):
            return stats.means + self.c / stats.counts * jnp.ones(self.size).sum()

    jb.simulate(BANDIT, Counted(), 50, 10)
    once = len(compilations)
    jb.simulate(
        jb.bandits.Gaussian([1, 2, 3], 2), [Counted(2), Counted(np.float32(3))], 999, 600, 5
    )
    assert len(compilations) == once
    jb.simulate(BANDIT, Counted(style="b", size=2), 50, 10)
    assert len(compilations) > once


def test_a_nan_index_is_an_error_or_minus_one_under_a_trace():
    with pytest.raises(ValueError, match="NaN index"):
        jb.simulate(BANDIT, Broken(), 50, 10)
    policy = Broken(after=0)
    state = policy.update(policy.init(1, 10), 0, 1.0)
    with pytest.raises(ValueError, match="NaN index"):
        policy.select(state, KEY)
    assert jax.jit(policy.select)(state, KEY) == -1


@pytest.mark.parametrize("arm", [3, -1, 2**32])
def test_an_arm_out_of_range_is_an_error(arm):
    assert jb.simulate(BANDIT, Fixed(2), 10, 5).final_regret.values.tolist() == [[5.0] * 5]
    with pytest.raises(ValueError, match="out of range"):
        jb.simulate(BANDIT, Fixed(arm), 10, 5)


def test_mistakes_in_a_subclass_are_named():
    class Scalar(IndexPolicy):
        def index(self, stats):
            return stats.t

    with pytest.raises(ValueError, match="one number for each arm"):
        jb.simulate(BANDIT, Scalar(), 10, 5)
    with pytest.raises(TypeError, match="one integer"):
        jb.simulate(BANDIT, Fixed(1.0), 10, 5)
    with pytest.raises(TypeError, match="annotation"):
        type("Narrow", (UCB1,), {"sigma": 0.5})
    with pytest.raises(TypeError, match="annotated fields"):
        type("Manual", (UCB1,), {"__init__": lambda self: None})


def test_the_hooks_for_extra_state_do_what_overriding_does():
    class Hooked(IndexPolicy):
        def init_extra(self, stats):
            return jnp.ones_like(stats.means)

        def update_extra(self, stats, arm, reward):
            return stats.extra.at[arm].add(0.1 * (reward - stats.extra[arm]))

        def index(self, stats):
            return stats.extra

    def averages(history):
        return np.array(
            [functools.reduce(lambda a, x: a + 0.1 * (x - a), r, 1) for r in history.rewards]
        )

    for policy in (Hooked(), Forgetful()):
        pulls = jb.replay(BANDIT, policy, 200)
        assert first_departure(by_index(averages), pulls.arm, pulls.reward, 3) is None


def test_a_policy_that_restarts_gets_its_opening_pulls_again():
    class Restarting(UCB1):
        def update(self, state, arm, reward):
            after = super().update(state, arm, reward)
            return jax.lax.cond(after.t < 5, lambda: after, lambda: self.init(3, state.horizon))

    arms = jb.replay(BANDIT, Restarting(), 50).arm.to_numpy().reshape(10, 5)
    assert (np.sort(arms[:, :3]) == [0, 1, 2]).all()


def test_a_random_index_has_the_law_of_the_built_in_one():
    result = jb.simulate(BANDIT, [Perturbed(), jb.policies.Thompson("gaussian")], 200, 2048)
    regret, error = result.regret[:, -1].values, np.hypot(*result.regret_se[:, -1].values)
    assert agrees(*regret, error)
    assert not agrees(regret[0], 1.1 * regret[1], error)


def test_a_monotone_index_leaps_and_a_false_promise_is_refused():
    class Own(IndexPolicy):
        c: float = 1.0

        @jb.policies.monotone
        def index(self, stats):
            return stats.means + self.c * jnp.sqrt(2 * jnp.log(stats.t) / stats.counts)

    class Curious(IndexPolicy):
        index = jb.policies.monotone(lambda self, stats: stats.variances)

    np.testing.assert_array_equal(
        *jb.simulate(BANDIT, [Own(), UCB1()], 500, 64, method="leap").final_regret
    )
    with pytest.raises(ValueError, match="rises with an arm's count"):
        jb.simulate(BANDIT, Own(-1.0), 500, method="leap")
    with pytest.raises(AttributeError, match="not variances"):
        jb.simulate(BANDIT, Curious(), 500, method="leap")


def test_a_policy_can_refuse_a_study():
    class Paired(Fixed):
        def check_study(self, bandit, horizon):
            raise ValueError(f"{bandit.n_arms} arms are too many for {horizon} steps")

    with pytest.raises(ValueError, match="3 arms are too many for 10 steps"):
        jb.simulate(BANDIT, Paired(0), 10)


class Historian(jb.policies.Policy):
    """Greedy, on a table of all its rewards."""

    def init(self, n_arms, horizon):
        return jnp.zeros((n_arms, horizon)), jnp.zeros(n_arms, int)

    def select(self, state, key):
        rewards, counts = state
        return jb.policies.argmax(jnp.where(counts > 0, rewards.sum(axis=1) / counts, jnp.inf), key)

    def update(self, state, arm, reward):
        rewards, counts = state
        return rewards.at[arm, counts[arm]].set(reward), counts.at[arm].add(1)


class Diarist(jb.policies.Greedy):
    def init_extra(self, stats):
        return jnp.zeros(int(stats.horizon))

    def update_extra(self, stats, arm, reward):
        return stats.extra.at[stats.t.astype(int)].set(reward)


def test_the_horizon_can_be_a_shape():
    bandit, record = jb.bandits.Gaussian([0.5, 0.0, 0.2]), {"sum": lambda state: state[0].sum()}
    for horizon in (30, 90):
        own = jb.simulate(bandit, Historian(), horizon, 64, record=record)
        assert own.data["sum"][0, -1] == pytest.approx(
            0.5 * horizon - own.realised_regret[0, -1].item(), abs=1e-4
        )
    trace = jb.rollout(bandit, Diarist(), 9, jax.random.key(0))
    assert (trace.state.extra == trace.rewards).all()
