"""Policies as users write them."""

import jax
import jax.numpy as jnp

import jaxbandit as jb


class Forgetful(jb.policies.IndexPolicy):
    rate: float = 0.1

    def init(self, n_arms, horizon):
        return super().init(n_arms, horizon).with_extra(jnp.ones(n_arms))

    def update(self, state, arm, reward):
        average = state.extra.at[arm].add(self.rate * (reward - state.extra[arm]))
        return super().update(state, arm, reward).with_extra(average)

    def index(self, stats):
        return stats.extra


class Perturbed(jb.policies.RandomIndexPolicy):
    def index(self, stats, key):
        return stats.means + jax.random.normal(key, (stats.n_arms,)) / jnp.sqrt(stats.counts)


class Scratch(jb.policies.Policy):
    epsilon: float = 0.2

    def init(self, n_arms, horizon):
        return jnp.zeros(n_arms), jnp.zeros(n_arms)

    def select(self, state, key):
        coin, choice = jax.random.split(key)
        means = state[0] / (state[1] + 1)
        return jb.policies.argmax(
            jnp.where(jax.random.uniform(coin) < self.epsilon, 0, means), choice
        )

    def update(self, state, arm, reward):
        return state[0].at[arm].add(reward), state[1].at[arm].add(1)


class Sorting(jb.policies.Policy):
    """It keeps a key and sorts, so it has no lanes."""

    def init(self, n_arms, horizon):
        return jnp.ones(n_arms), jax.random.key(0)

    def select(self, state, key):
        return jnp.argsort(state[0])[-1 - jax.random.bernoulli(state[1], 0.3)]

    def update(self, state, arm, reward):
        return state[0].at[arm].add(reward - 0.5), jax.random.fold_in(state[1], arm)
