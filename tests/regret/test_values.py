"""The simulator against exact laws and published values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxbandit as jb
from jaxbandit.bandits import Bernoulli, Empirical, Gaussian
from jaxbandit.policies import ETC, UCB, UCB1, AnytimeUCB, Uniform
from tests.support import agrees


def final(bandit, policy, horizon, runs, **options):
    row = jb.simulate(bandit, policy, horizon, runs, method="step", **options).summary().iloc[0]
    return row.regret, row.se


@pytest.mark.parametrize(
    ("means", "sigma", "m", "horizon", "exact"),
    [
        ([0.5, 0], 1, 20, 1000, 37.323112),
        ([1, 0.7, 0.5, 0], 1, 10, 500, 69.920826),
        ([1, 0.7, 0.5, 0], 2, 10, 500, 119.4526),
        ([0.2, 0], 1, 25, 1000, 50.552512),
        ([0.2, 0], 1, 100, 1000, 32.583937),
    ],
)
@pytest.mark.thorough
def test_etc_has_its_exact_regret(means, sigma, m, horizon, exact):
    regret, se = final(Gaussian(means, sigma), ETC(m), horizon, 20_000, times=[])
    assert agrees(regret, exact, se)
    assert not agrees(regret, jb.theory.etc_regret(means, m, horizon, 1.25 * sigma), se)


def test_etc_breaks_a_tie_once_and_uniformly():
    result = jb.simulate(Bernoulli([0.0, 0.1, 0.3]), ETC(2), 100, 20_000, method="step")
    assert agrees(result.regret[0, -1], result.exact_regret[0], result.regret_se[0, -1])
    assert np.unique(result.final_regret.round(6)).tolist() == [1.0, 19.8, 29.2]


def test_ucb1_matches_libbandit():
    bandit = Bernoulli(np.arange(1, 10) / 10)
    for sigma, right in [(1.0, True), (1.02, False)]:
        regret, se = final(bandit, UCB1(sigma), 2000, 8192)
        assert agrees(regret, 186.81, np.hypot(se, 0.11)) == right


def test_regret_lies_below_the_theorems():
    means = [0.5, 0.3, 0.0]
    result = jb.simulate(Gaussian(means), [UCB(), AnytimeUCB()], 5000, 256)
    assert result.regret[0, -1] < jb.theory.ucb_bound(means, 5000)
    assert (result.regret[1] < jb.theory.anytime_ucb_bound(means, result.data.t)).all()


def test_realised_regret_has_the_same_mean_and_its_own_noise():
    data = jb.simulate(Gaussian([0.5, 0.3, 0.0], 2), Uniform(), 300, 4000).data.isel(policy=0, t=-1)
    assert (data.regret, data.regret_se) == (pytest.approx(70), 0)
    assert agrees(data.realised_regret, 70, data.realised_regret_se)
    assert data.realised_regret_se == pytest.approx(2 * np.sqrt(300 / 4000), rel=0.05)


@given(st.lists(st.sampled_from([0, 0.1, 0.5, 1]), min_size=3, max_size=3), st.integers(1, 200))
def test_regret_never_falls_and_comes_from_the_pulls(means, horizon):
    bandit = Bernoulli(means)
    result = jb.simulate(bandit, [UCB1(), ETC(1), Uniform()], horizon, 7, keep_runs=True)
    assert (np.diff(result.run_regret, prepend=0) >= 0).all()
    np.testing.assert_allclose(result.pulls.sum("arm"), horizon)
    np.testing.assert_allclose(result.pulls.values @ bandit.gaps, result.regret[:, -1])


def test_equal_arms_have_no_regret_and_share_the_pulls():
    result = jb.simulate(Bernoulli([0.0] * 3), UCB1(), 100, 4000)
    assert not result.regret.any()
    assert agrees(result.pulls, 100 / 3, result.pulls_se)


@pytest.mark.parametrize(("offset", "unit"), [(9000, 1), (1e6, 1), (0, 1e-30)])
def test_an_offset_or_a_unit_changes_nothing(offset, unit):
    means = np.array([0.5, 0.3, 0.0])
    plain = final(Gaussian(means), UCB1(), 3000, 1024)
    moved = final(Gaussian(offset + unit * means, unit), UCB1(unit), 3000, 1024, seed=1)
    assert agrees(moved[0] / unit, plain[0], np.hypot(plain[1], moved[1] / unit))


def test_a_rare_reward_has_its_rate():
    data = jb.simulate(Bernoulli([1e-4] * 3), Uniform(), 20_000, 2048, method="step").data
    realised, se = data.realised_regret[0, -1], data.realised_regret_se[0, -1]
    assert agrees(realised, 0, se)
    assert se == pytest.approx(np.sqrt(2 / 2048), rel=0.1)


def test_sums_do_not_drift():
    """A plain float32 sum of these rewards ends 1% off."""
    result = jb.simulate(Empirical([[0.1, 0.1, 0.11]]), Uniform(), 10**6, 64, times=[])
    assert result.precision.item() == "float32"
    assert agrees(result.realised_regret, 0, result.realised_regret_se)


def test_a_stepped_run_past_two_to_the_24_is_right(monkeypatch):
    monkeypatch.setattr("jaxbandit._studies.regret.job.RegretJob._widest", 1)
    horizon = 2**24 + 1001
    result = jb.simulate(
        Gaussian([0.1], 0), Uniform(), horizon, 1, times=[], method="step", device="cpu"
    )
    assert result.pulls.item() == horizon
    assert abs(result.realised_regret.item()) < 1e-6


def test_a_huge_offset_leaves_the_sum_of_the_rewards_right():
    """Plain float64 sums of 10⁵ rewards near 10¹¹ drop their fractions, and are off by 10⁴."""
    bandit = Gaussian([1e11 + 0.3], 0)
    result = jb.simulate(bandit, Uniform(), 10**5, 1, times=[], method="step", device="cpu")
    assert abs(result.realised_regret.item()) < 100
