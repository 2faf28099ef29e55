import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxbandit as jb
from jaxbandit._engine.runner import task
from jaxbandit._studies.regret.methods import job_for
from jaxbandit._studies.regret.study import Study
from jaxbandit.bandits import Bernoulli, Empirical, FromPrior, Gaussian
from jaxbandit.policies import (
    ETC,
    IMED,
    KLUCB,
    MOSS,
    UCB,
    UCB1,
    AnytimeUCB,
    Greedy,
    Thompson,
    Uniform,
)
from tests.support import agrees, standard_error

COINS, NORMALS = Bernoulli([0.7, 0.5, 0.2]), Gaussian([0.7, 0.5, 0.2], 0.3)
PRIOR = FromPrior(lambda key: jax.random.uniform(key, (3,)))
POLICIES = [
    ETC(7),
    Uniform(),
    Greedy(),
    UCB(sigma=0.3),
    AnytimeUCB(0.3),
    UCB1(0.3),
    MOSS(0.3),
    MOSS(0.3, True),
]
PAIRS = [
    *((COINS, policy) for policy in POLICIES),
    *((NORMALS, policy) for policy in POLICIES if not isinstance(policy, UCB | AnytimeUCB)),
    *((COINS, KLUCB(exploration=rate)) for rate in ("standard", "plus", "plusplus")),
    (NORMALS, KLUCB("gaussian", 0.3)),
    (Bernoulli([0.5, 0.5, 0.49]), UCB1(0.3)),
    (Bernoulli([0.02, 0.005, 0.0]), KLUCB()),
    (Bernoulli([1.0, 0.9, 0.0]), UCB1(0.3)),
    (COINS, IMED()),
    (Gaussian([7e5, 5e5, 2e5], 3e5), IMED("gaussian", 3e5)),
    (COINS, Thompson()),
    (Bernoulli([0.5, 0.5, 0.4]), Thompson()),
    (Bernoulli([0.03, 0.005, 0.0]), Thompson(prior=(0.5, 20))),
    (NORMALS, Thompson("gaussian", 0.3)),
    (Gaussian([0.7, 0.5, 0.5], [0.5, 0.1, 0.3]), Thompson("gaussian", 0.3, (0, 0.5))),
    (COINS, Thompson("gaussian", 0.5)),
    (PRIOR, UCB1(0.3)),
    (PRIOR, Thompson()),
    (FromPrior(lambda key: jax.random.normal(key, (3,)), "gaussian"), Thompson("gaussian")),
]


def same_law(bandit, leaper, stepper, runs=1024):
    study = {"horizon": 4000, "runs": runs, "times": [1, 2, 10, 20, 21, 22, 500], "keep_runs": True}
    leapt = jb.simulate(bandit, leaper, seed=1, method="leap", **study).data.isel(policy=0)
    stepped = jb.simulate(bandit, stepper, seed=2, method="step", **study).data.isel(policy=0)
    assert (leapt.method, stepped.method) == ("leap", "step")
    checks = [
        agrees(
            leapt[name],
            stepped[name],
            np.hypot(leapt[f"{name}_se"], stepped[f"{name}_se"]) + 1e-6,
            4.5,
        )
        for name in ("regret", "realised_regret", "pulls")
    ]
    a, b = (each.final_regret.values.round(6) for each in (leapt, stepped))
    squares = [(x - x.mean()) ** 2 for x in (a, b)]
    checks.append(
        agrees(*map(np.mean, squares), np.hypot(*map(standard_error, squares)) + 1e-9, 4.5)
    )
    for level in (0.95, 0.99):
        beyond = [x > np.quantile([a, b], level) for x in (a, b)]
        checks.append(agrees(*map(np.mean, beyond), np.sqrt(2 * (1 - level) / runs), 4.5))
    return all(checks) and stats.ks_2samp(a, b, method="asymp").pvalue > 1e-5


@pytest.mark.parametrize(("bandit", "policy"), PAIRS, ids=lambda value: type(value).__name__)
@pytest.mark.thorough(unless=r"Bernoulli-(UCB10|ETC|IMED)|Prior-UCB1|Gaussian-Thompson0")
def test_leaping_has_the_law_of_stepping(bandit, policy):
    assert same_law(bandit, policy, policy)


def test_the_comparison_sees_a_wrong_constant():
    assert not same_law(COINS, UCB1(0.5), UCB1(0.55))


@pytest.mark.parametrize("policy", [UCB1(0.3), MOSS(0.3, True), KLUCB()], ids=str)
@pytest.mark.thorough
def test_without_noise_the_curves_are_those_of_stepping(policy):
    bandit = Bernoulli([1, 0, 0]) if isinstance(policy, KLUCB) else Gaussian([0.7, 0.45, 0.1], 0)
    leapt, stepped = (
        jb.simulate(bandit, policy, 20_000, 1, method=m).regret for m in ("leap", "step")
    )
    np.testing.assert_allclose(leapt[:, 2:], stepped[:, 2:], atol=1e-9)  # once each arm is tried


def test_counts_are_exact_at_the_horizon_limit():
    horizon = 10**12
    policies = {"even": Uniform(), "etc": ETC(10**11 + 1), "ucb": UCB1(0.4)}
    result = jb.simulate(Bernoulli([1.0, 0.1, 0.0]), policies, horizon, 64, times=[])
    assert result.data.attrs["method"] == "leap"
    assert result.pulls.sel(policy="etc").values.tolist() == [
        8 * 10**11 - 2,
        10**11 + 1,
        10**11 + 1,
    ]
    np.testing.assert_allclose(result.pulls.sum("arm"), horizon, rtol=1e-15)
    assert result.pulls.sel(policy="ucb", arm=2) == np.ceil(2 * 0.4**2 * np.log(horizon))
    assert agrees(result.realised_regret, result.regret, result.realised_regret_se)
    assert result.realised_regret_se[0, 0] == pytest.approx(np.sqrt(horizon * 0.03 / 64), rel=0.35)


def test_one_arm_and_a_false_promise_about_other_arms():
    class Jealous(jb.policies.IndexPolicy):
        @jb.policies.monotone
        def index(self, stats):
            return stats.means + jnp.sqrt(stats.counts.min()) / stats.counts

    with pytest.raises(ValueError, match="depends on another arm's count"):
        jb.simulate(COINS, Jealous(), 100, method="leap")
    assert jb.simulate(Bernoulli([0.3]), UCB1(), 10**12, 8, times=[]).pulls.item() == 10**12


def test_a_rare_failure_is_flagged_beside_its_exact_value():
    row = jb.simulate(Gaussian([0.5, 0]), ETC(150), 10**9, 256).summary().iloc[0]
    assert (row.regret, round(row.exact)) == (75, 3801)
    assert "no variance" in row.note


@pytest.mark.parametrize("policy", [UCB1(0.3), Uniform(), Thompson("gaussian", 0.5)], ids=str)
@pytest.mark.thorough(unless="UCB1")
def test_runs_and_pauses_change_no_bit(policy, monkeypatch):
    usual = jb.simulate(COINS, policy, 5000, 70, method="leap", keep_runs=True, device="cpu")
    monkeypatch.setattr(task, "_CALL_SECONDS", 0)
    fewer = jb.simulate(COINS, policy, 5000, 5, method="leap", keep_runs=True, device="cpu")
    np.testing.assert_array_equal(usual.run_regret[:, :5], fewer.run_regret)


@pytest.mark.parametrize(
    ("bandit", "policy", "horizon", "method"),
    [
        (COINS, UCB1(), 10**9, "leap"),
        (NORMALS, ETC(5), 10**6, "leap"),
        (COINS, UCB1(), 1000, "step"),
        (Bernoulli([0.5, 0.5, 0.1]), UCB1(), 10**9, "step"),
        (Bernoulli([0.5, 0.499, 0.1]), UCB1(), 10**7, "step"),
        (COINS, Thompson(), 10**9, "leap"),
        (COINS, IMED(), 10**9, "leap"),
        (Bernoulli([0.5, 0.5, 0.1]), Thompson(), 10**9, "step"),
        (Bernoulli([0.5, 0.5, 0.1]), IMED(), 10**9, "step"),
        (Bernoulli([0.022, 0.012, 0.01]), Thompson(), 10**5, "step"),
        (PRIOR, Thompson(), 10**5, "step"),
        (PRIOR, Thompson(), 10**9, "leap"),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "n_arms") else str(value),
)
def test_auto(bandit, policy, horizon, method):
    assert job_for(policy, Study.checked(bandit, [policy], horizon, None), "auto").method == method


def test_an_unsupported_leap_is_refused():
    class Wavy(UCB1):
        def index(self, stats):
            return super().index(stats) + jnp.sin(stats.t)

    counting = Thompson("poisson")
    for bandit, policy in [(COINS, counting), (COINS, Wavy()), (Empirical([[0, 2]]), UCB1())]:
        with pytest.raises(ValueError, match=r"does not support.*KLUCB"):
            jb.simulate(bandit, policy, 100, method="leap")


@pytest.mark.parametrize("method", ["step", "leap"])
def test_a_nan_index_is_reported(method):
    class Unclipped(jb.policies.IndexPolicy):
        @jb.policies.monotone
        def index(self, stats):
            return stats.means + jnp.sqrt(jnp.log(100 / stats.counts) / stats.counts)

    with pytest.raises(ValueError, match="NaN index"):
        jb.simulate(COINS, Unclipped(), 4000, 8, method=method)
