"""Take the loops of traced length and the branches out of a function of one run.

On a GPU, XLA settles each of them on the host. Here a loop gets a few turns in each call. If it
needs more, the call is not finished, and the next one, on the same arguments, goes on from there.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import JaxprEqn

from jaxbandit._core.types import PyTree
from jaxbandit._engine.batching.graph import Graph, While, bind, branches_of
from jaxbandit._engine.batching.tracing import traced

_TURNS = 2


class Suspended(NamedTuple):
    """A loop's state, which counts only if the last call left it `pending`."""

    pending: Array
    state: list[Array]


def resumable(
    function: Callable[..., PyTree], loops: list[Suspended] | None, *arguments: PyTree
) -> tuple[PyTree, Array, list[Suspended]]:
    """The result, whether it is finished, and the `loops` for the next call. At first, give None.

    A loop inside another loop stays as it is.
    """
    graph, result = traced(function, *arguments)
    call = _Call(loops)
    outputs = graph.pruned().evaluate(jax.tree.leaves(arguments), call.apply)
    left = [loop._replace(pending=loop.pending & ~call.finished) for loop in call.left]
    return jax.tree.unflatten(jax.tree.structure(result), outputs), call.finished, left


class _Call:
    def __init__(self, loops: list[Suspended] | None) -> None:
        self.earlier = iter(loops or ())
        self.left: list[Suspended] = []
        self.finished = jnp.array(True)  # every loop so far
        self.taken = jnp.array(True)  # every branch that leads here

    def apply(self, equation: JaxprEqn, inputs: list[Array]) -> list[Array]:
        if equation.primitive.name == "while":
            return self._while(While.of(equation, inputs))
        if branches := branches_of(equation):
            return self._cond(branches, inputs[0], inputs[1:])
        if equation.primitive.name == "optimization_barrier":  # only a CPU has a use for `unfused`
            return inputs
        return bind(equation, inputs)

    def _while(self, loop: While) -> list[Array]:
        def goes_on(state: list[Array]) -> Array:
            return self.taken & loop.test.evaluate([*loop.test_constants, *state], bind)[0]

        state = loop.state
        if earlier := next(self.earlier, None):
            state = _selected(earlier.pending, [state, earlier.state])
        for _ in range(_TURNS):
            after = loop.body.evaluate([*loop.body_constants, *state], bind)
            state = _selected(goes_on(state), [state, after])
        # After an unfinished loop the inputs are wrong, so this one must then start again.
        self.left.append(Suspended(self.finished, state))
        self.finished &= ~goes_on(state)
        return state

    def _cond(self, branches: list[Graph], which: Array, inputs: list[Array]) -> list[Array]:
        outer, options = self.taken, []
        for number, branch in enumerate(branches):
            self.taken = outer & (which == number)
            options.append(branch.evaluate(inputs, self.apply))
        self.taken = outer
        return _selected(which, options)


def _selected(which: Array, options: list[list[Array]]) -> list[Array]:
    return [lax.select_n(which, *arrays) for arrays in zip(*options, strict=True)]
