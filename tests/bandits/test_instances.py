"""A user's own law, a fresh instance for each run, and a fixed table."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxbandit as jb
from jaxbandit.bandits import Custom, FromPrior, RewardTable, from_table
from jaxbandit.policies import ETC, Exp3, Greedy, Uniform
from tests.support import agrees, shared_data


def normal(key, arm):
    return 0.5 * (arm == 0) + jax.random.normal(key)


def test_a_custom_law_has_the_regret_of_the_built_in_one(tmp_path):
    result = jb.simulate(Custom(normal, [0.5, 0]), ETC(20), 1000, 4000)
    assert agrees(result.regret[0, -1], 37.323112, result.regret_se[0, -1])
    result.save(tmp_path / "r.nc")
    assert repr(jb.load(tmp_path / "r.nc")) == repr(result)


def test_faults_of_a_custom_law_are_reported():
    with pytest.warns(UserWarning, match=r"means\[0\] is 0.9"):
        Custom(normal, [0.9, 0])
    with pytest.raises(ValueError, match="one number"):
        Custom(lambda key, arm: jnp.ones(2), [1])
    rarely_nan = Custom(lambda key, arm: jnp.sqrt(4.4 + jax.random.normal(key)), [2.08])
    with pytest.raises(ValueError, match="NaN, infinite or out of its range"):
        jb.simulate(rarely_nan, Greedy(), 10_000, 256)


def test_bayesian_regret_under_a_uniform_prior():
    bandit = FromPrior(lambda key: jax.random.uniform(key, (2,)))
    result = jb.simulate(bandit, {"even": Uniform(), "etc": ETC(1)}, 10, 8000, device="cpu")
    # The gap D has mean 1/3, and one pull of each arm errs with probability (1 − D)/2.
    assert agrees(
        result.regret[:, -1], [5 / 3, 1 / 3 + 8 * (1 / 3 - 1 / 6) / 2], result.regret_se[:, -1]
    )
    assert agrees(result.realised_regret[0, -1], 5 / 3, result.realised_regret_se[0, -1])
    gaps = result.final_regret.sel(policy="even") / 5
    assert set((result.final_regret.sel(policy="etc") / gaps).values.round(6)) == {
        1,
        9,
    }  # one instance
    assert result.replay("etc", run=300).regret.iloc[-1] == pytest.approx(
        result.final_regret[1, 300]
    )
    assert "Bayesian regret" in repr(result)


def test_a_prior_outside_its_family_is_refused():
    with pytest.raises(ValueError, match="bernoulli family forbids"):
        FromPrior(lambda key: jax.random.normal(key, (2,)))


def test_regret_in_hindsight_follows_the_leader_and_can_be_negative(tmp_path):
    table = pd.DataFrame({"a": [1, 0, 1, 0, 0, 0, 9], "b": [0, 1, 0, 0, 1, 1, 0]})
    result = jb.simulate(RewardTable(table), ETC(3), horizon=6, runs=2)
    assert result.regret[0].values.tolist() == [0, -1, -1, -1, -1, -1]
    assert result.summary().low.item() == -1
    assert result.arm_mean.sel(arm="b") == 0.5
    assert "best arm in hindsight" in result.plot().get_ylabel()
    result.save(tmp_path / "r.nc", raw_data=True)
    assert jb.load(tmp_path / "r.nc").replay("ETC(m=3)").reward.tolist() == [1, 1, 1, 0, 0, 1]
    with pytest.raises(ValueError, match="7 rows"):
        jb.simulate(RewardTable(table), ETC(3), horizon=8)


def test_exp3_withstands_a_switch_that_ruins_greedy():
    table = np.repeat([[1, 0], [0.4, 1]], [100, 2900], axis=0)
    exp3, greedy = jb.simulate(RewardTable(table), [Exp3(), Greedy()], 3000, 64).regret[:, -1]
    assert exp3 < 2.63 * np.sqrt(3000 * 2 * np.log(2)) < greedy


def test_the_posterior_shrinks_gaps_that_are_only_noise():
    columns = {"source": shared_data("obd_random_men.csv"), "arm": "item_id", "reward": "click"}
    observed, shrunk = from_table(**columns), from_table(**columns, truth="posterior")
    assert shrunk.means.std() < observed.means.std() / 3
    assert shrunk.means.mean() == pytest.approx(46 / 10_000, rel=0.1)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.thorough
def test_the_posterior_approaches_that_of_the_true_prior(binary):
    rng = np.random.default_rng(0)
    truth = rng.beta(8, 8, 300)
    rewards = rng.binomial(1, truth, (16, 300)) if binary else rng.normal(truth, 0.485, (16, 300))
    log = pd.DataFrame({"arm": np.tile(np.arange(300), 16), "x": rewards.ravel()})
    shrunk = from_table(log, arm="arm", reward="x", truth="posterior")
    # In both models the prior weighs as much as the 16 observations.
    assert stats.linregress(rewards.mean(axis=0), shrunk.means).slope == pytest.approx(
        0.5, abs=0.12
    )
    assert shrunk.gaps.mean() == pytest.approx(2.88 * truth.std(), rel=0.25)  # the largest of 300
