"""Arms that change. The reference values come from independent float64 programs."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit import policies as p
from jaxbandit.bandits import Drifting, Environment, Markov, Piecewise
from tests.support import agrees

P1 = Piecewise(
    [(0.3, 0.5, 0.9), (0.3, 0.2, 0.9), (0.3, 0.2, 0.1), (0.7, 0.2, 0.1), (0.7, 0.5, 0.1)],
    [1000] * 5,
)
P2 = Piecewise(
    [(0.4, 0.5, 0.9), (0.5, 0.4, 0.7), (0.6, 0.3, 0.5), (0.7, 0.2, 0.3), (0.8, 0.1, 0.1)],
    [1000] * 5,
)
SEASON = Drifting(lambda t: jnp.array([0.5 + 0.4 * jnp.cos(6 * jnp.pi * t / 5000), 0.5]))
DRIFT = Drifting(lambda t: jnp.array([0.8 - 0.6 * t / 5000, 0.2 + 0.6 * t / 5000]))
CHAINS = [[[1 - up, up], [down, 1 - down]] for up, down in [(0.05, 0.15), (0.1, 0.1), (0.15, 0.05)]]
WORLDS = {"P1": (P1, 4), "P2": (P2, 4), "season": (SEASON, 6), "drift": (DRIFT, 1)}

#: Each rule's regret and its standard error, on the four worlds in turn.
REFERENCE = {
    "Uniform": [(1500, 0.01), (1366.67, 0.01), (636.62, 0.01), (750, 0.01)],
    "KLUCB": [(274.0, 2.3), (163.8, 2.4), (462.2, 4.6), (112.1, 5.9)],
    "Thompson": [(501.7, 5.4), (375.7, 7.1), (634.4, 3.8), (326, 12)],
    "SlidingWindowUCB": [(212.5, 0.5), (208.3, 0.8), (138.2, 1.0), (76.7, 0.9)],
    "DiscountedUCB": [(511.8, 0.5), (515.4, 0.8), (277.2, 0.8), (195.4, 0.9)],
    "DiscountedThompson": [(423.8, 0.8), (438.3, 1.0), (225.7, 0.9), (229.7, 0.9)],
    "Exp3S": [(330.7, 1.3), (303.0, 1.6), (327.6, 3.4), (164.3, 2.0)],
    "MonitoredUCB": [(156.4, 0.8), (218.2, 1.2), (392.5, 2.4), (105.3, 1.5)],
    "GLRKLUCB": [(43.2, 0.5), (73.6, 0.9), (175.9, 6.4), (36.7, 1.7)],
    "global": [(47.2, 0.5), (79.1, 0.8)],
    "oracle": [(40.0, 0.3), (63.7, 0.7)],
}


def tuned(name, *tuning):
    if name in ("global", "oracle"):
        return p.GLRKLUCB.tuned(*tuning, name) if name == "global" else p.RestartOracle(p.KLUCB())
    kind = getattr(p, name)
    return kind.tuned(*tuning) if hasattr(kind, "tuned") else kind()


def matches(result, field, value, se):
    return agrees(result.data[field][0, -1], value, np.hypot(result.data[f"{field}_se"][0, -1], se))


@pytest.mark.parametrize(
    ("name", "world"),
    [(name, w) for name, row in REFERENCE.items() for w in list(WORLDS)[: len(row)]],
)
@pytest.mark.thorough(unless=r"^(Sliding|DiscountedUCB|oracle).*P1")
def test_reference_regrets(name, world):
    bandit, changes = WORLDS[world]
    result = jb.simulate(bandit, tuned(name, 5000, changes, bandit.n_arms), 5000, 256, times=[])
    assert matches(result, "regret", *REFERENCE[name][list(WORLDS).index(world)])


@pytest.mark.parametrize(
    ("restless", "weak", "gaps"),
    [(False, (85.8, 5.2), (79.9, 2.7)), (True, (-142.3, 4.9), (293.0, 3.4))],
)
@pytest.mark.thorough
def test_markov_arms_have_two_regrets(restless, weak, gaps):
    result = jb.simulate(Markov(CHAINS, restless), p.UCB1(), 5000, 512, times=[1])
    assert matches(result, "realised_regret", *weak)
    assert matches(result, "regret", *gaps)
    assert agrees(result.realised_regret[0, 0], 0.25, result.realised_regret_se[0, 0])


class Tiring(Environment):
    decay: float = 0.5

    def init(self, key):
        return jnp.zeros(2, int), jax.random.normal(key)

    def expected(self, state, t):
        return state[1] + self.decay ** state[0] * jnp.array([1.0, 0.75])

    def pull(self, state, t, arm, key):
        return (state[0].at[arm].add(1), state[1]), self.expected(state, t)[arm]


def test_an_environment_by_hand(tmp_path):
    # In turn, the arms pay 1, 3/4, 1/2 and 3/8. Arm 0 then pays 1/4, and 1/8 in place of 3/16.
    result = jb.simulate(Tiring(), p.ETC(2), 6, 300, record=["optimal_rate", "mean_reward"])
    assert result.regret[0].values == pytest.approx([0, 0, 0, 0, 0, 1 / 16])
    assert result.optimal_rate[0].values.tolist() == [1, 1, 1, 1, 1, 0]
    assert result.best_arm_rate.item() == pytest.approx(5 / 6)
    assert result.mean_reward_se[0].values == pytest.approx(300**-0.5, rel=0.15)
    result.save(tmp_path / "r.nc")
    assert "Dynamic regret on 2 Tiring arms" in repr(jb.load(tmp_path / "r.nc"))
    assert jb.rollout(Tiring(), p.ETC(2), 6, jax.random.key(0)).regret[-1] == pytest.approx(1 / 16)


def test_an_environment_gets_fresh_noise_and_a_warning_of_wrong_means():
    class Noisy(Tiring):
        def pull(self, state, t, arm, key):
            return state, self.expected(state, t)[arm] + self.decay + jax.random.normal(key)

    with pytest.warns(UserWarning, match=r"\+0\.[45].* from its expected means"):
        result = jb.simulate(Noisy(), p.ETC(50), 100, 512, times=[])
    assert matches(result, "realised_regret", 12.5 - 50, 0)
    assert result.realised_regret_se.item() == pytest.approx(10 / 512**0.5, rel=0.15)


def test_a_shuffled_piecewise_study_is_saved_replayed_and_drawn(tmp_path):
    bandit = Piecewise([[1, 0, 0], [0, 0, 1]], [6, 40], names=list("abc"))
    chosen = {"etc": p.ETC(1), "oracle": p.RestartOracle(p.Greedy())}
    jb.simulate(bandit, chosen, 16, 9, shuffle=True, record="arm_pulls").save(tmp_path / "r.nc")
    result = jb.load(tmp_path / "r.nc")
    assert result.regret.sel(t=[6, 16]).values.tolist() == [[2, 12], [2, 3]]
    assert result.arm_pulls.sel(policy="etc", t=6).values.tolist() == [4, 1, 1]
    assert (result.arm_mean.values.tolist(), result.total_reward[0]) == ([6 / 16, 0, 10 / 16], 4)
    assert result.replay("etc", 2).arm.tolist()[3:] == ["a"] * 13
    assert result.exact_regret.isnull().all()
    for ax in result.plot(), result.plot_curve("arm_pulls"):
        assert ax.lines[-1].get_xdata()[0] == 6
    with pytest.warns(UserWarning, match="assume fixed arms"):
        result.plot(bounds=True)


def test_experiment_files_take_wrappers_and_drift(command, tmp_path):
    (tmp_path / "e.toml").write_text(
        'study = "regret"\nhorizon = 4\nruns = 2\nbatch = 2\nrecord = ["mean_reward"]\n'
        '[bandit]\ntype = "Drifting"\nmeans = [[0], [1]]\ntimes = [0, 4]\n'
        '[policies.p]\ntype = "CountPending"\npolicy = {type = "UCB1", sigma = 0.5}\n'
        '[sweep]\n"policies.p.policy.sigma" = [0.5, 0.6]'
    )
    assert command("run", tmp_path / "e.toml", "--out", tmp_path / "r.nc")[0] == 0
    point = jb.load(tmp_path / "r.nc").sel(**{"policies.p.policy.sigma": 0.6})
    assert point.mean_reward[0].values.tolist() == [0, 0.25, 0.5, 0.75]
    assert point._policy("p") == p.CountPending(p.UCB1(0.6))


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (lambda: Piecewise([[0.1], [0.2]], [5]), "one length for each row"),
        (lambda: Piecewise([[0.1], [0.2]], [5, 0]), r"lengths\[1\]"),
        (lambda: Piecewise([[0.1], [1.2]], [5, 5]), "bernoulli family forbids"),
        (lambda: jb.simulate(P1, p.UCB1(), 5001), "lengths add up to 5,000"),
        (lambda: jb.simulate(DRIFT, p.UCB1(), 7000), r"means\(6667\) gives arm 0"),
        (lambda: Markov([[[0.5, 0.4], [0.5, 0.5]]]), r"transitions\[0\]\[0\] adds up to 0.9"),
        (lambda: Markov([np.eye(2)]), "more than one stationary law"),
        (lambda: jb.simulate(DRIFT, p.RestartOracle(p.UCB1()), 9), "needs breakpoints"),
        (lambda: jb.simulate(P1, p.UCB1(), 999, method="leap"), "does not support"),
        (lambda: jb.simulate(Tiring(), p.CountPending(p.KLUCB()), 9), "needs rewards in"),
        (lambda: p.RestartOracle(p.Exp3()), "cannot empty single arms"),
        (lambda: p.MonitoredUCB(15, 3, 0.1), "even"),
    ],
)
def test_bad_input(study, message):
    with pytest.raises((ValueError, TypeError), match=message):
        study()


def test_the_reward_on_markov_arms_is_what_was_earned():
    bandit = Markov([[[0.99, 0.01], [0.01, 0.99]]] * 2)
    result = jb.simulate(
        bandit, [p.SlidingWindowUCB(20, sigma=0.3), p.Uniform()], 2000, 200, record="mean_reward"
    )
    earned = result.total_reward.values
    np.testing.assert_allclose(earned, 1000 - result.summary().realised_regret, 1e-5)
    assert result.compare(*result.summary().index).high < -200


class Surge(Environment):
    def init(self, key):
        return ()

    def expected(self, state, t):
        return jnp.array([0.5, 0.4]) * jnp.where(t < 20_000, 1, 10)

    def pull(self, state, t, arm, key):
        return state, self.expected(state, t)[arm]


def test_a_reward_that_leaves_a_policys_range_after_the_pilot_is_caught():
    assert jb.simulate(Surge(), p.KLUCB(), 20_000, 2).summary().regret.item() > 0
    with pytest.raises(jb.InputError, match="out of that range"):
        jb.simulate(Surge(), p.KLUCB(), 20_100, 2)


def test_so_is_a_samplers_rare_reward():
    def sampler(key, arm):
        return jnp.where((draw := jax.random.uniform(key)) < 2e-5, 5.0, draw)

    with pytest.raises(jb.InputError, match="out of that range"):
        jb.simulate(jb.bandits.Custom(sampler, [0.5, 0.5]), p.KLUCB(), 5000, 200)
