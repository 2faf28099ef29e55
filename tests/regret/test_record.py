"""Curves other than regret."""

import jax
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit._studies.regret.recording import Curves
from jaxbandit._studies.regret.result import RegretResult
from jaxbandit.bandits import Bernoulli, FromPrior, RewardTable
from jaxbandit.policies import ETC, UCB1, EpsilonGreedy, Greedy
from tests.support import agrees

THREE = Bernoulli([0.6, 0.5, 0.2])


def test_the_curves_agree_with_each_other_and_change_no_bit(tmp_path):
    record = [
        "optimal_rate",
        "mean_reward",
        "arm_pulls",
        {"arm $0$": lambda state: state.counts[0]},
    ]
    jb.simulate(THREE, UCB1(), 40, 300, record=record).save(tmp_path / "r.nc")
    result = jb.load(tmp_path / "r.nc")
    data, plain = result.data.isel(policy=0), jb.simulate(THREE, UCB1(), 40, 300)
    assert result.final_regret.equals(plain.final_regret)
    for curve in data.arm_pulls[:, 0], data["arm $0$"]:
        assert data.optimal_rate.cumsum().values == pytest.approx(curve.values)
    assert (0.6 - data.mean_reward).cumsum().values == pytest.approx(data.regret.values)
    rate = data.optimal_rate.values
    assert data.optimal_rate_se.values == pytest.approx(np.sqrt(rate * (1 - rate) / 299))
    assert result.plot_curve("arm $0$").lines[0].get_ydata()[-1] == data.pulls[0]
    with pytest.raises(ValueError, match="was not recorded"):
        plain.plot_curve("optimal_rate")


def test_a_tables_reward_is_its_own_expected_value():
    result = jb.simulate(RewardTable([[1, 0], [0, 3], [5, 7]]), ETC(1), 3, 2, record="mean_reward")
    assert result.mean_reward[0].values.tolist() == [1, 3, 7]


def test_sutton_and_bartos_greedy_method():
    testbed = FromPrior(lambda key: jax.random.normal(key, (10,)), "gaussian")
    record = ["optimal_rate", "mean_reward"]
    last = jb.simulate(testbed, Greedy(initial=0), 1000, 2000, record=record).data.isel(t=-1)
    # Their own figure is of 2,000 tasks too.
    assert agrees(last.optimal_rate, 0.35, last.optimal_rate_se * 2**0.5)
    assert agrees(last.mean_reward, 1.03, last.mean_reward_se * 2**0.5)


def test_new_fields_stay_out_of_names_at_their_defaults():
    assert (repr(Greedy()), repr(Greedy(initial=5))) == ("Greedy()", "Greedy(initial=5.0)")
    assert repr(EpsilonGreedy(0.2, 1)) == "EpsilonGreedy(epsilon=0.2, decay=1.0)"


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (["optimal"], "Did you mean 'optimal_rate'"),
        ([len], "no name"),
        ({"regret": len}, "uses itself"),
        ({"a/b": len}, "no slash"),
        ({"x": lambda state: state.means[:0]}, "some numbers"),
        ({"y": lambda x: x.sums[:2], "y_dim_0": lambda x: x.t}, "uses itself"),
        ({"x": lambda state: state.weights}, r"record\['x'\] fails"),
    ],
)
def test_bad_records(record, message):
    with pytest.raises((ValueError, TypeError), match=message):
        jb.simulate(THREE, UCB1(), 10, record=record)


def test_no_curve_can_take_the_name_of_a_results_method():
    for name in (name for name in dir(RegretResult) if not name.startswith("_")):
        with pytest.raises(ValueError, match="uses itself"):
            Curves.checked({name: lambda state: state.t})


def test_every_run_keeps_its_pulls_its_means_and_its_curves(tmp_path):
    bandit = FromPrior(lambda key: jax.random.uniform(key, (3,)))
    record = [
        "arm_pulls",
        {"counts": lambda state: state.counts, "table": lambda state: state.t * np.eye(2)},
    ]
    jb.simulate(bandit, UCB1(), 40, 300, record=record, keep_runs=True).save(tmp_path / "r.nc")
    result = jb.load(tmp_path / "r.nc")
    gaps = result.run_arm_mean.max("arm") - result.run_arm_mean
    assert np.allclose((result.run_arm_pulls * gaps).sum("arm"), result.run_regret)
    assert result.run_counts.equals(result.run_arm_pulls)
    assert (result.run_counts.isel(t=-1) == result.run_pulls).all()
    assert np.allclose(result.run_counts.mean("run"), result.counts)
    assert result.table.sel(t=40).values.tolist() == [[[40, 0], [0, 40]]]
    assert result.plot_curve("table").lines[1].get_label() == "UCB1(sigma=1.0), dim_0 0, dim_1 1"


def test_shuffled_runs_keep_their_pulls_in_the_bandits_order():
    result = jb.simulate(THREE, UCB1(), 40, 300, shuffle=True, keep_runs=True)
    assert np.allclose(result.run_pulls.values @ THREE.gaps, result.final_regret)
    with pytest.raises(ValueError, match="each run has its arms in another order"):
        jb.simulate(THREE, UCB1(), 40, shuffle=True, record={"m": lambda state: state.means})
