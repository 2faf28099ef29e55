"""The gradient of regret, against exact and simulated differences, and where it leads."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import jaxbandit as jb
from jaxbandit.policies import UCB1, EpsilonGreedy, Exp3, GradientBandit, Policy, Softmax
from tests.contextual.twins import d1
from tests.support import agrees, standard_error

MEANS = np.array([0.7, 0.3])
COINS = jb.bandits.Bernoulli(MEANS)


def gradient(bandit, policy, horizon, name, runs=2**14, **options):
    tuned = jb.tune(bandit, policy, horizon, [name], steps=1, runs_per_step=runs, **options)
    return tuned.history.iloc[0][[f"{name}_gradient", f"{name}_gradient_se"]]


def exact_exp3_regret(gamma, horizon, logs=(0.0, 0.0)):
    """Over every path. The weights depend on γ too, so the gradient must pass through the state."""
    if not horizon:
        return 0.0
    chances = (1 - gamma) * np.exp(logs) / np.exp(logs).sum() + gamma / 2
    total = chances @ (MEANS.max() - MEANS)
    for arm, reward in itertools.product((0, 1), repeat=2):
        after = logs + np.eye(2)[arm] * gamma * reward / (2 * chances[arm])
        odds = chances[arm] * (MEANS[arm] if reward else 1 - MEANS[arm])
        total += odds * exact_exp3_regret(gamma, horizon - 1, after)
    return total


def test_the_gradient_is_that_of_the_exact_regret():
    exact = (exact_exp3_regret(0.3001, 6) - exact_exp3_regret(0.2999, 6)) / 0.0002
    found, error = gradient(COINS, Exp3(0.3), 6, "gamma", runs=2**16)
    assert agrees(found, exact, error)
    assert error < abs(exact) / 80


PRIOR = jb.bandits.FromPrior(lambda key: jax.random.uniform(key, (3,)))
CASES = {
    "softmax": (lambda: COINS, Softmax, "temperature", 0.2, {}),
    "prior": (lambda: PRIOR, EpsilonGreedy, "epsilon", 0.3, {}),
    "late": (lambda: COINS, GradientBandit, "learning_rate", 0.3, {"batch": 5, "delay": 3}),
    "switch": (lambda: jb.bandits.Piecewise([MEANS, 1 - MEANS], [50, 50]), Exp3, "gamma", 0.2, {}),
    "context": (d1, jb.contextual.SquareCB, "gamma", 1.0, {}),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.thorough
def test_the_gradient_agrees_with_finite_differences(case):
    make, kind, name, value, options = CASES[case]
    sides = {str(side): kind(**{name: value * (1 + 0.08 * side)}) for side in (1, -1)}
    finals = jb.simulate(make(), sides, 100, 2**16, 1, times=[], **options).final_regret.values
    slopes = (finals[0] - finals[1]) / (0.16 * value)
    found, error = gradient(make(), kind(**{name: value}), 100, name, **options)
    error = np.hypot(error, standard_error(slopes))
    assert agrees(found, slopes.mean(), error)
    assert error < abs(found) / 15


def test_the_optimum_is_that_of_a_fine_sweep():
    tuned = jb.tune(COINS, Softmax(1.0), 50, parameters=["temperature"], seed=0, runs=2**14)

    def study(temperature):
        return jb.simulate(COINS, {"p": Softmax(temperature)}, 50, 2**14)

    swept = jb.sweep(study, {"temperature": np.geomspace(0.05, 0.5, 21)}).regret[:, 0, -1]
    assert tuned.policy.temperature == pytest.approx(swept.idxmin().item(), rel=0.15)
    assert tuned.result.final_regret.equals(
        jb.simulate(COINS, tuned.policy, 50, 2**14).final_regret
    )
    assert agrees(tuned.result.regret[0, -1], swept.min(), tuned.result.regret_se[0, -1], z=1)


@pytest.mark.parametrize(
    ("policy", "name"),
    [
        (Softmax(0.002), "temperature"),
        pytest.param(EpsilonGreedy(0), "epsilon", marks=pytest.mark.thorough),
    ],
)
def test_a_nearly_greedy_start_does_not_stall(policy, name):
    tuned = jb.tune(COINS, policy, 300, [name])
    assert 0.01 < getattr(tuned.policy, name) < 0.2
    assert tuned.gain().low > 0
    assert tuned.plot().has_data()


def test_a_fit_that_does_harm_says_so():
    with pytest.warns(UserWarning, match="raised the regret"):
        jb.tune(COINS, Softmax(1.0), 50, steps=1, optimizer=optax.scale(1.0))


def test_a_fit_that_stops_short_says_so():
    with pytest.warns(UserWarning, match="still falling with lower temperature"):
        jb.tune(COINS, Softmax(1.0), 50, steps=3, optimizer=optax.adam(0.01))


class Leaning(Policy):
    """It leans to arm 0, as far as its own check allows."""

    lean: float = 0
    is_honest: bool = True

    def __post_init__(self):
        if self.lean > 2:
            raise ValueError("too far")

    def init(self, n_arms, horizon):
        return jnp.array([self.lean, 0.0])

    def probabilities(self, state):
        return jax.nn.softmax(state)

    def select(self, state, key):
        return jax.random.categorical(key, state) if self.is_honest else 1

    def update(self, state, arm, reward):
        return state


class Idle(Leaning):
    idle: float = np.float32(0.5)


class Derived(Leaning):
    def __post_init__(self):
        object.__setattr__(self, "twice", 2 * self.lean)


def test_a_users_policy_is_tuned_within_its_checks():
    assert 1.99 < jb.tune(COINS, Leaning(), 10, steps=20).policy.lean <= 2
    with pytest.warns(UserWarning, match="idle was exactly 0"):
        tuned = jb.tune(COINS, Idle(), 10, steps=3, optimizer=optax.adam(1.5))
    assert tuned.history.lean_gradient[0] == pytest.approx(-10 * 0.4 / 4)
    assert 1.8 < tuned.policy.lean <= 2


@pytest.mark.parametrize(
    ("policy", "parameters", "message"),
    [
        (UCB1(), ["sigma"], "no probabilities.*jb.sweep"),
        (Softmax(), ["temprature"], "Did you mean 'temperature'"),
        (Exp3(), ["gamma"], "a number to start from"),
        (Exp3(), None, "no float to tune"),
        (GradientBandit(), ["baseline"], "not a float"),
        (Derived(), None, "works out twice from lean"),
        pytest.param(Leaning(0, False), None, "do not follow", marks=pytest.mark.thorough),
        pytest.param(EpsilonGreedy(initial=1), "initial", "exactly 0", marks=pytest.mark.thorough),
    ],
)
def test_what_has_no_gradient_is_refused(policy, parameters, message):
    with pytest.raises(ValueError, match=message):
        jb.tune(COINS, policy, 10, parameters)
