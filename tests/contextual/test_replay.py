"""Replay has the law of a live run."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxbandit as jb
from jaxbandit.contextual import LinUCB, Log, Neural
from jaxbandit.policies import UCB1, Policy
from tests.contextual.twins import Twin
from tests.support import agrees, shared_data, standard_error

MEANS = np.arange(1, 10) / 10


def uniform_log(rng, rows, means=MEANS):
    arms = rng.integers(len(means), size=rows)
    frame = pd.DataFrame({"arm": arms, "r": rng.random(rows) < means[arms]})
    return Log(frame, "arm", "r", uniform=True)


@pytest.mark.thorough
@pytest.mark.parametrize("logs", [16, 200])
def test_ucb1_has_its_live_regret_and_reads_nine_rows_a_round(logs):
    rng = np.random.default_rng(0)
    results = [uniform_log(rng, 20_000).replay(UCB1(), 1, i, horizon=2000) for i in range(logs)]
    regrets = [(0.9 - MEANS) @ each.pulls.values[0] for each in results]
    assert agrees(np.mean(regrets), 186.3, np.hypot(standard_error(regrets), 0.9))
    read = [each.rows_read.item() for each in results]
    assert agrees([np.mean(read), np.std(read)], [18_000, 379], 379 / np.sqrt([logs, 2 * logs]))
    summaries = pd.concat([each.summary() for each in results])
    truth = 0.9 - 186.8 / 2000
    coverage = ((summaries.low < truth) & (truth < summaries.high)).mean()
    assert agrees(coverage, 0.95, (0.95 * 0.05 / logs) ** 0.5, z=3)


def contextual_log(rows=400):
    rng = np.random.default_rng(0)
    x, arms = rng.uniform(-1, 1, rows), rng.integers(2, size=rows)
    return pd.DataFrame({"arm": arms, "r": rng.normal(np.where(arms, x, -x), 0.5), "x": x})


class Tilted(LinUCB):
    """It breaks ties as the twin does."""

    def scores(self, state, context, key=None):
        return super().scores(state, context) + 1e-9 * jnp.arange(2)


def test_a_contextual_policy_keeps_the_rows_that_a_plain_loop_does(tmp_path):
    frame, twin, rewards = contextual_log(), Twin(2, 2), []
    for arm, reward, x in frame.itertuples(index=False):
        if (twin.linucb(np.array([1, x]), 1.0) + 1e-9 * np.arange(2)).argmax() == arm:
            twin.update(np.array([1, x]), arm, reward)
            rewards.append(reward)
    with pytest.warns(UserWarning, match=r"taken to be \['x'\]"):
        result = Log(frame, "arm", "r", uniform=True).replay({"u": Tilted(alpha=1.0)}, runs=3)
    assert (result.kept == len(rewards)).all()
    error = np.hypot(standard_error(rewards), result.shuffled_reward.std())
    assert np.allclose(result.summary().iloc[0, :2].tolist(), [np.mean(rewards), error])
    assert f"{len(rewards)}" in repr(result)
    result.save(tmp_path / "r.nc")
    assert jb.load(tmp_path / "r.nc").summary().equals(result.summary())


class Always(Policy):
    arm: int

    def init(self, n_arms, horizon):
        return 0

    def select(self, state, key):
        return self.arm

    def update(self, state, arm, reward):
        return state


def test_a_shuffled_run_sees_each_row_once():
    log = uniform_log(np.random.default_rng(0), 360)
    result, arms = log.replay({"a": Always(8), "b": Always(0)}, 64, shuffle=True), log.summary()
    assert (arms.rows[[8, 0]].to_numpy() == result.kept.T).all()
    assert np.allclose(result.mean_reward.T, arms.mean_reward[[8, 0]])
    assert result.compare("a", "b").low > 0
    assert np.ptp(log.replay(Always(8), 64, shuffle=True, horizon=5).rows_read.values) > 5
    with pytest.warns(UserWarning, match="ran out"):
        log.replay(Always(8), shuffle=True, horizon=100)
    with pytest.raises(ValueError, match="out of range"):
        log.replay(Always(9), shuffle=True)


def test_a_large_model_learns_from_a_log():
    log = Log(contextual_log(4000), "arm", "r", uniform=True, context="x")
    row = log.replay(Neural(), 4, shuffle=True).summary().iloc[0]
    assert agrees(row.mean_reward, 0.95 * 0.5 - 0.02, row.se)


@pytest.mark.parametrize(("column", "message"), [("arm", "the same arm"), ("r", "their rewards")])
def test_a_sorted_log_is_named(column, message):
    frame = pd.DataFrame({"arm": np.arange(360) % 9, "r": np.arange(360) % 2})
    frame = frame.sort_values(column, kind="stable")
    with pytest.warns(UserWarning, match=f"{message}.*shuffle=True"):
        Log(frame, "arm", "r", uniform=True).replay(Always(8), 64)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("block", [2, 40])
def test_arms_that_repeat_are_no_sign_of_sorting(block):
    frame = pd.DataFrame({"arm": np.arange(360) // block % 9, "r": np.arange(360) % 2})
    if block > 2:  # then only a clock can show it
        frame["time"] = pd.date_range("2026-01-01", periods=360, freq="min")
    assert Log(frame, "arm", "r", uniform=True).replay(Always(8), 64).kept.max() == 40


def test_a_shuffled_log_keeps_no_trace_of_its_order():
    frame = pd.DataFrame({"arm": np.arange(360) % 9, "r": np.arange(360) >= 180})
    log = Log(frame, "arm", "r", uniform=True)
    totals = log.replay(Always(0), 1024, shuffle=True, horizon=10).total_reward.values
    assert totals.var() == pytest.approx(stats.hypergeom(40, 20, 10).var(), rel=0.3)


def test_a_log_that_is_not_uniform_is_refused():
    two_at_a_time = pd.DataFrame({"arm": [0, 1, 2, 3] * 100, "r": 1, "p": 0.5})
    with pytest.raises(ValueError, match="not all the 4 arms were on offer"):
        Log(two_at_a_time, "arm", "r", "p").replay(UCB1())
    frame = pd.DataFrame({"arm": [0, 1, 1, 1] * 100, "r": 1, "p": 0.5})
    with pytest.raises(ValueError, match="arm 1 has 300 rows, and arm 0 only 100"):
        Log(frame, "arm", "r", "p").replay(UCB1())
    path = shared_data("obd_thompson_men_context.csv")
    with pytest.raises(ValueError, match=r"line \d+ has a probability of 0.000165"):
        Log(path, "item_id", "click", "propensity_score").replay(UCB1())
