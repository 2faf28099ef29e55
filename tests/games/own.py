"""Games and agents as a user would write them."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

import jaxbandit as jb
from jaxbandit import games

WINS = jnp.array([[0.5, 0.6, 0.9], [0.4, 0.5, 0.7], [0.1, 0.3, 0.5]])
MEAN_LOSS = float(WINS[0].mean()) - 0.5  # of a duel between any two arms


class Duels(games.Game):
    wins: jax.Array

    def init(self, key):
        return 0

    def play(self, state, action, key):
        a, b = action
        loss = (self.wins[0, a] + self.wins[0, b] - 1) / 2
        return state + loss, jax.random.bernoulli(key, self.wins[a, b])

    def regret(self, state):
        return state


class AnyPair(games.Agent):
    """It counts each arm's wins."""

    def init(self, spec, horizon, key):
        return jnp.zeros(3, int)

    def act(self, state, context, key):
        return tuple(jax.random.randint(key, (2,), 0, 3))

    def learn(self, state, context, action, observation):
        return state.at[jnp.where(observation, *action)].add(1)


class Coins(games.Game):
    chances: jax.Array
    unit: float = 1.0

    @property
    def spec(self):
        return {"n_arms": len(self.chances)}

    def init(self, key):
        return jnp.float32(0)

    def play(self, state, arm, key):
        loss = self.unit * (self.chances.max() - self.chances[arm])
        return state + loss, self.unit * jax.random.bernoulli(key, self.chances[arm])

    def regret(self, state):
        return state


class Knapsack(games.Game):
    """Each round earns 1, and costs 1 with the chance `risk`, until the `budget` is spent."""

    budget: float
    risk: float

    @property
    def spec(self):
        return games.Spec(n_arms=2)

    def init(self, key):
        return {"left": self.budget, "earned": 0}

    def play(self, state, arm, key):
        cost = jax.random.bernoulli(key, self.risk)
        return {"left": state["left"] - cost, "earned": state["earned"] + 1}, 1.0 - cost

    def regret(self, state):
        return (self.budget - state["left"]) / self.risk - state["earned"]

    def reward(self, state):
        return state["earned"]

    def done(self, state):
        return state["left"] <= 0


class Signs(games.Game):
    """Of two arms, the one that matches the sign of the context pays `unit` more."""

    unit: float = 1.0

    @property
    def spec(self):
        return games.Spec(n_arms=2)

    def init(self, key):
        return jax.random.normal(key, (2,)), 0.0

    def context(self, state):
        return state[0]

    def play(self, state, arm, key):
        (context, regret), (for_reward, for_context) = state, jax.random.split(key)
        loss = self.unit * (arm != (context[0] > 0))
        reward = self.unit * jax.random.normal(for_reward) / 4 - loss
        return (jax.random.normal(for_context, (2,)), regret + loss), reward

    def regret(self, state):
        return state[1]


class Always(games.Agent):
    action: Callable = jb.static()

    def init(self, spec, horizon, key):
        return None

    def act(self, state, context, key):
        return self.action()

    def learn(self, state, context, action, observation):
        return None
