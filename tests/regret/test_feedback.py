"""Batches and delays. The reference values come from independent float64 programs."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

import jaxbandit as jb
from jaxbandit import policies as p
from jaxbandit._engine.compiling import on_host
from jaxbandit._families.best_chance import LogOdds, Normal, chances_of_best
from jaxbandit._protocol.feedback import Feedback
from jaxbandit._studies.regret.methods import job_for
from jaxbandit._studies.regret.study import Study
from jaxbandit.bandits import Bernoulli, FromPrior, Gaussian, Piecewise, RewardTable
from tests.support import agrees, standard_error

NINE = Bernoulli(np.arange(1, 10) / 10)
THREE = Bernoulli([0.6, 0.5, 0.2])
POLICIES = {"frozen": p.UCB1(), "pending": p.CountPending(p.UCB1()), "thompson": p.Thompson()}
REFERENCE = {
    (10, 0): [(203.2, 0.3), (187.5, 0.3), (33.8, 0.3)],
    (100, 0): [(423.6, 0.7), (187.4, 0.3), (57.7, 0.3)],
    (500, 0): [(360.9, 0.6), (260.5, 0.3), (211.1, 0.6)],
    (1, 100): [(412.7, 1.9), (188.1, 0.7), (68.1, 0.5)],
}


@pytest.mark.parametrize(("batch", "delay"), REFERENCE)
@pytest.mark.thorough
def test_reference_regrets(batch, delay):
    table = jb.simulate(NINE, POLICIES, 2000, 512, batch=batch, delay=delay, times=[]).summary()
    values, errors = np.transpose(REFERENCE[batch, delay])
    assert agrees(table.regret, values, np.hypot(table.se, errors))


def test_instant_feedback_gives_the_same_bits_however_it_is_spelt():
    plain = jb.simulate(THREE, p.UCB1(), 100, 50).data
    for delay in (0, [1.0], [1, 0]):
        assert jb.simulate(THREE, p.UCB1(), 100, 50, batch=1, delay=delay).data.identical(plain)


class Listener(p.Policy):
    """Where the rewards are the pulls' numbers, it tells what it was given, and in what order."""

    def init(self, n_arms, horizon):
        return {"count": 0.0, "sum": 0.0, "last": -1.0, "falls": 0.0}

    def select(self, state, key):
        return 0

    def update(self, state, arm, reward):
        falls = state["falls"] + (reward < state["last"])
        return {
            "count": state["count"] + 1,
            "sum": state["sum"] + reward,
            "last": reward,
            "falls": falls,
        }


def heard(runs, **feedback):
    record = {name: lambda state, name=name: state[name] for name in ("count", "sum", "falls")}
    table = RewardTable(np.arange(60.0)[:, None])
    return jb.simulate(table, Listener(), 60, runs, record=record, **feedback).data.isel(policy=0)


@given(st.integers(1, 16), st.integers(16, 44))
def test_a_users_policy_sees_exactly_the_first_rewards(batch, delay):
    data = heard(2, batch=batch, delay=delay)
    seen = batch * (np.maximum(data.t - delay, 0) // batch)
    assert (data["count"] == seen).all()
    assert (data["sum"] == seen * (seen - 1) / 2).all()
    assert not data.falls.any()


def test_random_delays_have_their_law_and_lose_nothing():
    batch, chances = 7, np.array([0.5, 0.2, 0, 0.3])
    data = heard(2000, batch=batch, delay=chances)
    pull = np.arange(60)
    waited = data.t.values[:, None] // batch - pull // batch
    arrived = np.append(0, chances.cumsum())[waited.clip(0, 4)]
    assert agrees(data["count"], arrived.sum(axis=1), data.count_se + 1e-9)
    assert agrees(data["sum"], arrived @ pull, data.sum_se + 1e-9)
    variance = (arrived * (1 - arrived)).sum(axis=1)
    assert data.count_se.values == pytest.approx(np.sqrt(variance / 2000), rel=0.1)


@pytest.mark.parametrize("method", ["step", "leap"])
@pytest.mark.thorough
def test_a_test_cycles_on_and_commits_on_its_first_pulls_alone(method):
    # Arm 0 wins the first four pulls, and arm 1 all the six that are made while they are awaited.
    bandit = Piecewise([[1, 0], [0, 1]], [4, 26])
    result = jb.simulate(bandit, p.ETC(2), 30, 4, batch=10, method=method)
    assert result.pulls[0].values.tolist() == [25, 5]


@pytest.mark.parametrize("method", ["step", "leap"])
@pytest.mark.parametrize(("delay", "pulls"), [(0, [6, 24]), (8, [24, 6]), (12, [15, 15])])
def test_a_test_that_does_not_wait_commits_on_what_has_arrived(method, delay, pulls):
    # Arm 0 wins the first four pulls, and arm 1 the next eight. With no news, it is a toss.
    bandit = Piecewise([[1, 0], [0, 1]], [4, 26])
    result = jb.simulate(bandit, p.ETC(6, wait=False), 30, 400, batch=2, delay=delay, method=method)
    assert agrees(result.pulls[0], pulls, result.pulls_se[0])


def test_live_rewards_come_back_in_any_order_weighted_as_at_their_pull():
    policy = p.Exp3(gamma=0.5)
    state, first = policy.pulled(policy.init(2, 100), 0)
    state, second = policy.pulled(state, 1)
    assert state.pending.tolist() == [1, 1]
    state = policy.delivered(policy.delivered(state, second, 1.0), first, 1.0)
    assert (policy.probabilities(state).tolist(), state.pending.tolist()) == ([0.5, 0.5], [0, 0])
    with pytest.raises(ValueError, match="each ticket once"):
        policy.delivered(state, first, 1.0)


@pytest.mark.parametrize("policy", [p.Uniform(), p.ETC(1), p.CountPending(p.UCB1())], ids=repr)
def test_live_cycles_go_by_pulls_made(policy):
    state = policy.init(3, 100)
    for key in jax.random.split(jax.random.key(0), 6):
        state, _ = policy.pulled(state, policy.select(state, key))
    assert state.pending.tolist() == [2, 2, 2]


SWITCH = Piecewise([[0.7, 0.2, 0.5], [0.2, 0.6, 0.5]], [95, 205], "gaussian", [0.5, 1, 0.3])
PRIOR = FromPrior(lambda key: jax.random.uniform(key, (3,)))
LAGS = [0.5, 0.2, 0.3]


@pytest.mark.parametrize(
    ("bandit", "policy", "options"),
    [
        (THREE, p.Thompson(), {"delay": 45}),
        (THREE, p.Exp3(0.3), {"delay": LAGS}),
        (THREE, p.UCBV(), {"delay": 7}),
        (THREE, p.ETC(12), {"delay": LAGS, "shuffle": True}),
        (THREE, p.ETC(20, wait=False), {"delay": LAGS}),
        (PRIOR, p.ETC(9), {"batch": 1}),
        (THREE, p.TsallisINF(), {}),
        (THREE, p.Floored(p.Thompson(), 0.1), {}),
        (THREE, p.EpsilonGreedy(0.3), {}),
        (PRIOR, p.Softmax(0.2), {"delay": 30}),
        (SWITCH, p.Thompson("gaussian"), {"delay": LAGS}),
        (SWITCH, p.UCB1(), {"shuffle": True}),
        (SWITCH, p.Uniform(), {}),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.thorough(unless=r"Bernoulli-Thompson")
def test_leaping_over_batches_has_the_law_of_stepping(bandit, policy, options):
    study = {"horizon": 300, "runs": 4096, "batch": 30, "times": [1, 31, 76, 100], **options}
    leapt, stepped = (
        jb.simulate(bandit, policy, seed=seed, method=method, **study).data
        for seed, method in enumerate(["leap", "step"])
    )
    for name in ("regret", "realised_regret", "pulls"):
        errors = leapt[f"{name}_se"], stepped[f"{name}_se"]
        assert agrees(leapt[name], stepped[name], np.hypot(*errors) + 1e-9)
    squares = [(x - x.mean()) ** 2 for x in (leapt.final_regret[0], stepped.final_regret[0])]
    assert agrees(*map(np.mean, squares), np.hypot(*map(standard_error, squares)) + 1e-9)


class Impatient(p.IndexPolicy):
    def index(self, stats):
        return stats.means - stats.pending


@pytest.mark.parametrize(
    ("bandit", "policy", "expected"),
    [
        (THREE, p.UCBV(), True),
        (THREE, p.Greedy(initial=1), True),
        (Gaussian([0, 1]), p.Softmax(), True),
        (THREE, p.Greedy(step_size=0.1), False),
        (THREE, p.CountPending(p.UCB1()), False),
        (THREE, Impatient(), False),
        (THREE, p.SlidingWindowUCB(9), False),
        (THREE, p.GradientBandit(), False),
        (THREE, p.Thompson(prior=(0.01, 1)), False),
        (jb.bandits.Uniform(0, [1, 2]), p.UCB1(), False),
    ],
    ids=str,
)
def test_a_policy_leaps_only_if_sums_are_all_that_it_reads(bandit, policy, expected):
    study = Study.checked(bandit, [policy], 10**6, None)._replace(feedback=Feedback(10**5, 0))
    assert (job_for(policy, study, "auto").method == "leap") == expected


CHANCES = jax.jit(lambda kind, *arguments: chances_of_best(kind(*arguments)), static_argnums=0)


def integrated(laws, link=np.positive):
    """By the trapezoid rule, on every law's own grid at once."""
    steps = np.sinh(np.linspace(-4, 4, 2000))
    x = link(np.unique([centre + spread * steps for _, centre, spread in laws]))
    cdfs = np.array([law.cdf(x) for law, _, _ in laws])
    return [integrate.trapezoid(np.delete(cdfs, a, 0).prod(0), cdfs[a]) for a in range(len(laws))]


def betas(a, b):
    return [*zip(map(stats.beta, a, b), np.log(a / b), np.sqrt(1 / a + 1 / b), strict=True)]


@given(
    st.lists(st.tuples(st.floats(0, 8), st.floats(-3, 3)), min_size=3, max_size=3),
    st.floats(0.001, 0.9),
)
def test_thompsons_chances_are_right_to_a_hundred_thousandth(arms, rate):
    """Arms of any sizes, which are a few standard errors apart."""
    n, z = 10 ** np.array(arms)[:, 0], np.array(arms)[:, 1]
    errors = np.sqrt(rate * (1 - rate) / n)
    wins = np.floor(n * (rate + z * errors).clip(0, 1))
    with on_host():
        a, b = wins + 0.5, n - wins + 1
        assert np.allclose(
            CHANCES(LogOdds.of, a, b), integrated(betas(a, b), special.expit), 0, 1e-5
        )
        laws = [(stats.norm(*each), *each) for each in zip(z * errors, errors, strict=True)]
        assert np.allclose(CHANCES(Normal, z * errors, errors), integrated(laws), 0, 1e-5)


def test_a_small_chance_is_right_to_the_rounding_of_a_float32():
    with on_host():
        found = CHANCES(Normal, jnp.array([0.0, -5.0]), jnp.array([0.6, 0.8]))
    assert found[1] == pytest.approx(stats.norm.sf(5), abs=2**-24)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delay": -1}, "delay must be at least 0"),
        ({"delay": 0.5}, "whole number"),
        ({"delay": [2, 3]}, "must sum to 1"),
        ({"delay": [1.5, -0.5]}, r"delay\[1\]"),
        ({"batch": 0}, "batch must be at least 1"),
        ({"batch": 10**10, "method": "step"}, "GB of memory"),
    ],
)
def test_bad_feedback(options, message):
    with pytest.raises(ValueError, match=message):
        jb.simulate(THREE, p.UCB1(), 10**11, **options)
