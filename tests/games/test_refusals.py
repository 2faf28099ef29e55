"""Each slip in a game, an agent or their study gets a message that names it."""

import jax
import jax.numpy as jnp
import pytest

import jaxbandit as jb
from jaxbandit.games import Cascade, MCTopM, RhoRand, SeveralPlayers, SeveralPlays, Top
from jaxbandit.policies import UCB1, Exp3, IndexPolicy
from tests.games.own import WINS, Always, AnyPair, Coins, Duels

THREE = jb.bandits.Bernoulli([0.6, 0.5, 0.2])
TWO_PLAYS, COINS = SeveralPlays(THREE, 2), Coins(jnp.array([0.6, 0.5]))


def changed(base, **methods):
    return type("Mine", (base,), methods)


def study(game=None, agent=None, **options):
    return lambda: jb.simulate(game or Duels(WINS), agent or AnyPair(), 100, 8, **options)


class Broken(IndexPolicy):
    def index(self, stats):
        return jnp.sqrt(-stats.counts)


BEFORE_COMPILING = {
    "players=4 is more than the 3 arms": lambda: SeveralPlayers(THREE, 4),
    "plays must be at least 1": lambda: SeveralPlays(THREE, 0),
    "length=3 is more than the 2 arms": lambda: Cascade([0.1, 0.2], 3),
    r"attractions\[1\] must be in \[0, 1\]": lambda: Cascade([0.1, 2], 1),
    "needs a bandit": lambda: SeveralPlays([0.1, 0.2], 1),
    "the same in every round": lambda: SeveralPlays(jb.bandits.Piecewise([[0, 1]], [9]), 1),
    "weighs each reward by its own chances": lambda: Top(Exp3()),
    "chooses by its index": lambda: MCTopM(UCB1),
    "takes no batch or delay": study(delay=3),
    "keep a queue": lambda: jb.rollout(Duels(WINS), AnyPair(), 9, jax.random.key(0), batch=2),
    "takes no shuffle": study(shuffle=True),
    "cannot leap": study(method="leap"),
    "tells no arm's mean": study(record="optimal_rate"),
    "counts no pulls": study(record="arm_pulls"),
    "uses itself": study(record={"rounds": lambda state: 0}),
    "plays a game, such as games.Several": study(THREE, Top(UCB1())),
    r"plays a game, such as Duels\(": study(Duels),
    r"wrap it, as in games.Top\(UCB1": study(TWO_PLAYS, UCB1()),
    "needs a context that is one array": study(COINS, jb.contextual.LinUCB()),
    "has no n_arms": study(agent=UCB1()),
    "needs a game whose spec": study(agent=Top(UCB1())),
    "can choose the same arm": study(TWO_PLAYS, RhoRand(UCB1())),
    r"of shape \(2,\), got int64 of shape \(3,\)": study(TWO_PLAYS, Always(lambda: [0, 1, 2])),
    "got float64": study(TWO_PLAYS, Always(lambda: [0.0, 1.0])),
    "act must return an action": study(agent=Always(lambda: None)),
    "needs rewards of 0 or 1": study(
        SeveralPlays(jb.bandits.Poisson([1, 2]), 1), Top(jb.policies.Thompson())
    ),
    "Mine.regret must return one number": study(
        changed(Duels, regret=lambda *_: jnp.zeros(2))(WINS)
    ),
    "Mine.done must return True or False": study(changed(Duels, done=lambda *_: None)(WINS)),
    "play must return the next state and": study(changed(Duels, play=lambda self, x, *_: x)(WINS)),
    "Mine.play changes an array": study(changed(Duels, play=lambda *_: (jnp.ones(2), 0))(WINS)),
    "Mine.learn must return a state of the form": study(
        agent=changed(AnyPair, learn=lambda *_: None)()
    ),
    "learns from one reward": study(
        changed(Coins, play=lambda *_: (0.0, (1, 2)))(jnp.ones(2)), UCB1()
    ),
    "hides the method": study(changed(Duels, __annotations__={"reward": float}, reward=1.0)(WINS)),
}
WHILE_PLAYING = {
    "the same arm twice in a list": study(TWO_PLAYS, Always(lambda: [1, 1])),
    "Duels.regret was NaN": study(Duels(WINS.at[0, 2].set(jnp.nan))),
    "an arm that is not 0 to 2": study(TWO_PLAYS, Always(lambda: [0, 2**32])),
    "must be 0 to 1": study(COINS, Always(lambda: 2)),
    "Its index may be NaN": study(SeveralPlayers(THREE, 2), MCTopM(Broken())),
    "had a NaN index": study(COINS, Broken()),
    "regret was NaN or infinite within the first 100": study(
        changed(Duels, play=lambda self, x, *_: (x + 1, True), regret=lambda _, x: 1 / (x - 70))(
            WINS
        )
    ),
    "paid a reward that is NaN": study(
        changed(Coins, play=lambda self, x, *_: (x + 1, jnp.sqrt(80 - x)))(jnp.ones(2)), UCB1()
    ),
    r"needs rewards in \[0, 1\]: mend": study(
        changed(Coins, play=lambda self, x, *_: (x + 1, x / 80))(jnp.ones(2)), Exp3()
    ),
    "give the policy by itself": study(COINS, Top(UCB1())),
    "needs rewards in": study(
        changed(SeveralPlays, play=lambda self, x, *_: (x, jnp.array([-50, 50])))(THREE, 2),
        Top(jb.policies.KLUCB()),
    ),
    "twice": lambda: jb.rollout(TWO_PLAYS, Always(lambda: [1, 1]), 9, jax.random.key(0)),
}


@pytest.mark.parametrize("message", BEFORE_COMPILING)
def test_a_slip_is_refused_before_anything_is_compiled(message):
    with pytest.raises(jb.InputError, match=message):
        BEFORE_COMPILING[message]()


@pytest.mark.parametrize("message", WHILE_PLAYING)
@pytest.mark.thorough(unless="in a list|Duels.regret")
def test_a_fault_in_play_names_its_cause(message):
    with pytest.raises(jb.InputError, match=message):
        WHILE_PLAYING[message]()


def test_under_a_trace_a_foul_makes_the_regret_nan():
    play = jax.jit(lambda key: jb.rollout(TWO_PLAYS, Always(lambda: [1, 1]), 3, key).regret)
    assert jnp.isnan(play(jax.random.key(0))).all()
