import jax
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit.policies import KLUCB, MOSS, Exp3, Softmax, Thompson, TsallisINF
from tests.policies import twins
from tests.policies.table import CASES, cases
from tests.support import agrees, standard_error


def matches_twin(policy, case, horizon=100, runs=3000):
    ours = jb.simulate(case.bandit, policy, horizon, runs, times=[]).summary().iloc[0]
    theirs = twins.final_regret(case.twin, case.bandit, horizon, runs)
    return agrees(ours.regret, theirs.mean(), np.hypot(ours.se, standard_error(theirs)))


@cases(lambda name, case: case.twin)
@pytest.mark.thorough(unless=r"^(Thompson|Exp3|Softmax)$")
def test_regret_is_that_of_a_numpy_twin(case):
    assert matches_twin(case.policy, case)


def test_the_twins_see_a_wrong_constant():
    assert not matches_twin(Softmax(0.25), CASES["Softmax"])
    assert not matches_twin(Thompson("gaussian", 2.6), CASES["Thompson-gaussian"])


# The twins of Thompson sampling give a draw, and not its law. See test_chances.py.
@cases(
    lambda name, case: (
        hasattr(case.policy, "probabilities") and not name.startswith(("Thompson", "Floored"))
    )
)
@pytest.mark.thorough
def test_probabilities_are_the_twins_at_every_step(case):
    policy, game, rng = case.policy, twins.Game(3, 40, 1), np.random.default_rng(1)
    state, steps = policy.init(3, 40), case.twin(game)
    for _ in range(40):
        expected = next(steps)[0]
        np.testing.assert_allclose(policy.probabilities(state), expected, atol=1e-5)
        arm, reward = rng.choice(3, p=expected / expected.sum()), rng.random()
        game.record([arm], reward)
        state = policy.update(state, arm, reward)
    arms = jax.vmap(policy.select, (None, 0))(state, jax.random.split(jax.random.key(0), 20_000))
    expected = next(steps)[0]
    assert agrees(np.bincount(arms, minlength=3), 20_000 * expected, np.sqrt(20_000 * expected))


def test_exp3_mixes_weights_of_three_and_one():
    policy = Exp3(gamma=0.2)
    state, missing = policy.init(2, 100), np.log(3)
    while missing > 1e-9:
        per_unit = 0.1 / float(policy.probabilities(state)[0])
        reward = min(1, missing / per_unit)
        state, missing = policy.update(state, 0, reward), missing - reward * per_unit
    np.testing.assert_allclose(policy.probabilities(state), [0.7, 0.3], atol=1e-6)


@pytest.mark.parametrize("n_arms", [2, 10, 1000])
def test_the_tsallis_normaliser_converges(n_arms):
    policy = TsallisINF()
    state = policy.init(n_arms, 100)
    for lag in np.geomspace(0.01, 1000, 30):
        lags = np.where(np.arange(n_arms), -lag, 0).astype("f4")
        weights = jax.jit(TsallisINF._weights)(policy, state.with_extra(state.extra.plus(lags)))
        assert weights.sum() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("policy", "value", "se"),
    [(KLUCB(), 42.14, 0.48), (Thompson(), 33.42, 0.56), (MOSS(0.5), 57.16, 0.38)],
    ids=str,
)
@pytest.mark.thorough
def test_regret_measured_with_other_packages(policy, value, se):
    row = (
        jb.simulate(jb.bandits.Bernoulli(np.arange(1, 10) / 10), policy, 2000, 2048)
        .summary()
        .iloc[0]
    )
    assert agrees(row.regret, value, np.hypot(row.se, se), z=3)
