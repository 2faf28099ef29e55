"""The contextual policies in live use, against their twins."""

import functools
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxbandit import contextual
from jaxbandit._core.parameters import exported
from jaxbandit.contextual import OFUL, LinTS, LinUCB, LogisticThompson, Neural, SquareCB
from tests.contextual.twins import LogisticTwin, Twin, neural_gradient
from tests.support import agrees

K, D, DRAWS = 3, 2, 20_000
LAYOUTS = {"disjoint": ((D,), None), "shared": ((K, D), None), "apart": ((K, D), False)}
each_layout = pytest.mark.parametrize(("shape", "shared"), LAYOUTS.values(), ids=LAYOUTS)
each_policy = pytest.mark.parametrize(
    "kind", exported(contextual, contextual.ContextualPolicy).values()
)


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield


def taught(policy, twin, shape, seed=0):
    rng, state = np.random.default_rng(seed), policy.init(K, D, 100)
    for arm in [*range(K), *rng.integers(K, size=9)]:
        context, reward = rng.normal(size=shape), float(rng.integers(2))
        state = policy.update(state, context, arm, reward)
        twin.update(context, arm, reward)
    return state, rng.normal(size=shape)


def keys():
    return jax.random.split(jax.random.key(0), DRAWS)


def test_the_example_by_hand():
    policy, state = LinUCB(), LinUCB().init(1, 2, 10)
    for x, y in [((1, 0), 1), ((1, 1), 0), ((0, 2), 1)]:
        state = policy.update(state, x, 0, y)
    assert np.allclose(state.theta[0], np.array([4, 5]) / 17)
    assert policy.scores(state, [1, -1]).item() == pytest.approx(0.745576, abs=1e-6)


@each_layout
@pytest.mark.usefixtures("float64")
@given(seed=st.integers(0, 1000), ridge=st.floats(0.01, 10), size=st.floats(0, 3))
@pytest.mark.thorough
def test_scores_are_the_twins(shape, shared, seed, ridge, size):
    twin, policy = Twin(K, D, ridge, shared), LinUCB(size, ridge, shared=shared)
    state, context = taught(policy, twin, shape, seed)
    assert np.allclose(policy.scores(state, context), twin.linucb(context, size), 1e-9)
    oful = OFUL(size, 0.1, 2.0, ridge, shared=shared)
    assert np.allclose(oful.scores(state, context), twin.oful(context, size, 0.1, 2.0), 1e-9)
    chances = SquareCB(size, ridge, shared=shared).probabilities(state, context)
    assert np.allclose(chances, twin.squarecb(context, size), 1e-9)


@each_layout
@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("name", ["linear", "logistic"])
@pytest.mark.thorough(unless="shared|logistic-disjoint")
def test_thompson_draws_have_the_twins_mean_and_covariance(name, shape, shared):
    policy, twin, scale = LinTS(0.7, 2.0, shared=shared), Twin(K, D, 2.0, shared), 0.7
    if name == "logistic":
        policy, twin, scale = (
            LogisticThompson(2.0, shared=shared),
            LogisticTwin(K, D, 2.0, shared),
            1,
        )
    state, context = taught(policy, twin, shape)
    assert np.allclose(state.theta, getattr(twin, "m", state.theta), atol=1e-8)
    scores = np.asarray(jax.vmap(functools.partial(policy.scores, state, context))(keys()))
    covariance = scale**2 * twin.covariance(context)
    variances = np.diag(covariance)
    assert agrees(scores.mean(axis=0), twin.means(context), np.sqrt(variances / DRAWS))
    errors = np.sqrt((np.outer(variances, variances) + covariance**2) / DRAWS)
    assert agrees(np.cov(scores.T), covariance, errors)
    assert not agrees(np.cov(scores.T), 1.1 * covariance, errors)


@pytest.mark.parametrize("policy", [SquareCB(2.0), Neural(epsilon=0.3, memory=16)], ids=repr)
@pytest.mark.thorough(unless="Square")
def test_arms_are_drawn_from_the_probabilities(policy):
    state, context = taught(policy, Twin(K, D), (D,))
    chances = np.asarray(policy.probabilities(state, context))
    arms = jax.vmap(functools.partial(policy.select, state, context))(keys())
    assert agrees(np.bincount(arms) / DRAWS, chances, np.sqrt(chances * (1 - chances) / DRAWS))


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("shape", [(D,), (K, D)])
@pytest.mark.thorough(unless="shape0")
def test_the_network_steps_along_the_twins_gradient(shape):
    policy, rng = Neural(optax.sgd(0.05), hidden=4, memory=1), np.random.default_rng(0)
    state, update = policy.seeded(policy.init(K, D, 10), jax.random.key(1)), jax.jit(policy.update)
    weights = list(map(np.asarray, state.network))
    for arm in (0, 2, 1, 2):
        context, reward = rng.normal(size=shape), rng.normal()
        state = update(state, context, arm, reward)
        x, output = (context, arm) if len(shape) == 1 else (context[arm], 0)
        gradient = neural_gradient(weights, x[None], [output], reward)
        weights = [old - 0.05 * slope for old, slope in zip(weights, gradient, strict=True)]
    for found, expected in zip(state.network, weights, strict=True):
        assert np.allclose(found, expected, 1e-9)


def test_the_first_weights_have_the_variance_of_their_fan_in():
    policy = Neural(hidden=100, memory=1)
    inner, _, outer, _ = policy.seeded(policy.init(40, 50, 10), jax.random.key(0)).network
    assert agrees(50 * inner.var(), 1, (2 / inner.size) ** 0.5)
    assert agrees(100 * outer.var(), 1, (2 / outer.size) ** 0.5)


def test_ties_are_broken_evenly_by_the_plainest_keys():
    policy, plain = LinUCB(), jax.vmap(jax.random.PRNGKey)(jnp.arange(DRAWS))
    arms = jax.vmap(functools.partial(policy.select, policy.init(K, D, 10), jnp.ones(D)))(plain)
    assert agrees(np.bincount(arms) / DRAWS, 1 / K, np.sqrt(2 / 9 / DRAWS))


def offset_features(offset, rounds):
    rng = np.random.default_rng(0)
    features = np.column_stack([np.ones(rounds), offset + rng.normal(size=(rounds, 4))])
    features = features.astype(np.float32).astype(float)
    return features, features[:, 1] - offset + 0.5 * rng.normal(size=rounds)


def learnt_under_jit(features, rewards):
    def learn(state, pair):
        return LinUCB().update(state, pair[0], 0, pair[1]), None

    return jax.lax.scan(learn, LinUCB().init(1, 5, 10), (features, rewards))[0]


@pytest.mark.parametrize(("offset", "wide"), [(1000, False), (1000, True), (1e6, True)])
def test_features_far_from_zero_give_the_right_scores(offset, wide):
    features, rewards = offset_features(offset, 200 if not wide else 20_000)
    with jax.enable_x64(wide):
        state = learnt_under_jit(features, rewards)
        found = [f(state, features[0]).item() for f in (LinUCB().predictions, LinUCB().widths)]
    q, r = np.linalg.qr(np.vstack([features, np.eye(5)]))
    width = np.linalg.norm(np.linalg.solve(r.T, features[0]))
    assert found[1] == pytest.approx(width, rel=0.01)
    assert abs(found[0] - features[0] @ np.linalg.solve(r, rewards @ q[:-5])) < 0.05 * width


def test_float32_says_when_its_precision_runs_out():
    features, rewards = offset_features(1000, 20_000)
    state, key = learnt_under_jit(features, rewards), jax.random.key(0)
    assert jax.jit(LinUCB().select)(state, features[0], key) == -1
    with pytest.raises(ValueError, match="Centre and scale"):
        LinUCB().select(state, features[0], key)
    with pytest.raises(ValueError, match="Centre and scale"):
        LinUCB().update(LinUCB().init(1, 5, 10), 1e6 * features[0], 0, 1.0)


@pytest.mark.parametrize("kind", [LinUCB, OFUL, LinTS, SquareCB, LogisticThompson])
@pytest.mark.parametrize("ridge", [0, 0.0, -1])
def test_a_ridge_of_zero_is_refused(kind, ridge):
    with pytest.raises(ValueError, match="ridge must be positive"):
        kind(ridge=ridge)


@each_policy
@pytest.mark.thorough(unless="Lin|Logistic")
def test_bad_live_input_is_named(kind):
    policy = kind()
    state = policy.init(K, D, 10)
    for arguments, message in [
        (([1, 2, 3], 0, 1.0), r"context has shape \(3,\)"),
        (([1, np.nan], 0, 1.0), r"context\[1\] must be finite"),
        (([1, 2], K, 1.0), "arm must be at most 2"),
        (([1, 2], 0, np.inf), "reward must be finite"),
    ]:
        with pytest.raises(ValueError, match=message):
            policy.update(state, *arguments)


@pytest.mark.parametrize("arm", [-1, K])
def test_under_jit_an_arm_out_of_range_teaches_no_other(arm):
    policy, context = LinUCB(), jnp.ones(D)
    state = jax.jit(policy.update)(policy.init(K, D, 10), context, arm, 1.0)
    with pytest.raises(ValueError, match="arm out of range"):
        policy.select(state, context, jax.random.key(0))


@pytest.mark.parametrize("kind", [LinUCB, OFUL, LinTS])
def test_a_subclass_has_its_own_predictions_and_widths(kind):
    class Sure(kind):
        def predictions(self, state, context):
            return jnp.arange(K)

        def widths(self, state, context):
            return jnp.zeros(K)

    scores = functools.partial(Sure().scores, Sure().init(K, D, 10), key=jax.random.key(0))
    assert scores(jnp.ones(D)).tolist() == [0, 1, 2]
    if kind is LinTS:
        with pytest.raises(TypeError, match="overrides widths"):
            scores(jnp.ones((K, D)))


@pytest.mark.parametrize("policy", [LogisticThompson(), Neural()], ids=["logistic", "neural"])
def test_a_policy_that_cannot_use_features_far_from_zero_says_so(policy):
    features, labels = offset_features(1000, 400)[0], np.arange(400) % 2
    with pytest.warns(UserWarning, match=r"feature \d is 1000 ± "):
        policy.check_study(contextual.Labelled(features, labels), 100)
    with warnings.catch_warnings(action="error"):
        policy.check_study(contextual.Labelled(offset_features(0, 400)[0], labels), 100)


@pytest.mark.usefixtures("float64")
def test_a_model_is_in_float32_only_where_that_is_safe():
    class Mine(LinUCB):
        pass

    def bits(policy, *rewards):
        payoffs = {arm: {0: reward, 1: reward} for arm, reward in enumerate(rewards)}
        world = contextual.Labelled(np.eye(2), [0, 1], payoffs=payoffs)
        return 8 * policy.for_study(world, 2000).init(K, D, 2000).dtype.itemsize

    assert bits(LinUCB(), 0, 900, 1000) == 32
    assert bits(LinUCB(), 0, 999.999, 1000) == bits(Mine(), 0, 900, 1000) == 64


def test_a_late_reward_keeps_its_context():
    policy, state = LinUCB(), LinUCB().init(K, D, 10)
    waiting, ticket = policy.pulled(state, [1.0, 2.0], 1)
    late = policy.delivered(waiting, ticket, 0.5)
    assert np.array_equal(late.theta, policy.update(state, [1.0, 2.0], 1, 0.5).theta)
    assert late.theta.any()
