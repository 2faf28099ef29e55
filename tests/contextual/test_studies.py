"""Contextual worlds in `simulate`, against reference values and a plain loop."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbandit as jb
from jaxbandit import contextual
from jaxbandit._engine.drivers import play, scanned
from jaxbandit._engine.drivers.play import DRIVERS
from jaxbandit._protocol import agents
from jaxbandit.contextual import OFUL, LinTS, LinUCB, LogisticThompson, Neural, SquareCB
from jaxbandit.policies import UCB1, Uniform
from tests.contextual.twins import D1_THETAS, THETA, d1, l1, linucb_regret
from tests.support import agrees, shared_data, standard_error

GAME = {"leave": {"e": 0, "p": 0}, "eat": {"e": 5, "p": [5, -35]}}
WORLDS = {
    "L1": l1,
    "D1": d1,
    "logistic": lambda: contextual.Shared(3 * THETA, family="logistic"),
    "Mushroom": lambda: contextual.from_table(shared_data("mushroom.csv"), label="class"),
    "Digits": lambda: contextual.from_table(shared_data("digits.csv"), "digit", scale=16),
    "game": lambda: contextual.from_table(shared_data("mushroom.csv"), "class", payoffs=GAME),
}
POLICIES = {
    **{kind.__name__: kind() for kind in (LinUCB, OFUL, LinTS, SquareCB, LogisticThompson, Neural)},
    "uniform": Uniform(),
    "greedy": LinUCB(0),
    "bold": LinUCB(10),
}
#: Regret at 2,000 rounds, and its error, from independent float64 programs.
VALUES = {
    "L1": {"uniform": (1327, 2), "greedy": (16.1, 0.2), "LinUCB": (16.1, 0.2)}
    | {"OFUL": (17.9, 0.4), "LinTS": (27.5, 0.4), "SquareCB": (83.1, 0.7)},
    "D1": {"uniform": (706, 2), "greedy": (203.3, 4), "LinUCB": (43.4, 0.6)}
    | {"LinTS": (70.3, 0.6), "SquareCB": (89.4, 1.7)},
    "logistic": {"LogisticThompson": (27.3, 0.5)},
    "Mushroom": {"uniform": (1000, 0), "greedy": (30.3, 1.2), "LinUCB": (53.3, 0.4)}
    | {"LinTS": (99.7, 0.9), "SquareCB": (37.5, 1.3), "Neural": (72.3, 2.2)},
    "Digits": {"uniform": (1800, 0), "greedy": (506, 9), "LinUCB": (377.1, 1.5)}
    | {"LinTS": (790.9, 3), "SquareCB": (412, 9), "Neural": (729, 26)},
    "game": {"uniform": (9820, 0), "greedy": (3010, 240), "bold": (1098, 43)},
}


def regret(world, policy, horizon=2000, runs=512, **options):
    row = jb.simulate(world, policy, horizon, runs, **options).summary().iloc[0]
    return row.regret, row.se


def agree(first, second):
    return agrees(first[0], second[0], np.hypot(first[1], second[1]))


@pytest.mark.parametrize(("world", "name"), [(w, name) for w in VALUES for name in VALUES[w]])
@pytest.mark.thorough(unless="D1-(LinUCB|greedy)")
def test_reference_values(world, name):
    runs = 512 if world in ("L1", "D1", "logistic") or name == "uniform" else 40
    found = regret(WORLDS[world](), POLICIES[name], runs=runs)
    assert agree(found, VALUES[world][name])


def test_a_wrong_constant_would_show():
    assert not agree(regret(d1(), LinUCB(2)), VALUES["D1"]["LinUCB"])


def test_a_new_value_does_not_recompile(compilations):
    regret(d1(), LinUCB(), 100)
    compilations.clear()
    regret(contextual.Disjoint(np.eye(5)[:4], sigma=1, intercept=True), LinUCB(2, 3), 200)
    assert not compilations


def offset(key):
    return jnp.append(1, 1000 + jax.random.normal(key, (2,)))


def sphere(rng):
    z = rng.normal(size=4)
    return np.append(1, z / np.linalg.norm(z))


def twin_regret(draw, thetas, horizon, runs=60, **options):
    rng = np.random.default_rng(0)
    regrets = [linucb_regret(rng, draw, thetas, horizon, **options) for _ in range(runs)]
    return np.mean(regrets), standard_error(regrets)


def test_features_of_a_thousand_give_the_twins_regret():
    thetas = [[0, 1, -1], [0, -1, 1]]
    expected = twin_regret(lambda rng: np.append(1, 1000 + rng.normal(size=2)), thetas, 100)
    assert agree(regret(contextual.Disjoint(thetas, offset), LinUCB(), 100), expected)
    huge = contextual.Disjoint(thetas, lambda key: 1e15 * offset(key))
    with pytest.raises(ValueError, match="Centre and scale"):
        regret(huge, LinUCB(), 100)


def test_batches_and_delays_give_the_twins_regret():
    expected = twin_regret(sphere, D1_THETAS, 150, 150, sees=lambda t: max(t - 30, 0) // 20 * 20)
    assert agree(regret(d1(), LinUCB(), 150, batch=20, delay=30), expected)
    assert not agree(regret(d1(), LinUCB(), 150), expected)


class Oracle(contextual.ContextualPolicy):
    """It checks that each reward comes back with its own context and arm."""

    def init(self, n_arms, dim, horizon):
        return {"learnt": 0, "misfit": 0.0}

    def select(self, state, context, key):
        return jnp.argmax(context @ THETA)

    def update(self, state, context, arm, reward):
        misfit = jnp.maximum(state["misfit"], abs(context[arm] @ THETA - reward))
        return {"learnt": state["learnt"] + 1, "misfit": misfit}


def test_a_users_policy_gets_late_rewards_with_their_contexts_in_any_order():
    record = {"learnt": lambda state: state["learnt"], "misfit": lambda state: state["misfit"]}
    options = {"batch": 5, "delay": [0.5, 0.2, 0.3], "shuffle": True, "record": record}
    result = jb.simulate(contextual.Shared(THETA, 3, sigma=0), Oracle(), 100, 64, **options)
    assert result.regret.max() == 0
    assert result.misfit.max() < 1e-12
    assert agrees(result.learnt[0, -1], 100 - 5 * (0.5 + 0.3), result.learnt_se[0, -1])


def test_a_plain_policy_meets_the_mean_of_the_contexts():
    world = contextual.Labelled(np.eye(4), ["b", "a", "b", "b"])
    result = jb.simulate(world, UCB1(), 300, 1024)
    plain = jb.simulate(jb.bandits.Bernoulli([0.25, 0.75]), UCB1(), 300, 1024)
    assert agrees(result.pulls[0], plain.pulls[0], 2**0.5 * plain.pulls_se[0])
    assert result.total_reward.item() == pytest.approx(300 - result.regret[0, -1].item())


def test_a_study_resumes_is_saved_and_replays(tmp_path):
    study = functools.partial(jb.simulate, d1(), {"u": LinUCB()}, 100, 300, checkpoint=tmp_path)
    result = study()
    assert study(workers=1).data.identical(result.data)
    result.save(tmp_path / "r.nc")
    loaded = jb.load(tmp_path / "r.nc")
    assert loaded.regret.long_name == "contextual regret"
    assert loaded.replay("u", 7).regret.iloc[-1] == pytest.approx(result.final_regret[0, 7].item())


@pytest.mark.thorough
@pytest.mark.parametrize("policy", [LinUCB(), Neural(hidden=4, memory=64)], ids=repr)
def test_every_layout_plays_the_same_study(policy, monkeypatch):
    study = functools.partial(jb.simulate, d1(), policy, 100, 64, shuffle=True, delay=2)
    in_blocks = study()
    with monkeypatch.context() as patch:
        patch.setattr(agents, "_LARGEST_IN_A_BLOCK", 0)
        assert np.allclose(study().final_regret, in_blocks.final_regret)
    monkeypatch.setattr(play, "runs_on_cpu", lambda: False)
    monkeypatch.setitem(DRIVERS, "scanned", functools.partial(scanned.advance, unroll=1))
    other = study()
    assert other.driver.item() == "scanned"
    assert agrees(other.regret[0, -1], in_blocks.regret[0, -1], 1.5 * other.regret_se[0, -1])


def test_each_run_has_a_network_of_its_own():
    first = {"weight": lambda state: state.network.inner[0, 0]}
    result = jb.simulate(d1(), Neural(hidden=4, memory=64), 1, 256, record=first)
    assert agrees(256 * 5 * result.weight_se.item() ** 2, 1, (2 / 256) ** 0.5)


def test_rollouts_have_the_reference_regret():
    world, keys = d1(), jax.random.split(jax.random.key(0), 256)
    finals = jax.vmap(lambda key: jb.rollout(world, LinUCB(), 2000, key).regret[-1])(keys)
    assert agree((finals.mean(), standard_error(finals)), VALUES["D1"]["LinUCB"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: regret(jb.bandits.Gaussian([0, 1]), LinUCB()), "needs a context"),
        (lambda: regret(d1(), LinUCB(shared=True)), "a vector for each arm"),
        (lambda: regret(d1(), LogisticThompson()), r"needs rewards in \[0, 1\]"),
        (lambda: regret(d1(), LinUCB(), method="leap"), "does not support"),
        (lambda: contextual.Disjoint([1, 2]), "use Shared"),
        (lambda: contextual.Disjoint([[1, 2]], offset), r"must return shape \(2,\)"),
        (lambda: contextual.Shared([1], 2, features=lambda _: jnp.ones((3, 1))), r"\(2, 1\)"),
        (lambda: contextual.Disjoint([[1]], lambda _: jnp.ones(1) / 0), "NaN or an infinity"),
        (lambda: contextual.Shared([1], sigma=1, family="logistic"), "would be ignored"),
    ],
)
def test_a_mismatch_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_context_that_ignores_its_key_is_named():
    with pytest.warns(UserWarning, match="same context"):
        contextual.Disjoint([[1]], lambda _: np.random.default_rng().normal(size=1))
