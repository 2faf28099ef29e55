"""Several plays, several players and ranked lists: against NumPy, and against known values."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxbandit as jb
from jaxbandit._engine.argmax import quick_priorities, ranks
from jaxbandit._engine.streams import Stream
from jaxbandit.games import Cascade, MCTopM, RhoRand, Selfish, SeveralPlayers, SeveralPlays, Top
from jaxbandit.policies import KLUCB, UCB1, Thompson
from tests.games import twins
from tests.games.own import Always
from tests.policies.table import CASES
from tests.support import agrees, standard_error

FIVE, NINE = np.array([0.7, 0.6, 0.5, 0.4, 0.3]), np.arange(1, 10) / 10
SPARSE, TEN = [0.2] * 2 + [0.05] * 14, np.arange(1, 11) / 20
INDICES = {"ucb1": (UCB1(), twins.ucb1), "thompson": (Thompson(), twins.thompson)}


def regrets(game, agent, horizon, runs):
    return jb.simulate(game, agent, horizon, runs).final_regret.values[0]


def plays(means, count):
    return SeveralPlays(jb.bandits.Bernoulli(means), count)


def players(means, count):
    return SeveralPlayers(jb.bandits.Bernoulli(means), count)


@pytest.mark.parametrize("index", INDICES)
@pytest.mark.parametrize("rule", ["Top", "Cascade", "RhoRand", "MCTopM", "Selfish"])
@pytest.mark.thorough(unless="ucb1")
def test_each_agent_agrees_with_its_twin(rule, index):
    (policy, twin), size = INDICES[index], (200, 1024)
    if rule in ("Top", "Cascade"):
        game = Cascade(FIVE, 2) if rule == "Cascade" else plays(FIVE, 2)
        ours = regrets(game, Top(policy), *size)
        theirs = twins.central(FIVE, 2, twin, *size, cascade=rule == "Cascade")
    else:
        ours = regrets(players(FIVE, 3), getattr(jb.games, rule)(policy), *size)
        theirs = twins.players(rule, FIVE, 3, twin, *size)
    error = np.hypot(standard_error(ours), standard_error(theirs))
    assert agrees(ours.mean(), theirs.mean(), error)
    assert not agrees(1.1 * ours.mean(), theirs.mean(), error)


# Each has the game, the agent, the horizon, and the regret with its standard error. They come from
# an independent simulation. Besson's thesis has figures for "pulls" and "first" that agree.
VALUES = {
    "five-ucb1": (plays(FIVE, 2), Top(UCB1()), 10_000, 197.4, 1.4),
    "five-klucb": (plays(FIVE, 2), Top(KLUCB()), 10_000, 62.7, 0.9),
    "five-thompson": (plays(FIVE, 2), Top(Thompson()), 10_000, 42.0, 0.9),
    **{
        f"{name}-{size}": (players(NINE, size), agent, 10_000, *value)
        for name, (agent, *values) in {
            "mp-ts": (Top(Thompson()), (58.4, 1.0), (41.4, 1.1)),
            "top-klucb": (Top(KLUCB()), (81.5, 1.3), (59.7, 1.3)),
            "top-ucb1": (Top(UCB1()), (292.8, 2.3), (202.6, 1.8)),
            "top-pulls": (Top(UCB1(), clock="pulls"), (322.2, 3.1), (226.7, 2.4)),
            "rhorand-ucb1": (RhoRand(UCB1()), (1517, 16), (4820, 39), (11_616, 109)),
            "rhorand-klucb": (RhoRand(KLUCB()), (429, 11), (2477, 47), (6925, 173)),
            "mctopm-ucb1": (MCTopM(UCB1()), (956, 6), (1219, 7), (18.9, 0.9)),
            "mctopm-klucb": (MCTopM(KLUCB()), (235.1, 3.7), (340.4, 5.9), (21.3, 1.5)),
            "first-ucb1": (MCTopM(UCB1(), collisions_first=True), (981, 8), (1472, 13)),
            "first-klucb": (MCTopM(KLUCB(), collisions_first=True), (244, 6), (402, 11)),
        }.items()
        for size, value in zip((3, 6, 9), values, strict=False)
    },
    "sparse-ucb1": (Cascade(SPARSE, 2), Top(UCB1()), 5000, 608.7, 1.5),
    "sparse-klucb": (Cascade(SPARSE, 2), Top(KLUCB()), 5000, 136.8, 1.7),
    "sparse-thompson": (Cascade(SPARSE, 2), Top(Thompson()), 5000, 105.3, 0.8),
    "ten-ucb1": (Cascade(TEN, 3), Top(UCB1()), 5000, 169.4, 0.7),
    "ten-klucb": (Cascade(TEN, 3), Top(KLUCB()), 5000, 68.1, 1.3),
    "ten-thompson": (Cascade(TEN, 3), Top(Thompson()), 5000, 54.8, 1.3),
}


@pytest.mark.parametrize("name", VALUES)
@pytest.mark.thorough
def test_known_values(name):
    game, agent, horizon, value, error = VALUES[name]
    ours = regrets(game, agent, horizon, 256)
    assert agrees(ours.mean(), value, np.hypot(error, standard_error(ours)))


def test_the_fields_add_up_and_new_means_compile_nothing(compilations):
    jb.simulate(plays(FIVE, 2), Top(UCB1()), 200, 8)
    compilations.clear()
    means = np.array([0.1, 0.9, 0.3, 0.8, 0.2])
    game = SeveralPlays(jb.bandits.Bernoulli(means, names=list("abcde")), 2)
    result = jb.simulate(game, Top(UCB1(0.5)), 100, 8, keep_runs=True)
    assert not compilations
    earned = result.run_pulls.values[0] @ means
    assert (result.run_pulls.sum("arm") == 200).all()
    assert result.final_regret.values[0] == pytest.approx(170 - earned)
    assert result.total_reward.item() == pytest.approx(earned.mean())
    assert result.pulls.idxmax("arm").item() in "bd"
    assert [x.get_text() for x in result.plot_pulls().get_yticklabels()] == list("bdcea")


@pytest.mark.parametrize("size", [2, 12])
@pytest.mark.thorough
def test_playing_every_arm_costs_exactly_nothing(size):
    assert not regrets(plays(np.linspace(0.1, 0.7, size), size), Top(UCB1()), 200, 8).any()


def test_players_who_collide_see_one_draw_and_earn_nothing():
    game = SeveralPlayers(jb.bandits.Gaussian([3.0, 2.0, 1.0]), 3)
    trace = jb.rollout(game, Always(lambda: [0, 2, 0]), 50, jax.random.key(0))
    rewards, seen, collided = trace.observations
    assert trace.regret[-1] == 50 * (6 - 1)
    assert (collided == np.array([True, False, True])).all()
    assert seen.all()
    assert (rewards[:, 0] == rewards[:, 2]).all()
    assert agrees(rewards.mean(axis=0), [3, 1, 3], 50**-0.5)
    assert abs(np.corrcoef(rewards[:, 0], rewards[:, 1])[0, 1]) < 4 / 50**0.5


def test_a_policy_takes_its_scale_from_the_arms():
    def study(unit):
        return jb.simulate(
            SeveralPlays(jb.bandits.Gaussian(unit * FIVE, unit), 2), Top(UCB1()), 200, 64
        )

    small, large = study(1), study(64)
    assert (large.final_regret == 64 * small.final_regret).all()
    assert large.summary().scale_used.item() == 64


@pytest.mark.parametrize("name", [name for name in CASES if "-" not in name])
@pytest.mark.thorough(unless="SlidingWindowUCB")
def test_one_selfish_player_is_the_policy_itself(name):
    policy, bandit = CASES[name].policy, jb.bandits.Bernoulli([0.8, 0.3, 0.5])
    alone, ours = (
        regrets(bandit, policy, 60, 1024),
        regrets(SeveralPlayers(bandit, 1), Selfish(policy), 60, 1024),
    )
    error = np.hypot(standard_error(alone), standard_error(ours))
    assert agrees(ours.mean(), alone.mean(), error + 1e-9)


_ranks = jax.jit(ranks, static_argnums=2)


@given(
    st.lists(st.sampled_from([-np.inf, 0, 1, 2, np.inf]), min_size=20, max_size=20),
    st.integers(0, 99),
)
@pytest.mark.parametrize("most", [2, 5])
def test_ranks_follow_a_sort(most, scores, word):
    scores = jnp.array(scores)
    lots = quick_priorities(Stream(jnp.uint32(word), jnp.uint32(1)), jnp.uint32(0), 20)
    expected = np.lexsort((-np.asarray(lots).astype(np.int32).astype(int), -scores)).argsort()
    assert (np.minimum(_ranks(scores, lots, most), most) == np.minimum(expected, most)).all()
    assert (_ranks(scores.at[word % 20].set(jnp.nan), lots, most) >= most).all()
