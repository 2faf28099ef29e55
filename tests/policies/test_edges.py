import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxbandit as jb
from jaxbandit import policies as p
from jaxbandit.bandits import Bernoulli, Empirical, Gaussian, Poisson
from tests.policies.table import cases, every_policy
from tests.support import agrees

pytestmark = pytest.mark.filterwarnings("ignore:.*sigma far from")


def play(case, means, horizon, runs=256):
    policy = p.ETC(1) if isinstance(case.policy, p.ETC) else case.policy
    data = jb.simulate(Bernoulli(means), policy, horizon, runs).data.isel(policy=0)
    assert data.pulls.sum() == pytest.approx(horizon)
    assert (np.diff(data.regret, prepend=0) >= 0).all()
    return data


@every_policy
@pytest.mark.thorough
def test_one_arm(case):
    assert play(case, [0.5], 20).regret[-1] == 0


@every_policy
@pytest.mark.thorough(unless=r"^(UCB1|Thompson|IMED)$")
def test_three_arms_at_the_edges(case):
    for mean in (0.0, 0.5, 1.0):  # equal arms, two of them with constant rewards
        data = play(case, [mean] * 3, 60)
        assert not data.regret.any()
        assert agrees(data.pulls, 20, data.pulls_se)
    certain = play(case, [0.0, 1.0, 0.0], 300)
    assert certain.pulls[1] >= (100 if isinstance(case.policy, p.Uniform) else 200)
    np.testing.assert_allclose(certain.realised_regret, certain.regret, atol=1e-9)
    short = play(case, [0.1, 0.2, 0.3], horizon=2)
    assert 0 < short.regret[-1] <= 0.4


# The others have no code that depends on the number of arms, beyond what they share with these.
@cases(lambda name, case: name in ("UCB1", "ETC", "AdaUCB", "Thompson", "TsallisINF", "Softmax"))
@pytest.mark.thorough(unless=r"UCB1")
def test_a_thousand_arms(case):
    assert play(case, np.linspace(0, 1, 1000), 8, runs=2).regret[-1] > 0


def test_ada_ucb_has_the_same_index_by_sorting(monkeypatch):
    policy = p.AdaUCB()
    state = policy.init(4, 1000)
    for arm in [0, 0, 0, 1, 2, 3, 3]:
        state = policy.update(state, arm, 0.0)
    by_pairs = policy.index(state)
    monkeypatch.setattr("jaxbandit.policies._ucb._MOST_BY_PAIRS", 0)
    np.testing.assert_allclose(policy.index(state), by_pairs, rtol=1e-6)


@pytest.mark.parametrize(
    ("policy", "bandit", "fix"),
    [
        (p.Thompson(), Gaussian([0.5]), 'family="gaussian"'),
        (p.Thompson(), Empirical([[0, 0.5]]), "rewards of 0 or 1"),
        (p.KLUCB(), Poisson([1]), 'family="poisson"'),
        (p.BayesUCB("poisson"), Empirical([[0.5]]), "whole rewards"),
        (p.IMED("exponential"), Gaussian([5]), 'family="gaussian"'),
        (p.UCBV(1), Empirical([[9000, 9004]]), "bound=4"),
        (p.NonParametricThompson(1), Empirical([[3]]), "bound=3"),
        (p.Exp3(), Empirical([[3]]), "Rescale"),
        (p.TsallisINF(), Gaussian([0]), "unbounded"),
    ],
    ids=str,
)
def test_a_broken_assumption_is_refused_with_its_fix(policy, bandit, fix):
    with pytest.raises(ValueError, match=fix):
        jb.simulate(bandit, policy, 10)


def test_a_live_reward_that_breaks_an_assumption_is_refused():
    with pytest.raises(ValueError, match='family="gaussian"'):
        p.Thompson().update(p.Thompson().init(2, 10), 0, 0.5)


@pytest.mark.parametrize(("sigma", "words"), [(1.0, "too much"), (0.01, "too little")])
def test_a_sigma_far_from_the_noise_gets_a_warning(sigma, words):
    with pytest.warns(UserWarning, match=f"{words}: try sigma=0.14"):
        jb.simulate(Bernoulli([0.02, 0.01, 0.01]), p.UCB1(sigma), 10, 5)


@given(st.floats(0.01, 3), st.integers(2, 150))
def test_the_best_ab_test_has_the_least_exact_regret(gap, horizon):
    best = jb.policies.ETC.best(2 * gap, horizon, sigma=2).m
    lengths = {m for m in (1, best - 1, best + 1, horizon // 2) if 1 <= m <= horizon // 2}
    regrets = [jb.theory.etc_regret([gap, 0], m, horizon) for m in (best, *lengths)]
    assert regrets[0] <= min(regrets) + 1e-9
