"""Events that no run saw."""

import pandas as pd
import pytest
from scipy import stats

import jaxbandit as jb
from jaxbandit import clustering, holdout
from jaxbandit._results.intervals import interval
from jaxbandit._studies.upgrading import result_from
from jaxbandit.bandits import Bernoulli, Gaussian
from jaxbandit.cli._compare_study import Contest
from jaxbandit.policies import ETC, UCB, UCB1, Greedy, IndexPolicy

RARELY_FAILS = Bernoulli([0.9999, 0.5, 0.2])


class OwnGreedy(IndexPolicy):
    def index(self, stats):
        return stats.means


def test_a_lock_in_that_no_run_saw_is_noted_in_old_files_too():
    # The best arm fails its first pull once in 10,000 runs, and then loses at least half of them.
    result = jb.simulate(RARELY_FAILS, {"greedy": Greedy(), "ucb": UCB1()}, 10**6, 64)
    table = result.summary()
    assert table.regret["greedy"] < 5 < 1e-4 * 0.5 * 0.4999 * 10**6 < table.high["greedy"]
    assert ("lock on a wrong arm" in table.note["greedy"], table.note["ucb"]) == (True, "")
    old = result_from(result.data.drop_vars("unseen_regret"))
    pd.testing.assert_frame_equal(old.summary(), table)


def test_ucb_can_lock_in_only_with_a_large_delta():
    result = jb.simulate(Gaussian([0.5, 0]), [UCB(), UCB(delta=0.1)], 1000, 100)
    assert result.unseen_regret[0] <= 0.5 < 5 < result.unseen_regret[1]


def test_a_users_policy_is_judged_by_its_curve():
    result = jb.simulate(RARELY_FAILS, OwnGreedy(), 5000, 64)
    assert "lock on a wrong arm" in result.summary().note.item()


def test_lock_ins_that_the_runs_show_need_no_note():
    assert not jb.simulate(Gaussian([0.5, 0.0, 0.0]), Greedy(), 1000, 256).summary().note.item()


def test_runs_that_all_agree_get_clopper_and_pearsons_limit():
    limit = stats.binomtest(0, 50).proportion_ci(0.9).high
    assert interval(0.0, 0.0, 50, 0.9) == pytest.approx((0, limit))
    assert interval(3.0, 0.0, 50, 0.9, 1, 7) == pytest.approx((3 - 2 * limit, 3 + 4 * limit))


def test_no_study_gives_an_interval_from_zero_to_zero():
    arms = clustering.GaussianArms.symmetric(4, 2, 6.0)
    for table in (
        clustering.simulate(arms, clustering.SymmetricPair(), runs=50).summary(),
        holdout.simulate(holdout.Thresholds([0.1, 0.5], 0.9), 30, runs=50).summary(),
    ):
        assert table.iloc[0, 0] == table.low.item() == 0 < table.exact.item() < table.high.item()


def test_two_policies_that_never_differed_are_not_proved_equal():
    result = jb.simulate(Gaussian([9.0, 0.0, 0.0]), {"a": Greedy(), "b": ETC(1)}, 1000, 256)
    assert result.compare("a", "b").low < 0 == result.compare("a", "a").high


def test_the_gain_over_a_test_counts_the_failures_that_its_runs_missed():
    result = jb.simulate(Gaussian([0.5, 0]), {"test": ETC(150), "rival": UCB1()}, 10**9, 64)
    table, gain = (
        result.summary(),
        Contest(result, {"test": 150}, {"rival": UCB1()}, None).gain("rival"),
    )
    assert table.regret["test"] < table.regret["rival"]
    assert gain.expected == pytest.approx(table.exact["test"] - table.regret["rival"])
