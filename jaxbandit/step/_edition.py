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


def policy_edition(policy: Policy, n_arms: int, horizon: int, dtype: np.dtype) -> str:
    """It does not depend on the values of the policy's numeric fields."""
    if not holds_users_code(policy):
        return ""

    def probe(policy: Policy, horizon: Array, word: Array, arm: Array) -> Any:
        state, key = _player.first_state(policy, n_arms, horizon, dtype), Stream(word, word).keys()
        if isinstance(policy, ScoringPolicy) and keeps(policy, ScoringPolicy, "select"):
            choice = scores(policy, state, key)
        else:
            choice = policy.select(state, key)
        return state, choice, _player.learn(policy, state, arm, arm, jnp.asarray(arm, dtype))

    return edition_of(probe, policy, horizon, np.uint32(0), np.int32(0))
