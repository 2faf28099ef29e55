"""The protocols that policies follow, with a context or without, and what they may declare."""

import abc
import dataclasses
import math
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import Parameters, fields_of, in_units, scales_of
from jaxbandit._core.types import PolicyState, PyTree
from jaxbandit._protocol.bandit import Bandit, units_of
from jaxbandit._protocol.games import Support


@dataclasses.dataclass(frozen=True, kw_only=True)
class Assumption:
    """What a policy assumes of the bandit. A study that breaks it is refused, as is a live reward.

    Args:
        low, high, width: The rewards lie between these ends, within an interval of this length.
        sigma: The noise is of about this size. A study warns if it is far from it.
        listed_order: The arms are in the bandit's own order, so the policy is never shuffled.
        advice: What to tell the user if `select` gives −1.

    >>> import jaxbandit as jb
    >>> class Clicks(jb.policies.Greedy):
    ...     assumption = Assumption(low=0, high=1)
    >>> jb.simulate(jb.bandits.Poisson([1, 2]), Clicks(), horizon=10)
    Traceback (most recent call last):
    jaxbandit.InputError: The bandit pays whole rewards of 0 or more, but Clicks() needs rewards \
in [0, 1]. Use a policy that takes a sigma.
    """

    low: float = -math.inf
    high: float = math.inf
    width: float = math.inf
    sigma: float | None = None
    listed_order: bool = False
    advice: str = ""

    def limits(self, seen: Support) -> Support:
        """The rewards that would not break it, beside those `seen`."""
        if self.width == math.inf:
            return Support(self.low, self.high)
        return Support(max(self.low, seen.high - self.width), min(self.high, seen.low + self.width))

    def objection(self, rewards: Support) -> str | None:
        """If these rewards break it, what the policy "needs ...", and the fix."""
        otherwise, needed = "Use a policy that takes a sigma", Support(self.low, self.high)
        if (width := rewards.high - rewards.low) > self.width * (1 + 1e-12):
            fix = f"Use bound={width!r}" if rewards.bounded else otherwise
            return f"needs rewards within an interval of length {self.width:g}. {fix}"
        if needed.contains(rewards):
            return None
        if self.low == -math.inf:
            fix = f"Use bound={rewards.high!r}" if rewards.high < math.inf else "Use Thompson"
            return f"needs rewards of at most {self.high:g}. {fix}"
        return f"needs {needed}. {'Rescale them' if rewards.bounded else otherwise}"


UNIT_INTERVAL = Assumption(low=0, high=1)


class Ticket(NamedTuple):
    """What `Policy.pulled` gives, to hand back with that pull's reward. `note` is any pytree."""

    arm: Array
    note: PyTree = None


class Learner(Parameters):
    """What a study asks of any policy, with a context or without."""

    def check_study(self, bandit: Bandit, horizon: int) -> None:
        """Raise `ValueError` if the policy's assumptions rule this study out, before it starts."""
        support = bandit.traits.support
        if objection := self.assumption.objection(support):
            raise InputError(f"The bandit pays {support}, but {self!r} {objection}.")

    @property
    def assumption(self) -> Assumption:
        """By default, only that the noise suits a field `sigma` that is marked with `scale`."""
        field = fields_of(self).get("sigma")
        is_noise = field is not None and field.metadata.get("unit") == "noise"
        return Assumption(sigma=scales_of(self).get("sigma") if is_noise else None)

    def scaled_to(self, bandit: Bandit) -> Self:
        """The policy, with each scale that was left out taken from the bandit."""
        return in_units(self, units_of(bandit))

    def for_study(self, bandit: Bandit, horizon: int) -> Self:
        """The policy that plays this study, once it is scaled and checked. By default, itself.

        It can fit its state to the study. Only an oracle should look at the arms' means.
        """
        return self


class Policy(Learner):
    """Three pure functions, written for one run, on a state that is any pytree of arrays.

    Annotated fields are the constructor's arguments. Numbers among them are traced, so a new
    value does not recompile. Check them in `__post_init__`.

    >>> import jax.numpy as jnp
    >>> class WinStay(Policy):
    ...     threshold: float = 0.5
    ...     def init(self, n_arms, horizon):
    ...         return jnp.arange(n_arms)  # a queue of arms
    ...     def select(self, state, key):
    ...         return state[0]
    ...     def update(self, state, arm, reward):
    ...         return jnp.where(reward > self.threshold, state, jnp.roll(state, -1))
    >>> policy = WinStay()
    >>> int(policy.select(policy.update(policy.init(3, 100), 0, 0.0), None))
    1
    """

    @abc.abstractmethod
    def init(self, n_arms: int, horizon: ArrayLike) -> PolicyState:
        """The state before the first pull. `n_arms` is a Python int.

        `horizon` is traced, unless you need a Python int, as for a shape. Each new horizon then
        compiles again.
        """

    @abc.abstractmethod
    def select(self, state: PolicyState, key: Array) -> Array:
        """The arm to pull next, an integer scalar. `key` is a fresh `jax.random` key."""

    @abc.abstractmethod
    def update(self, state: PolicyState, arm: ArrayLike, reward: ArrayLike) -> PolicyState:
        """The state once `arm` has paid `reward`, both scalars."""

    def pulled(self, state: PolicyState, arm: ArrayLike) -> tuple[PolicyState, Ticket]:
        """For a reward that will come late: the state once `arm` is pulled, and the pull's ticket.

        By default the state is unchanged, so the policy knows only of delivered rewards.
        """
        return state, Ticket(jnp.asarray(arm))

    def delivered(self, state: PolicyState, ticket: Ticket, reward: ArrayLike) -> PolicyState:
        """The state once the pull of that `ticket` has paid `reward`. By default it is `update`."""
        return self.update(state, ticket.arm, reward)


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
        """The state before the first pull. K and d are ints, and `horizon` is as for a policy."""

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

    def for_study(self, bandit: Bandit, horizon: int) -> Self:
        """Refuses a bandit that shows no context."""
        if bandit.traits.context is None:
            raise InputError(
                f"{self!r} needs a context, and {bandit!r} shows none: use a world of "
                "jaxbandit.contextual, or a policy of jaxbandit.policies"
            )
        return self


AnyPolicy = Policy | ContextualPolicy
