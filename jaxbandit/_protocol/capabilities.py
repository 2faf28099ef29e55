"""What the engine may assume of a policy: what it declares, less what its overrides undo.

No other code decides on a shortcut by looking at a policy's methods.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self, TypeVar

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputTypeError
from jaxbandit._core.parameters import Parameters, with_fields
from jaxbandit._core.types import PolicyState, PyTree
from jaxbandit._protocol.bandit import Bandit
from jaxbandit._protocol.index import (
    IndexPolicy,
    RandomIndexPolicy,
    ScoringPolicy,
    Shortcuts,
    scores,
)
from jaxbandit._protocol.policy import AnyPolicy, Assumption, Ticket
from jaxbandit._protocol.stats import Stats

_Index = TypeVar("_Index", bound=Callable[..., Array])

_PROTOCOL = "init", "select", "update"
_LEARNING = "init_extra", "update_extra", "note", "pulled", "delivered"
_CHOICE = "index", "unpulled_go_first"
_MARK = "_jaxbandit_monotone"


class Capabilities(NamedTuple):
    #: Whether its `select` is that of the highest index.
    takes_best: bool = False
    #: Whether, beside that, its state is `Stats` that count every pull.
    is_plain: bool = False
    #: Those that hold.
    shortcuts: Shortcuts = Shortcuts()
    #: Those that would hold, but for the `overridden` methods.
    inherited: Shortcuts = Shortcuts()
    overridden: tuple[str, ...] = ()


def capabilities(policy: AnyPolicy) -> Capabilities:
    if not isinstance(policy, ScoringPolicy):
        return Capabilities()
    kind, declared = type(policy), policy.shortcuts
    promiser = next(base for base in kind.__mro__ if "shortcuts" in vars(base))
    learning, choice = _changed(kind, promiser, _LEARNING), _changed(kind, promiser, _CHOICE)
    if isinstance(policy, Wrapper):
        protocol = _changed(kind, Wrapper, _PROTOCOL)
        is_plain = not protocol and capabilities(policy.policy).is_plain
    else:
        protocol = _changed(kind, ScoringPolicy, _PROTOCOL)
        is_plain = not protocol

    # Leaping pulls each arm once, and then bounds an index that is not random.
    can_bound = (
        isinstance(policy, IndexPolicy) and policy.unpulled_go_first and declared.statistics_only
    )
    was_monotone = declared.monotone or any(map(_is_marked, kind.__mro__))
    is_monotone = _is_marked(kind) or (declared.monotone and "index" not in choice)
    inherited = declared._replace(monotone=can_bound and was_monotone)
    if learning or not is_plain:
        return Capabilities(
            "select" not in protocol, is_plain, Shortcuts(), inherited, protocol + learning
        )
    held = Shortcuts(declared.statistics_only) if choice else declared
    return Capabilities(
        True, True, held._replace(monotone=can_bound and is_monotone), inherited, choice
    )


def frozen_chances(policy: ScoringPolicy, stats: Stats) -> Array:
    """The law of a pull while the policy learns nothing, shape (K,). A NaN index gives NaN."""
    if chances := capabilities(policy).shortcuts.chances:
        weights = checks.returned(
            "probabilities", chances(stats), (stats.n_arms,), "one for each arm"
        ).astype(float)
        weights = jnp.where((weights >= -1e-6).all(), jnp.maximum(weights, 0), jnp.nan)
    else:
        values = scores(policy, stats, None)  # type: ignore[arg-type]
        weights = (values == values.max()).astype(float)
    return weights / weights.sum()


def _changed(kind: type, base: type, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in names if getattr(kind, name) is not getattr(base, name, None))


def _is_marked(kind: type) -> bool:
    return getattr(getattr(kind, "index", None), _MARK, False)


def monotone(index: _Index) -> _Index:
    """Mark an `IndexPolicy`'s `index` as one that can be bounded ahead, so that it may leap.

    It promises that an arm's index never falls as the arm's mean or t rise, never rises with the
    arm's count or with another arm's mean, and depends on no other arm's count. It may read only
    `counts`, `means`, `t`, `horizon` and `n_arms`. It may be shown only some of the arms, and a `t`
    for each. A subclass with an index of its own does not inherit the mark.

    >>> from jaxbandit.policies import IndexPolicy
    >>> class Hopeful(IndexPolicy):
    ...     @monotone
    ...     def index(self, stats):
    ...         return stats.means + 1 / stats.counts
    """
    setattr(index, _MARK, True)
    return index


class Wrapper(RandomIndexPolicy):
    """An index that is made from another `policy`, whose learning and assumptions it keeps.

    >>> import jax, jaxbandit as jb
    >>> class Jittered(Wrapper):
    ...     def index(self, stats, key):
    ...         return self.inner_index(stats, key) + 0.01 * jax.random.normal(key, (stats.n_arms,))
    >>> Jittered(jb.policies.UCB1())
    Jittered(policy=UCB1(sigma=1.0))
    """

    policy: ScoringPolicy

    def __post_init__(self) -> None:
        require_index(self, self.policy)

    def inner_index(self, stats: Stats, key: Array) -> Array:
        """That of `policy`, shape (K,), whether or not it is random."""
        return scores(self.policy, stats, key, opening=jnp.array(False))

    @property
    def unpulled_go_first(self) -> bool:
        return self.policy.unpulled_go_first

    @property
    def shortcuts(self) -> Shortcuts:
        return Shortcuts()

    @property
    def assumption(self) -> Assumption:
        return self.policy.assumption

    def check_study(self, bandit: Bandit, horizon: int) -> None:
        self.policy.check_study(bandit, horizon)

    def for_study(self, bandit: Bandit, horizon: int) -> Self:
        return with_fields(self, policy=self.policy.for_study(bandit, horizon))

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


def require_index(wrapper: Parameters, policy: object) -> None:
    if not (isinstance(policy, ScoringPolicy) and capabilities(policy).takes_best):
        raise InputTypeError(
            f"{type(wrapper).__name__} needs a policy that chooses by its index, such as UCB1(), "
            f"got {policy!r}"
        )


def refuse_own_chances(policy: ScoringPolicy, chooser: str) -> None:
    """For a `chooser` that changes which arms are pulled."""
    if policy._has_own_chances and not capabilities(policy).shortcuts.statistics_only:
        raise InputTypeError(
            f"{policy!r} weighs each reward by its own chances, which {chooser} would make "
            "wrong: use a policy that goes by the arms' statistics, such as Thompson()"
        )
