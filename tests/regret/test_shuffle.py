"""Arms whose order differs from run to run."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit._studies.upgrading import result_from
from jaxbandit.bandits import Bernoulli, FromPrior
from jaxbandit.policies import ETC, Greedy, Policy
from tests.support import agrees

SURE = Bernoulli([0.0, 1.0, 0.0], names=["x", "y", "z"])


class First(Policy):
    def init(self, n_arms, horizon):
        return jnp.zeros(())

    def select(self, state, key):
        return jnp.int32(0)

    def update(self, state, arm, reward):
        return state


def test_the_first_place_holds_each_arm_as_often_and_the_same_for_every_policy(tmp_path):
    policies = {"first": First(), "etc": ETC(2)}
    result = jb.simulate(SURE, policies, 10, 900, times=[1], shuffle=True, keep_runs=True)
    assert agrees(result.pulls[0], 10 / 3, 10 * np.sqrt(2 / 9 / 900))
    assert result.pulls[1].values.tolist() == [2, 6, 2]
    assert (result.arm_mean.values.tolist(), result.best_arm_rate[1]) == ([0, 1, 0], 1)
    assert (result.run_regret[0, :, 0] == result.run_regret[1, :, 0]).all()
    assert (result.realised_regret == result.regret).all()
    result.save(tmp_path / "r.nc")
    lucky = int(result.final_regret[0].argmin("run"))
    assert jb.load(tmp_path / "r.nc").replay("etc", lucky).arm[1] == "y"


def test_a_leaping_test_keeps_its_order_from_round_to_round():
    result = jb.simulate(
        SURE, ETC(2), 10, 900, times=[1, 4], shuffle=True, keep_runs=True, method="leap"
    )
    first, fourth, _ = result.run_regret[0].values.T
    assert (fourth == first + 2).all()
    assert agrees(first.mean(), 2 / 3, np.sqrt(2 / 9 / 900))


def test_pulls_are_drawn_by_rank_when_each_run_has_its_own_arms():
    bandit = FromPrior(
        lambda key: jax.random.permutation(key, jnp.array([0.0, 5.0, 9.0])), "gaussian", 0.0
    )
    result = jb.simulate(bandit, Greedy(), 10, 300, times=[])
    assert agrees(result.pulls, 10 / 3, result.pulls_se)
    assert [bar.get_width() for bar in result.plot_pulls().patches] == [8, 1, 1]
    with pytest.warns(UserWarning, match="by position only"):
        result_from(result.data.drop_vars("ranked_pulls")).plot_pulls()
