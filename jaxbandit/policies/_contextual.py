"""The protocol of a policy that sees a context."""

import abc
from typing import Any, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._types import PolicyState
from jaxbandit.bandits import Bandit
from jaxbandit.policies._policy import Learner, Policy, Ticket


class ContextualPolicy(Learner):
    """Three pure functions of one run, like a `Policy`'s, which also see the round's context.

    A context is one vector of shape (d,), or a vector for each arm, shape (K, d). Annotated fields
    are the constructor's arguments. Numbers among them are traced, so a new value does not
    recompile.

    >>> import jax.numpy as jnp
    >>> class Perceptron(ContextualPolicy):
    ...     step: float = 0.1
    ...     def init(self, n_arms, dim, horizon):
    ...         return jnp.zeros((n_arms, dim))
    ...     def select(self, state, context, key):
    ...         return jnp.argmax(state @ context)
    ...     def update(self, state, context, arm, reward):
    ...         return state.at[arm].add(self.step * (2 * reward - 1) * context)
    >>> policy, context = Perceptron(), jnp.array([1.0, 0.5])
    >>> int(policy.select(policy.update(policy.init(2, 2, 100), context, 0, 0.0), context, None))
    1
    """

    @abc.abstractmethod
    def init(self, n_arms: int, dim: int, horizon: ArrayLike) -> PolicyState:
        """The state before the first pull. K and d are Python ints; `horizon` may be traced."""

    @abc.abstractmethod
    def select(self, state: PolicyState, context: ArrayLike, key: Array) -> Array:
        """The arm to pull in this context, an integer scalar. `key` is a fresh key."""

    @abc.abstractmethod
    def update(
        self, state: PolicyState, context: ArrayLike, arm: ArrayLike, reward: ArrayLike
    ) -> PolicyState:
        """The state once `arm` has paid `reward` in this context."""

    def seeded(self, state: PolicyState, key: Array) -> PolicyState:
        """The first state with randomness of its own, such as a network's first weights.

        A study calls it once in each run, after `init`. By default the state is unchanged.
        """
        return state

    def pulled(
        self, state: PolicyState, context: ArrayLike, arm: ArrayLike
    ) -> tuple[PolicyState, Ticket]:
        """For a reward that will come late: the state, and a ticket whose `note` is the context."""
        return state, Ticket(jnp.asarray(arm), jnp.asarray(context))

    def delivered(self, state: PolicyState, ticket: Ticket, reward: ArrayLike) -> PolicyState:
        """The state once the pull of that `ticket` has paid `reward`. By default it is `update`."""
        if not isinstance(ticket, Ticket):
            raise InputTypeError(f"ticket must be the one that pulled gave, got {ticket!r}")
        return self.update(state, ticket.note, ticket.arm, reward)

    def _facing(self, bandit: Bandit, horizon: int) -> Self:
        if bandit._context_shape is None:
            raise InputError(
                f"{self!r} needs a context, and {bandit!r} shows none: use a world of "
                "jaxbandit.contextual, or a policy of jaxbandit.policies"
            )
        return self


AnyPolicy = Policy | ContextualPolicy


class Seeing(Policy):
    """A contextual policy in one round's context, where it is a plain policy."""

    policy: Any
    context: Array

    def init(self, n_arms: int, horizon: ArrayLike) -> PolicyState:
        return self.policy.init(n_arms, self.context.shape[-1], horizon)

    def select(self, state: PolicyState, key: Array) -> Array:
        return self.policy.select(state, self.context, key)

    def probabilities(self, state: PolicyState) -> Array:
        return self.policy.probabilities(state, self.context)

    def update(self, state: PolicyState, arm: ArrayLike, reward: ArrayLike) -> PolicyState:
        return self.policy.update(state, self.context, arm, reward)

    def pulled(self, state: PolicyState, arm: ArrayLike) -> tuple[PolicyState, Ticket]:
        return self.policy.pulled(state, self.context, arm)

    def delivered(self, state: PolicyState, ticket: Ticket, reward: ArrayLike) -> PolicyState:
        return self.policy.delivered(state, ticket, reward)


def seeing(policy: AnyPolicy, context: Array | None) -> Policy:
    """A plain policy ignores the context."""
    if not isinstance(policy, ContextualPolicy):
        return policy
    assert context is not None
    return Seeing(policy, context)


def name_of(policy: object) -> str:
    return type(policy.policy if isinstance(policy, Seeing) else policy).__name__
