"""Any regret policy, with a stopping rule."""

from typing import Self

import jax.numpy as jnp
from jax import Array

from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._parameters import Parameters
from jaxbandit._types import PolicyState
from jaxbandit.bandits import Bandit
from jaxbandit.bandits._internal import Support
from jaxbandit.identification._fixed_confidence import FixedConfidence
from jaxbandit.montecarlo import Stream
from jaxbandit.policies import Policy, Stats
from jaxbandit.policies._internal import quick_priorities
from jaxbandit.step import Noise, player

_TIES = 2**31  # an address in the step's key that the policy's own draws do not reach


class _OfAPolicy(Parameters):
    """A later base gives a dataclass its first field."""

    policy: Policy


class Stopped(FixedConfidence, _OfAPolicy):
    """`policy` chooses every pull, with the cap as its horizon, until the evidence is enough.

    The proved thresholds keep δ. But a policy of low regret seldom pulls the other arms, so it may
    need far more pulls than `TopTwo`, or never stop.

    >>> from jaxbandit.policies import Thompson
    >>> Stopped(Thompson(), delta=0.1).policy
    Thompson(family='bernoulli', prior=None)
    """

    def __post_init__(self) -> None:
        if not isinstance(self.policy, Policy):
            raise InputTypeError(f"policy must be one such as Thompson(), got {self.policy!r}")
        super().__post_init__()

    @property
    def unpulled_go_first(self) -> bool:
        """False: the policy makes its own opening."""
        return False

    def init_extra(self, stats: Stats) -> PolicyState:
        """The policy's state."""
        horizon = stats.horizon
        return player.first_state(
            self.policy, stats.n_arms, horizon.astype(int), horizon.dtype, is_late=False
        )

    def sample(self, stats: Stats, key: Array) -> Array:
        """The policy's choice."""
        stream = Stream.of(key)
        noise = Noise(None, stream, quick_priorities(stream, jnp.uint32(_TIES), stats.n_arms))
        return player.choose(self.policy, stats.extra, stats.t, noise, stats.n_arms)

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> PolicyState:
        """The policy's next state."""
        return player.learn(self.policy, stats.extra, stats.t, arm, reward)

    def check_study(self, bandit: Bandit, cap: int) -> None:
        """Those of the policy too."""
        self.policy.check_study(bandit, cap)
        super().check_study(bandit, cap)

    def _objection(self, rewards: Support) -> str | None:
        return super()._objection(rewards) or self.policy._assumption.objection(rewards)

    def _limits(self, seen: Support) -> Support:
        own, inner = super()._limits(seen), self.policy._assumption.limits(seen)
        return Support(max(own.low, inner.low), min(own.high, inner.high), inner.whole)

    def _facing(self, n_arms: int, cap: int, bandit: Bandit | None) -> Self:
        if self.policy._knows_the_arms:
            raise InputError(f"{self.policy!r} is for arms that change: stop the policy within it")
        return super()._facing(n_arms, cap, bandit)
