"""The edition of a policy's or a procedure's code: see `montecarlo.edition_of`."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._types import PyTree
from jaxbandit._users_code import holds_users_code
from jaxbandit.montecarlo import Stream, edition_of
from jaxbandit.policies._internal import AnyPolicy, ScoringPolicy, keeps, scores
from jaxbandit.step import _player, _stopping
from jaxbandit.step._noise import Streams
from jaxbandit.step._step import Game, seeded


def policy_edition(
    game: Game, policy: AnyPolicy, horizon: int, with_probabilities: bool = False
) -> str:
    """With any curves of its state. It does not depend on the values of its numeric fields."""
    if not (holds_users_code(policy) or game.curves):
        return ""

    def probe(given: AnyPolicy, horizon: Array, word: Array, arm: Array) -> PyTree:
        policy: Any = game.blank_view(given)
        state = _player.first_state(policy, game.n_arms, horizon, game.dtype, bool(game.room))
        state = seeded(given, state, Streams(*[Stream(word, word)] * 4))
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
        chances = with_probabilities and policy.probabilities(state)
        return state, choice, after, game.curves and game.curves.of(state), chances

    return edition_of(probe, policy, horizon, np.uint32(0), np.int32(0))


def procedure_edition(game: Game, procedure: _stopping.Stopper, cap: int) -> str:
    if not holds_users_code(procedure):
        return ""

    def probe(procedure: _stopping.Stopper, cap: Array, word: Array, t: Array) -> PyTree:
        stream, first = Stream(word, word), _stopping.first_state(procedure, n_arms, cap, dtype)
        stats, ending, arm = _stopping.choose(procedure, *first, t, stream.keys())
        after = _stopping.learn(procedure, stats, ending, arm, jnp.asarray(t, dtype))
        return first, after, _stopping.answer(procedure, *after, stream)

    n_arms, dtype = game.n_arms, game.dtype
    return edition_of(probe, procedure, cap, np.uint32(0), np.int32(0))
