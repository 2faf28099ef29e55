"""Games on one core: a user's beside the plain study and plain JAX, and the built-in ones."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import timing

import jaxbandit as jb
from jaxbandit import games
from jaxbandit.policies import KLUCB, UCB1, Thompson

MEANS, HORIZON, RUNS = np.arange(1, 10) / 10, 10_000, 2048
WINS = 1 / (1 + np.exp(np.subtract.outer(np.arange(5), np.arange(5)) / 4))


class Coins(games.Game):
    chances: jax.Array

    @property
    def spec(self):
        return games.Spec(n_arms=len(self.chances))

    def init(self, key):
        return jnp.zeros(())

    def play(self, state, arm, key):
        chance = self.chances[arm]
        return state + self.chances.max() - chance, jax.random.bernoulli(key, chance)

    def regret(self, state):
        return state


class Duels(games.Game):
    wins: jax.Array

    @property
    def spec(self):
        return len(self.wins)

    def init(self, key):
        return jnp.zeros(())

    def play(self, state, action, key):
        a, b = action
        loss = (self.wins[0, a] + self.wins[0, b] - 1) / 2
        return state + loss, jax.random.bernoulli(key, self.wins[a, b])

    def regret(self, state):
        return state


class RelativeUCB(games.Agent):
    def init(self, spec, horizon, key):
        return jnp.zeros((spec, spec))

    def act(self, won, context, key):
        duels = jnp.maximum(won + won.T, 1e-9)
        upper = won / duels + jnp.sqrt(0.51 * jnp.log(won.sum() + 2) / duels)
        upper = jnp.where(jnp.eye(len(won), dtype=bool), 0.5, upper)
        first = jnp.argmax((upper >= 0.5).all(axis=1) + jax.random.uniform(key, (len(won),)))
        return first, jnp.argmax(upper[:, first])

    def learn(self, won, context, action, first_wins):
        a, b = action
        return won.at[jnp.where(first_wins, a, b), jnp.where(first_wins, b, a)].add(1)


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, None, 0))
def plain_jax(game, agent, key):
    def one_round(states, key):
        (state, mind), (for_agent, for_game) = states, jax.random.split(key)
        action = agent.act(mind, None, for_agent)
        state, observation = game.play(state, action, for_game)
        return (state, agent.learn(mind, None, action, observation)), None

    first = game.init(key), agent.init(game.spec, HORIZON, key)
    return game.regret(jax.lax.scan(one_round, first, jax.random.split(key, HORIZON))[0][0])


def study(game, agent, runs=RUNS):
    return functools.partial(jb.simulate, game, agent, HORIZON, runs)


def speeds_of(contenders, runs, rounds=3):
    work = dict.fromkeys(contenders, runs * HORIZON / 1e6)
    return timing.print_speeds(timing.race(contenders, rounds), work, "million rounds/s")


def main():
    coins = jb.bandits.Bernoulli(MEANS)
    print("UCB1 on nine Bernoulli arms")
    speeds = speeds_of(
        {
            "the plain study": study(coins, UCB1(), 4 * RUNS),
            "a game, from a JAX array": study(Coins(jnp.array(MEANS)), UCB1(), 4 * RUNS),
            "a game, from a NumPy array": study(Coins(MEANS), UCB1(), 4 * RUNS),
        },
        4 * RUNS,
    )
    plain, *others = speeds.values()
    timing.print_target("the slower game's time / the plain study's", plain / min(others), most=2)

    def by_hand():
        with jax.enable_x64(True):
            keys = jax.random.split(jax.random.key(0), RUNS // 4)
            return plain_jax(Duels(WINS), RelativeUCB(), keys).block_until_ready()

    print("Duels of five arms")
    ours = study(Duels(WINS), RelativeUCB(), RUNS // 4)
    speeds = speeds_of({"jaxbandit": ours, "vmap of scan": by_hand}, RUNS // 4, rounds=2)
    timing.print_target("jaxbandit / vmap of scan", speeds["jaxbandit"] / speeds["vmap of scan"], 1)

    print("The built-in games, on those nine arms")
    three, six = games.SeveralPlays(coins, 3), games.SeveralPlayers(coins, 6)
    pairs = {
        "Top(UCB1), three plays": (three, games.Top(UCB1())),
        "Top(Thompson), three plays": (three, games.Top(Thompson())),
        "Top(KLUCB), a cascade of three": (games.Cascade(MEANS, 3), games.Top(KLUCB())),
        "RhoRand(UCB1), six players": (six, games.RhoRand(UCB1())),
        "MCTopM(UCB1), six players": (six, games.MCTopM(UCB1())),
    }
    speeds_of({name: study(*pair, 256) for name, pair in pairs.items()}, 256, rounds=2)


if __name__ == "__main__":
    timing.print_machine()
    timing.on_cores(1, main)
