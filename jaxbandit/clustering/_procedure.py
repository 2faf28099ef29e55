"""The round protocol that every clustering procedure follows, and its checks."""

import abc
import enum
from collections.abc import Callable
from typing import ClassVar, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import Parameters
from jaxbandit._core.traced_values import explained
from jaxbandit._core.types import PyTree
from jaxbandit._core.users_code import holds_users_code, overrides
from jaxbandit._engine.compiling import digest_of_trace, on_host
from jaxbandit._engine.streams import Stream
from jaxbandit.clustering._arms import Arms

MAX_BUDGET = 10**12
MAX_ROUNDS = 10**6
T = TypeVar("T")


class Status(enum.IntEnum):
    """What a procedure says of its own run. Only `OK` carries the procedure's guarantee."""

    OK = 0
    TOO_FEW_REPRESENTATIVES = 1
    TOO_MANY_REPRESENTATIVES = 2
    CAPPED = 3
    NOISIER_THAN_SIGMA = 4
    UNEQUAL_MEANS = 5
    INTERRUPTED = 6  # only a live run


COMPLAINTS = {
    Status.TOO_FEW_REPRESENTATIVES: "found fewer representatives than n_groups",
    Status.TOO_MANY_REPRESENTATIVES: "saw more apparent groups than n_groups",
    Status.CAPPED: "reached the budget uncertified",
    Status.NOISIER_THAN_SIGMA: (
        "saw more noise than sigma allows, and certified nothing (give a larger sigma, or None)"
    ),
    Status.UNEQUAL_MEANS: "saw unequal means within a group, and certified nothing",
}


class Procedure(Parameters):
    """Pure functions, written for one run, on a state that is any pytree of arrays.

    Until it is `done`, a procedure makes a `request`, and is told by `update` what those pulls
    gave. Annotated fields are the constructor's arguments. Numbers among them are traced, so a new
    value does not recompile. A field named `budget` is enforced.

    >>> import jax.numpy as jnp
    >>> class Sign(Procedure):
    ...     pulls: int = 4
    ...     def init(self, n_arms, dim, key):
    ...         return jnp.full(n_arms, -1)
    ...     def request(self, state):
    ...         return jnp.full(len(state), self.pulls)
    ...     def update(self, state, sums, squares):
    ...         return (sums[:, 0] > 0).astype(int)
    ...     def done(self, state):
    ...         return state[0] >= 0
    ...     def labels(self, state):
    ...         return state
    >>> Sign().request(Sign().init(3, 2, None)).tolist()
    [4, 4, 4]
    """

    _is_light: ClassVar[bool] = False  # it fits nothing, so a chunk must be wide to be worth a call
    _counts_own_requests: ClassVar[bool] = True  # `update` takes the pulls from the state

    @abc.abstractmethod
    def init(self, n_arms: int, dim: int, key: Array) -> PyTree:
        """The state before any pull. `key`, a `jax.random` key, is all the run's randomness."""

    @abc.abstractmethod
    def request(self, state: PyTree) -> Array:
        """How many pulls of each arm are wanted now: integers of shape (n_arms,)."""

    @abc.abstractmethod
    def update(self, state: PyTree, sums: ArrayLike, squares: ArrayLike) -> PyTree:
        """The state once the request has been met.

        Over each arm's fresh pulls x, `sums` is Σx, of shape (n_arms, dim), and `squares` is Σ‖x‖²,
        of shape (n_arms,). Both are 0 for an arm that was not pulled.
        """

    @abc.abstractmethod
    def done(self, state: PyTree) -> Array:
        """Whether the run is over: a boolean scalar."""

    @abc.abstractmethod
    def labels(self, state: PyTree) -> Array:
        """Each arm's group: integers of shape (n_arms,). Only which are equal matters."""

    def status(self, state: PyTree) -> Array:
        """A `Status`, as an integer scalar, for a run that is over."""
        return jnp.asarray(Status.OK.value)

    def _prepared(self, arms: Arms) -> Self:
        """The procedure that is simulated on these arms. Only an oracle may look at them."""
        return self

    def _in_order(self, order: Array) -> Self:
        """The same, for a run that has the arms in this order."""
        return self

    @property
    def _risk(self) -> float | None:
        """The δ of a procedure that promises every label with probability 1 − δ."""
        return None

    def _exact(self, arms: Arms) -> float:
        """The expected error on these arms, or NaN if no formula is known."""
        return float("nan")

    def _check_sizes(self, n_arms: int, pulls_per_arm: int) -> None:
        n_groups, budget = getattr(self, "n_groups", 1), getattr(self, "budget", None)
        name, least = type(self).__name__, pulls_per_arm * n_arms
        if n_groups > n_arms:
            raise InputError(f"{name} has n_groups={n_groups} for {n_arms} arms: lower n_groups")
        if budget is not None and not checks.is_traced(budget) and budget < least:
            raise InputError(
                f"{name} has budget={budget:,} for {n_arms:,} arms. The budget counts the pulls "
                f"of all the arms together: raise it to at least {least:,}."
            )


def when(condition: ArrayLike, change: Callable[[T], T], value: T) -> T:
    """`change(value)` if `condition` holds, and otherwise `value`.

    Under `vmap`, `lax.cond` always does the work. A loop does it only if some run needs it.
    """

    def once(carry: tuple[Array, T]) -> tuple[Array, T]:
        return jnp.asarray(False), change(carry[1])

    return lax.while_loop(lambda carry: carry[0], once, (jnp.asarray(condition), value))[1]


def evenly(budget: ArrayLike, ranks: Array, among: ArrayLike) -> Array:
    """Share `budget` among the first `among` of `ranks`. The remainder goes to the very first."""
    share, remainder = jnp.divmod(budget, jnp.maximum(among, 1))
    return jnp.where(ranks < among, share + (ranks < remainder), 0).astype(int)


def nearest(points: Array, centers: Array, allowed: ArrayLike = True) -> Array:
    """The nearest of the `allowed` centres (K, d) to each point (n, d). The first is allowed."""
    return best(nearness(points, centers, allowed))


def nearness(points: Array, centers: Array, allowed: ArrayLike = True) -> Array:
    """Shape (K, n): half of how much nearer, squared, each centre is than the first."""
    # Compared with the first centre, so that a large offset is never squared.
    leads, midpoints = centers - centers[:1], (centers + centers[:1]) / 2
    thresholds = jnp.where(allowed, (leads * midpoints).sum(axis=1), jnp.inf)
    return products(leads, points) - thresholds[:, None]


def products(centers: Array, points: Array) -> Array:
    """`centers @ points.T`, which takes a CPU twice as long when it is written that way."""
    return lax.optimization_barrier(points @ centers.T).T


def best(scores: Array) -> Array:
    """The argmax over the groups of (K, n), by two plain reductions, which vectorise."""
    groups = jnp.arange(len(scores), dtype=jnp.int32)[:, None]
    return jnp.where(scores == scores.max(axis=0)[None], groups, len(scores) - 1).min(axis=0)


def procedure_digest(procedure: Procedure, n_arms: int, dim: int) -> str:
    """See `digest_of_trace`."""

    def probe(procedure: Procedure, word: Array) -> PyTree:
        state = procedure.init(n_arms, dim, Stream(word, word).keys())
        answers = [getattr(procedure, name)(state) for name in ("request", "labels", "done")]
        after = procedure.update(state, jnp.zeros((n_arms, dim)), jnp.zeros(n_arms))
        return state, answers, after, procedure.status(state)

    if not holds_users_code(procedure):
        return ""
    with on_host():
        return digest_of_trace(probe, procedure, np.uint32(0))


def check_procedure(procedure: Procedure, n_arms: int, dim: int) -> None:
    """Refuse, without compiling, sizes that the procedure rules out and answers of a wrong kind."""
    replaced = overrides(procedure)
    if "request" in replaced and "update" not in replaced and procedure._counts_own_requests:
        raise InputTypeError(
            f"{type(procedure).__name__} overrides request, but the update that it inherits would "
            "divide the sums by the pulls of the original request: override update too."
        )

    def answers() -> tuple[Array, ...]:
        state = procedure.init(n_arms, dim, jax.random.key(0))
        return tuple(getattr(procedure, name)(state) for name in ("request", "labels", "done"))

    expected = {"request": ((n_arms,), "iu"), "labels": ((n_arms,), "iub"), "done": ((), "b")}
    with explained():
        found = jax.eval_shape(lambda: [jnp.asarray(each) for each in answers()])
    for (name, (shape, kinds)), answer in zip(expected.items(), found, strict=True):
        if answer.shape != shape or answer.dtype.kind not in kinds:
            wanted = "a boolean" if kinds == "b" else "integers"
            raise InputTypeError(
                f"{type(procedure).__name__}.{name} returned {answer.dtype} of shape "
                f"{answer.shape}: return {wanted} of shape {shape}"
            )


def check_progress(
    procedure: Procedure, least: ArrayLike, spent: ArrayLike, rounds: ArrayLike
) -> None:
    """For runs whose `least` request of an arm was this, and that have come this far."""
    budget = getattr(procedure, "budget", None)
    if np.min(least) < 0:
        raise InputError(
            f"{procedure!r} requested {np.min(least)} pulls of an arm: ask for 0 or more"
        )
    if budget is not None and np.max(spent) > budget:
        raise InputError(
            f"{procedure!r} requested {np.max(spent):,} pulls in all, which is over its budget: "
            "mend its request or its done"
        )
    if np.max(rounds) > MAX_ROUNDS:
        raise InputError(f"{procedure!r} was not done after {MAX_ROUNDS:,} rounds: mend its done")
