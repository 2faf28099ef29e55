"""The edition of a policy's code: see `montecarlo.edition_of`."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._users_code import holds_users_code
from jaxbandit.montecarlo import Stream, edition_of
from jaxbandit.policies import Policy
from jaxbandit.policies._internal import ScoringPolicy, keeps, scores
from jaxbandit.step import _player
from jaxbandit.step._step import Game


def policy_edition(game: Game, policy: Policy, horizon: int) -> str:
    """With any curves of its state. It does not depend on the values of its numeric fields."""
    if not (holds_users_code(policy) or game.curves):
        return ""

    def probe(policy: Policy, horizon: Array, word: Array, arm: Array) -> Any:
        state = _player.first_state(policy, game.n_arms, horizon, game.dtype, bool(game.room))
        key, reward = Stream(word, word).keys(), jnp.asarray(arm, game.dtype)
        if isinstance(policy, ScoringPolicy) and keeps(policy, ScoringPolicy, "select"):
            choice = scores(policy, state, key)
        else:
            choice = policy.select(state, key)
        if game.room:
            waiting, ticket = _player.pulled(policy, state, arm)
            after = _player.deliver(policy, waiting, (ticket, reward))
        else:
            after = _player.learn(policy, state, arm, arm, reward)
        return state, choice, after, game.curves and game.curves.of(state)

    return edition_of(probe, policy, horizon, np.uint32(0), np.int32(0))
