"""The protocol that every policy follows."""

import abc
import inspect
from types import ModuleType
from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._errors import InputError
from jaxbandit._parameters import Parameters
from jaxbandit._types import PolicyState, PyTree
from jaxbandit.bandits import Bandit
from jaxbandit.policies._assumptions import Assumption


class Ticket(NamedTuple):
    """What `Policy.pulled` gives, to hand back with that pull's reward. `note` is any pytree."""

    arm: Array
    note: PyTree = None


class Learner(Parameters):
    """What a study asks of any policy, with a context or without."""

    def check_study(self, bandit: Bandit, horizon: int) -> None:
        """Raise `ValueError` if the policy's assumptions rule this study out, before it starts."""
        if objection := self._assumption.objection(bandit._support):
            raise InputError(f"The bandit pays {bandit._support}, but {self!r} {objection}.")

    def _scaled_to(self, bandit: Bandit) -> Self:
        """With the scales that were left out taken from the bandit."""
        return self._in_units(bandit._units)

    def _facing(self, bandit: Bandit, horizon: int) -> Self:
        """The policy that plays this study. Only an oracle may look at the bandit."""
        return self

    @property
    def _knows_the_arms(self) -> bool:
        """Whether `_facing` told it of the arms by their places, so that it cannot be shuffled."""
        return False

    @property
    def _is_plain(self) -> bool:
        """Whether its state is `Stats` that count every pull, and it takes the highest score."""
        return False

    @property
    def _assumption(self) -> Assumption:
        """A built-in policy's part in `check_study`, and in the checks of live rewards."""
        return Assumption()

    @property
    def _nan_advice(self) -> str:
        """Why a built-in policy's own `select` would give −1."""
        return ""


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
        """The state before the first pull. `n_arms` is a Python int; `horizon` may be traced."""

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


def built_in_policies(package: ModuleType | None = None) -> dict[str, type]:
    """The concrete policies that a package exports, by name. By default it is this one."""
    from jaxbandit import policies  # complete only once this module has been imported

    package = package or policies
    exported = {name: getattr(package, name) for name in package.__all__}
    return {
        name: kind
        for name, kind in exported.items()
        if inspect.isclass(kind) and issubclass(kind, Learner) and not inspect.isabstract(kind)
    }
