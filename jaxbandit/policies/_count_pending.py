"""An index policy that also counts the pulls whose rewards are still to come."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._errors import InputTypeError
from jaxbandit._types import PolicyState, PyTree
from jaxbandit.policies._forgetting import ForgettingPolicy
from jaxbandit.policies._policy import Ticket
from jaxbandit.policies._sampling import SamplingPolicy
from jaxbandit.policies._scoring import keeps, scores
from jaxbandit.policies._stats import Stats, as_if_delivered
from jaxbandit.policies._wrapper import Wrapper


class CountPending(Wrapper):
    """The index of `policy`, with m from the delivered rewards, and N and t from all pulls made.
    Of the arms with nothing delivered, the least pulled goes first.

    Assumes what `policy` assumes.

    With late feedback, an index that is frozen sends a whole batch to one arm. This one spreads
    it, as the bonus shrinks with each pull. With instant feedback it is `policy` itself.

    >>> from jaxbandit.policies import UCB1
    >>> CountPending(UCB1(sigma=0.5))
    CountPending(policy=UCB1(sigma=0.5))
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.policy, SamplingPolicy | ForgettingPolicy):
            raise InputTypeError(
                f"CountPending would not change {self.policy!r}, which does not go by the arms' "
                "counts: use it as it is"
            )

    def index(self, stats: Stats, key: Array) -> Array:
        index = scores(self.policy, as_if_delivered(stats), key, opening=jnp.array(False))
        if not self.policy.unpulled_go_first:
            return index
        unseen = stats.counts == 0
        return jnp.where(unseen.any(), jnp.where(unseen, -stats.pending, -jnp.inf), index)

    def init_extra(self, stats: Stats) -> PyTree:
        return self.policy.init_extra(stats)

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> PyTree:
        return self.policy.update_extra(stats, arm, reward)

    def init(self, n_arms: int, horizon: ArrayLike) -> PolicyState:
        return self.policy.init(n_arms, horizon)

    def update(self, state: PolicyState, arm: ArrayLike, reward: ArrayLike) -> PolicyState:
        return self.policy.update(state, arm, reward)

    def pulled(self, state: PolicyState, arm: ArrayLike) -> tuple[PolicyState, Ticket]:
        return self.policy.pulled(state, arm)

    def delivered(self, state: PolicyState, ticket: Ticket, reward: ArrayLike) -> PolicyState:
        return self.policy.delivered(state, ticket, reward)

    @property
    def _is_plain(self) -> bool:
        return keeps(self, CountPending, "init", "select", "update") and self.policy._is_plain
