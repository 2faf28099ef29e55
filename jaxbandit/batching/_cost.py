"""How much arithmetic a function of one run does, and what it reads, from its trace."""

import math
from collections.abc import Callable

import jax
from jax.extend.core import JaxprEqn, jaxprs_in_params

from jaxbandit._types import PyTree
from jaxbandit.batching._graph import Graph, shape_of
from jaxbandit.batching._indexing import Access
from jaxbandit.batching._primitives import REARRANGING, RESHAPING, TRANSCENDENTAL
from jaxbandit.batching._tracing import traced

_WEIGHTS = (
    dict.fromkeys(REARRANGING | RESHAPING | {"iota", "optimization_barrier"}, 0)
    | dict.fromkeys(("div", "sqrt", "rsqrt"), 4)
    | dict.fromkeys(TRANSCENDENTAL | {"sort"}, 40)
)
_SCATTERED = 20  # a read or a write that goes one run at a time
_USUAL_TURNS = 3  # of a loop of traced length, over a block of runs


def operation_count(function: Callable[..., PyTree], *arguments: PyTree) -> float:
    """Roughly, in additions of one element."""
    graph, _ = traced(function, *arguments)
    return sum(map(_count, graph.pruned().equations))


def reads(function: Callable[..., PyTree], *arguments: PyTree) -> PyTree:
    """The arguments, with whether the result depends on it in place of each leaf."""
    graph, _ = traced(function, *arguments)
    read = graph.pruned().reads()
    return jax.tree.unflatten(
        jax.tree.structure(arguments), [each in read for each in graph.inputs]
    )


def _count(equation: JaxprEqn) -> float:
    name = equation.primitive.name
    if name in ("while", "scan", "cond"):
        turns = _USUAL_TURNS if name == "while" else equation.params.get("length", 1)
        inner = (Graph.of(jaxpr).equations for jaxpr in jaxprs_in_params(equation.params))
        return turns * sum(_count(each) for equations in inner for each in equations)
    if (access := Access.of(equation)) and not access.is_small:
        return _SCATTERED * math.prod(access.window)
    atoms = equation.outvars if name in ("gather", "dynamic_slice") else equation.invars
    return _WEIGHTS.get(name, 1) * max((math.prod(shape_of(each)) for each in atoms), default=0)
