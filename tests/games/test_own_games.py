"""Users' own games, against exact laws and against the plain study."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr

import jaxbandit as jb
from jaxbandit.policies import UCB1
from tests.games.own import MEAN_LOSS, WINS, AnyPair, Coins, Duels, Knapsack, Signs
from tests.support import agrees, standard_error

CHANCES = np.array([0.6, 0.5, 0.2])
RECORD = {"wins": lambda state: state, "both": lambda mine, game: mine.sum() + game}


def duels(wins=WINS, name="any", **options):
    return jb.simulate(Duels(wins), {name: AnyPair()}, 100, 300, record=RECORD, **options)


def test_duels_have_their_exact_regret_and_only_the_fields_that_mean_something():
    result = duels(keep_runs=True, quantiles=[0.1, 0.9])
    assert isinstance(result, jb.RegretResult)
    assert agrees(result.regret[0], MEAN_LOSS * result.t, result.regret_se[0], z=4.5)
    assert not agrees(result.regret[0, -1], 105 * MEAN_LOSS, result.regret_se[0, -1])
    assert agrees(result.wins[0, -1], 200 / 9 * WINS.sum(axis=1), result.wins_se[0, -1])
    assert np.allclose(result.run_both, result.run_regret + result.t)
    assert list(result.summary()) == ["regret", "se", "low", "high", "note"]
    assert result.summary(t=[10, 100]).regret.tolist() == result.regret[0, [9, -1]].values.tolist()
    for name in (
        "pulls",
        "run_pulls",
        "total_reward",
        "best_arm_rate",
        "realised_regret",
        "rounds",
    ):
        assert name not in result.data
        with pytest.raises(AttributeError, match=f"This game has no {name}, as it"):
            getattr(result, name)
    assert len(result.plot_curve("wins").lines) == 3
    assert result.plot(band="quantile").has_data()
    assert result.plot_distribution().has_data()


def test_a_game_is_saved_joined_swept_and_resumed(tmp_path):
    first = duels(checkpoint=tmp_path / "kept")
    first.save(tmp_path / "duels.nc")
    loaded = jb.load(tmp_path / "duels.nc")
    xr.testing.assert_identical(loaded.data, first.data)
    xr.testing.assert_identical(duels(checkpoint=tmp_path / "kept", workers=1).data, first.data)
    assert len(list((tmp_path / "kept").iterdir())) == 1
    assert jb.concat(loaded, duels(name="again")).compare("any", "again").difference == 0
    with pytest.raises(ValueError, match="they differ in bandit"):
        jb.concat(loaded, duels(WINS.T, "other"))
    sweep = jb.sweep(lambda lead: duels(0.5 + lead * (WINS - 0.5)), {"lead": [0.5, 1]})
    assert sweep.summary().regret.tolist() == pytest.approx(
        first.regret[0, -1].item() * np.array([0.5, 1])
    )
    assert sweep.sel(lead=1).wins.dims == first.wins.dims


def test_a_policy_plays_a_game_as_it_plays_the_same_arms():
    game = jb.simulate(Coins(CHANCES), UCB1(), 200, 2048, keep_runs=True)
    plain = jb.simulate(jb.bandits.Bernoulli(CHANCES), UCB1(), 200, 2048)
    assert agrees(game.pulls, plain.pulls, np.hypot(game.pulls_se, plain.pulls_se))
    # A state that began in float32 would be off by about 1e-6.
    assert game.final_regret.values == pytest.approx(game.run_pulls.values @ (0.6 - CHANCES), 1e-12)
    assert game.plot_pulls().get_ylabel() == "arm, most pulled first"


@pytest.mark.parametrize(
    ("game", "policy"),
    [
        (lambda unit: Coins(CHANCES, unit), UCB1()),
        (Signs, jb.contextual.LinUCB()),
    ],
    ids=["plain", "contextual"],
)
@pytest.mark.thorough(unless="contextual")
def test_a_policy_takes_its_scale_from_a_pilot(game, policy):
    small, large = (jb.simulate(game(unit), policy, 200, 256) for unit in (4.0, 4096.0))
    assert large.final_regret.values == pytest.approx(1024 * small.final_regret.values)
    assert small.regret[0, -1] < 4 * 30  # choosing at random costs a third more, at the least


@pytest.mark.parametrize("horizon", [10**12, 30])
def test_a_run_ends_when_its_game_is_done(horizon):
    record = {"learnt": lambda state: state.counts.sum()}
    result = jb.simulate(Knapsack(10, 0.25), UCB1(), horizon, 1024, record=record, keep_runs=True)
    rounds, rng = result.rounds.values[0], np.random.default_rng(0)
    expected = np.minimum(10 + rng.negative_binomial(10, 0.25, 10**6), horizon)
    assert agrees(rounds.mean(), expected.mean(), standard_error(rounds))
    for field in (result.run_learnt, result.run_cumulative_reward):
        assert (field[0] == np.minimum(rounds[:, None], result.t.values)).all()
    assert (result.run_pulls.sum("arm") == result.rounds).all()
    assert result.summary().rounds.item() == result.total_reward.item() == rounds.mean()


def test_a_rollout_maps_over_keys_and_fields():
    def last_regret(lead, key):
        return jb.rollout(Duels(0.5 + lead * (WINS - 0.5)), AnyPair(), 50, key).regret[-1]

    keys = jax.random.split(jax.random.key(0), 500)
    found = jax.jit(jax.vmap(last_regret))(jnp.full(500, 0.5), keys)
    assert found.dtype == jnp.float32
    assert agrees(found.mean(), 25 * MEAN_LOSS, standard_error(found))


def test_a_rollout_is_blank_once_its_game_is_done():
    trace = jb.rollout(Knapsack(2, 1.0), UCB1(), 4, jax.random.key(0))
    assert sorted(trace.actions.tolist()) == [-1, -1, 0, 1]
    assert np.array_equal(trace.observations, [0, 0, np.nan, np.nan], equal_nan=True)
    assert trace.state.counts.tolist() == [1, 1]


def test_an_agent_can_keep_its_whole_history():
    class Diary(AnyPair):
        def init(self, spec, horizon, key):
            return jnp.zeros(horizon), 0

        def learn(self, state, context, action, observation):
            return state[0].at[state[1]].set(1 + action[0]), state[1] + 1

    trace = jb.rollout(Duels(WINS), Diary(), 7, jax.random.key(0))
    assert (trace.state[0] == 1 + trace.actions[0]).all()


def test_a_large_field_stays_out_of_the_file():
    class Data(Duels):
        rows: jax.Array = None

    secret = np.full(1000, 0.123456)
    one, other = (
        jb.simulate(Data(WINS, x), {str(x[0]): AnyPair()}, 5, 2) for x in (secret, -secret)
    )
    assert "123456" not in str(one.parameters["bandit"])
    with pytest.raises(ValueError, match="they differ in bandit"):
        jb.concat(one, other)


def test_a_dict_that_is_changed_in_place_still_stops():
    class Hasty(Knapsack):
        def play(self, state, arm, key):
            state["left"] -= 1
            state["earned"] += 1
            return state, 1.0

    class Counter(AnyPair):
        def init(self, spec, horizon, key):
            return {"rounds": 0}

        def learn(self, state, context, action, observation):
            state["rounds"] += 1
            return state

    trace = jb.rollout(Hasty(5, 0.5), Counter(), 20, jax.random.key(0))
    assert (trace.state["rounds"], trace.regret[-1]) == (5, 5)


def test_a_changed_constant_of_an_inner_game_is_another_game():
    class Costly(Duels):
        cost = 1.0

        def regret(self, state):
            return self.cost * state

    class Outer(jb.games.Game):
        inner: jb.games.Game
        init, play, regret = (
            lambda self, *given, name=name: getattr(self.inner, name)(*given)
            for name in ("init", "play", "regret")
        )

    first = jb.simulate(Outer(Costly(WINS)), {"a": AnyPair()}, 5, 2)
    Costly.cost = 5.0
    with pytest.raises(ValueError, match="they differ in the game's code"):
        jb.concat(first, jb.simulate(Outer(Costly(WINS)), {"b": AnyPair()}, 5, 2))


def test_top_plays_a_users_lists_whose_rewards_start_late():
    class Late(jb.games.Game):
        n_arms: int = 3

        @property
        def spec(self):
            return jb.games.Spec(self.n_arms, plays=2)

        def init(self, key):
            return 0, 0.0

        def play(self, state, arms, key):
            rewards = (state[0] >= 100) * 100 * (arms + jax.random.normal(key, (2,)))
            return (state[0] + 1, state[1] + 3 - arms.sum()), rewards

        def regret(self, state):
            return state[1]

    result = jb.simulate(Late(), jb.games.Top(UCB1()), 1000, 8)
    assert 90 < result.scale_used.item() < 110
    assert result.regret[0, -1] < 250  # lists at random cost 1,000
