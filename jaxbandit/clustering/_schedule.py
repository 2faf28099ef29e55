"""How a fixed budget is spent: two thirds evenly, and the rest on ever fewer arms in doubt."""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit.clustering._procedure import evenly

ROUNDS = 24
_NARROWING = 5  # the first round pulls this many times as many arms as the last


def even_pulls(budget: int, n_arms: int) -> int:
    return 2 * budget // (3 * n_arms)


def narrowing_pulls(budget: int, round: Array, doubts: Array, is_lost: ArrayLike = False) -> Array:
    """Of each arm, in that round from 0. A procedure that `is_lost` does not narrow."""
    n_arms = len(doubts)
    most, rest = -(-n_arms // 4), budget - n_arms * even_pulls(budget, n_arms)
    among = jnp.ceil(n_arms / 4 * _NARROWING ** (-round / (ROUNDS - 1))).astype(int)
    among = jnp.where(is_lost, most, jnp.minimum(among, most))
    return most_doubted(evenly(rest, round, ROUNDS), doubts, among)


def most_doubted(budget: Array, doubts: Array, among: ArrayLike) -> Array:
    """Pulls (n,) that share `budget` `among` the arms most in doubt: at most a quarter of all."""
    most = -(-len(doubts) // 4)
    chosen = lax.top_k(doubts.astype(jnp.float32), most)[1]
    pulls = evenly(budget, jnp.arange(most), among)
    return jnp.zeros(len(doubts), int).at[chosen].set(pulls, unique_indices=True)
