"""What `simulate` and `run` require of a procedure."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._types import PyTree
from jaxbandit._users_code import holds_users_code, overrides
from jaxbandit.clustering._procedure import MAX_ROUNDS, Procedure
from jaxbandit.montecarlo import Stream, edition_of, on_host


def procedure_edition(procedure: Procedure, n_arms: int, dim: int) -> str:
    """See `montecarlo.edition_of`."""

    def probe(procedure: Procedure, word: Array) -> PyTree:
        state = procedure.init(n_arms, dim, Stream(word, word).keys())
        answers = [getattr(procedure, name)(state) for name in ("request", "labels", "done")]
        after = procedure.update(state, jnp.zeros((n_arms, dim)), jnp.zeros(n_arms))
        return state, answers, after, procedure.status(state)

    if not holds_users_code(procedure):
        return ""
    with on_host():
        return edition_of(probe, procedure, np.uint32(0))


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
