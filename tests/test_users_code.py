"""A user's code runs as it is now, and each override is obeyed or refused."""

import math
import operator
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit import classification, clustering, holdout
from jaxbandit.bandits import Bernoulli, Custom, FromPrior, Gaussian
from jaxbandit.policies import EpsilonGreedy, IndexPolicy, Softmax, Uniform
from tests.games.own import WINS, AnyPair, Duels

SURE = Bernoulli([0.0, 0.0, 1.0])
KNOB = 1


@pytest.fixture
def turn(monkeypatch):
    return lambda value: monkeypatch.setitem(globals(), "KNOB", value)


@jax.jit
def favourite(counts):
    return 1.0 * (jnp.arange(len(counts)) == KNOB)


class Favouring(IndexPolicy):
    def index(self, stats):
        return favourite(stats.counts) * stats.extra

    def init_extra(self, stats):
        return jnp.ones(())

    def update_extra(self, stats, arm, reward):
        return jnp.asarray(float(KNOB), stats.extra.dtype)


def pulls(policy, bandit=SURE):
    return jb.simulate(bandit, policy, 20, 4, times=[]).pulls[0].values.tolist()


@pytest.mark.each_jax
def test_a_policy_sees_a_changed_global_even_through_its_own_jit(turn):
    for knob, expected in [(1, [1, 18, 1]), (2, [1, 1, 18]), (1, [1, 18, 1])]:
        turn(knob)
        assert pulls(Favouring()) == expected


def test_a_rollout_and_live_use_see_it_too(turn):
    policy = Favouring()
    for knob in (1, 2):
        turn(knob)
        assert jb.rollout(SURE, policy, 5, jax.random.key(0)).arms[-1] == knob
        assert policy.update(policy.init(3, 10), 0, 1.0).extra == knob


@pytest.mark.each_jax
def test_a_bandit_that_already_exists_sees_a_changed_global(turn):
    prior = FromPrior(lambda key: jax.random.normal(key) + jnp.array([KNOB, 0]), "gaussian")
    for knob in (1, 3):
        turn(knob)
        result = jb.simulate(prior, Uniform(), 20, 4, times=[])
        assert result.regret.item() == pytest.approx(10 * knob)
    trace = jax.jit(lambda key: jb.rollout(prior, Uniform(), 2, key))(jax.random.key(0))
    assert trace.regret[-1] == pytest.approx(3)


def test_a_sampler_that_changed_is_checked_against_its_means_again(turn):
    bandit = Custom(lambda key, arm: KNOB * arm + jax.random.normal(key), [0, 1])
    turn(5)
    with pytest.warns(UserWarning, match=r"means\[1\] is 1, but"):
        result = jb.simulate(bandit, Uniform(), 20, 4, times=[])
    assert result.realised_regret.item() == pytest.approx(20 - 50, abs=9)


def test_a_procedure_sees_a_changed_global(turn):
    class Thorough(clustering.SymmetricPair):
        def request(self, state):
            return KNOB * state.wanted

    arms = clustering.GaussianArms.symmetric(4, 2, 3.0)
    for knob in (1, 2):
        turn(knob)
        assert clustering.simulate(arms, Thorough(), runs=2).pulls_used.max() == 8 * knob
        assert clustering.run(Thorough(), arms.instrument(), 4, 2).pulls_used == 8 * knob


@pytest.mark.parametrize("base", [Softmax, EpsilonGreedy])
def test_own_probabilities_are_played(base):
    class Fixed(base):
        def probabilities(self, state):
            return jnp.array([0.75, 0.25, 0.0])

    result = jb.simulate(SURE, Fixed(), 40, 256, times=[])
    assert result.pulls[0, 2] == 0
    assert abs(result.pulls[0, 0] - 30) < 4 * np.sqrt(40 * 0.75 * 0.25 / 256)


MIXTURE = classification.Mixture.symmetric(2, 1.0)
ARMS = clustering.GaussianArms.symmetric(4, 2, 1.0)


@pytest.mark.parametrize(
    ("base", "name", "study"),
    [
        (Gaussian, "gaps", lambda own: jb.simulate(own([0, 1]), Uniform(), 9)),
        (Bernoulli, "means", lambda own: jb.rollout(own([0, 1]), Uniform(), 9, jax.random.key(0))),
        (classification.NearestMean, "fit", lambda own: classification.simulate(MIXTURE, own(), 9)),
        (
            classification.Mixture,
            "sample",
            lambda own: classification.simulate(own([[0], [1]]), classification.Bayes(), 9),
        ),
        (
            clustering.GaussianArms,
            "instrument",
            lambda own: clustering.simulate(own([[0], [1]], [0, 1]), clustering.SymmetricPair()),
        ),
        (clustering.UniformKMeans, "request", lambda own: clustering.simulate(ARMS, own(2, 40))),
        (holdout.Thresholds, "risks", lambda own: holdout.simulate(own([0.2, 0.5], 0.5), 9)),
    ],
)
def test_an_override_that_would_be_ignored_is_refused(base, name, study):
    inherited = getattr(base, name)
    with pytest.raises(TypeError, match=f"Own overrides {name}"):
        study(type("Own", (base,), {name: inherited, "__module__": __name__}))


@pytest.mark.parametrize(
    "prior",
    [
        lambda key: np.random.default_rng().random(3),
        lambda key: jax.random.uniform(jax.random.key(1), (3,)),
    ],
)
def test_a_prior_that_ignores_its_key_is_warned_of(prior):
    with pytest.warns(UserWarning, match="same instance"):
        FromPrior(prior)


@pytest.mark.parametrize("chance", [5e-5, 1e-9])
def test_a_rare_reward_is_not_taken_for_no_noise(chance):
    with pytest.warns(UserWarning, match="all the same") as caught:
        bandit = Custom(lambda key, arm: 100.0 * (jax.random.uniform(key) < chance), [100 * chance])
    assert (len(caught), bandit.stds[0] > 0) == (1, True)
    assert chance < 1e-6 or bandit.stds[0] == pytest.approx(100 * chance**0.5, rel=0.3)


def test_a_reward_that_is_truly_fixed_gets_no_warning():
    with warnings.catch_warnings(action="error"):
        assert not Custom(lambda key, arm: jnp.float32(0.1) * arm, [0, 0.1]).stds.max() > 1e-15


def test_arms_that_already_exist_see_a_changed_global(turn):
    labels = jnp.array([0, 0, 1, 1])
    turn(5)
    arms = clustering.CustomArms(lambda key, arm: KNOB + labels[arm] + jnp.zeros(1), labels)
    measure = arms.instrument()
    for knob in (5, 9):
        turn(knob)
        assert measure(3, 1).item() == knob + 1
        result = clustering.simulate(arms, clustering.KnownCenters(budget=4), runs=2)
        assert result.error.max() == 0
        assert result.centers.values.ravel().tolist() == [knob, knob + 1]


def branching(x):
    return 1.0 if x.sum() > 0 else 0.0


SLIPS = {
    r"`return 1.0 if .*` in branching, at line \d+ of test_users_code.py, .* jnp.where": branching,
    "Use jax.numpy: write": lambda x: np.sqrt(x.sum()),
    "in place of math": lambda x: math.sqrt(x.sum()),
    "as a shape.*jb.static": lambda x: jnp.zeros(x.sum().astype(int)).sum(),
    "a slice": lambda x: jnp.ones(3)[: x.sum().astype(int)].sum(),
    r"x.at\[i\].set": lambda x: operator.setitem(jnp.ones(3), 0, x),
}


def places(slip):
    class Index(jb.policies.IndexPolicy):
        def index(self, stats):
            return stats.means + slip(stats.t)

    class Game(Duels):
        def regret(self, state):
            return slip(state)

    class Procedure(jb.clustering.UniformKMeans):
        def labels(self, state):
            return state.labels * slip(state.wanted)

    coins, arms = jb.bandits.Bernoulli([0.5, 0.4]), jb.clustering.GaussianArms.symmetric(4, 2, 1.0)
    return [
        lambda: jb.simulate(coins, Index(), 10),
        lambda: jb.rollout(coins, Index(), 10, jax.random.key(0)),
        lambda: jb.identification.simulate(coins, jb.identification.Stopped(Index())),
        lambda: jb.simulate(coins, jb.policies.UCB1(), 10, record={"x": lambda x: slip(x.t)}),
        lambda: jb.simulate(Game(WINS), AnyPair(), 10),
        lambda: jb.bandits.Custom(lambda key, arm: slip(arm), [0, 1]),
        lambda: jb.bandits.FromPrior(lambda key: jnp.ones(2) * slip(jax.random.normal(key))),
        lambda: jb.simulate(jb.bandits.Drifting(lambda t: jnp.ones(2) * slip(t)), Index(), 10),
        lambda: jb.contextual.Disjoint(
            [[1.0], [0.0]], lambda key: jnp.ones(1) * slip(jax.random.normal(key))
        ),
        lambda: jb.clustering.simulate(arms, Procedure(2, 8)),
        lambda: jb.clustering.CustomArms(lambda key, arm: jnp.ones(2) * slip(arm), [0, 1]),
    ]


@pytest.mark.each_jax
@pytest.mark.parametrize("message", SLIPS)
def test_python_or_numpy_on_a_traced_value_gets_a_short_message(message):
    for call in places(SLIPS[message]):
        with pytest.raises(jb.InputTypeError, match=message) as caught:
            call()
        assert len(str(caught.value)) < 400
        assert caught.value.__suppress_context__
