"""The flat trace of a function of one run, and what it shows of its cost and of what it reads."""

import contextlib
import contextvars
import functools
import math
from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import JaxprEqn, jaxprs_in_params

from jaxbandit._core.types import Operand, PyTree
from jaxbandit._engine.batching import arithmetic
from jaxbandit._engine.batching.graph import (
    CALLS,
    REARRANGING,
    RESHAPING,
    TRANSCENDENTAL,
    Graph,
    Scan,
    Values,
    While,
    bind,
    branches_of,
    dtype_of,
    shape_of,
)
from jaxbandit._engine.batching.indexing import Access
from jaxbandit._engine.batching.state import one_run
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.streams import Stream, threefry
from jaxbandit._engine.variates import log_gamma

_Value = Array | Stream
_THREEFRY_KEY = "key<fry>"
_IS_LOWERED_NARROW = contextvars.ContextVar("is_lowered_narrow", default=False)

_WEIGHTS = (
    dict.fromkeys(REARRANGING | RESHAPING | {"iota", "optimization_barrier"}, 0)
    | dict.fromkeys(("div", "sqrt", "rsqrt"), 4)
    | dict.fromkeys(TRANSCENDENTAL | {"sort"}, 40)
)
_SCATTERED = 20  # a read or a write that goes one run at a time
_USUAL_TURNS = 3  # of a loop of traced length, over a block of runs


# Trace a function of one run into a flat graph: calls are inlined, and keys become plain words.
#
# `jax.random` hashes in a loop that fuses with nothing, on keys that are pairs on a last axis. Here
# its draws are spelt out, bit for bit, so that they are elementwise like everything else. Only its
# gamma sampler is replaced.


def traced(function: Callable[..., PyTree], *arguments: PyTree) -> tuple[Graph, PyTree]:
    """The graph of `function` on one run's leaves, and the shapes of its result."""
    forms = one_run(arguments)
    jaxpr, result = jax.make_jaxpr(function, return_shape=True)(*forms)

    def flat(*leaves: Array) -> list[Array]:
        return [_as_array(each) for each in _evaluate(Graph.of(jaxpr), *map(_opened, leaves))]

    return Graph.of(jax.make_jaxpr(flat)(*jax.tree.leaves(forms))).without_repeats(), result


@contextlib.contextmanager
def for_narrow_caller() -> Iterator[None]:
    """JAX 0.12 cannot lower a float64 `erf_inv` while 64-bit types are off, so spell it out too."""
    token = _IS_LOWERED_NARROW.set(True)
    try:
        yield
    finally:
        _IS_LOWERED_NARROW.reset(token)


def _evaluate(graph: Graph, *inputs: _Value) -> list[_Value]:
    return graph.evaluate(inputs, _apply, _opened)


def _apply(equation: JaxprEqn, inputs: Values) -> list[_Value]:
    name, params = equation.primitive.name, equation.params
    if name in CALLS:
        return _evaluate(Graph.of(params[CALLS[name]]), *inputs)
    if name == "erf_inv" and _IS_LOWERED_NARROW.get() and inputs[0].dtype == jnp.float64:
        return [arithmetic.erf_inv(inputs[0])]
    if name == "while":
        return _while(While.of(equation, inputs))
    if name == "scan":
        return _scan(Scan.of(equation, inputs))
    if branches := branches_of(equation):
        return lax.switch(
            inputs[0], [functools.partial(_evaluate, b) for b in branches], *inputs[1:]
        )
    if inputs and all(isinstance(each, Stream) for each in inputs):
        if name in REARRANGING | RESHAPING:
            highs, lows = (bind(equation, words) for words in zip(*inputs, strict=True))
            return list(map(Stream, highs, lows))
        if name == "random_unwrap":
            return [jnp.stack(inputs[0], axis=-1)]
        if name == "random_split":
            return [_hashed(inputs[0], params["shape"])]
        if name == "random_bits" and params.get("num_streams", 1) == 1:
            return [_bits(_hashed(inputs[0], params["shape"]), params["bit_width"])]
    if name == "random_gamma" and isinstance(inputs[0], Stream) and not inputs[0].high.ndim:
        sampler = jax.make_jaxpr(_gamma, static_argnums=2)(*inputs, params["log_space"])
        return _evaluate(Graph.of(sampler), *inputs[0], inputs[1])
    if name == "random_wrap" and str(dtype_of(equation.outvars[0])) == _THREEFRY_KEY:
        return [Stream(inputs[0][..., 0], inputs[0][..., 1])]
    if name == "random_fold_in" and isinstance(inputs[0], Stream):
        return [Stream(*unfused(threefry(*inputs[0], jnp.uint32(0), inputs[1])))]
    return [_opened(each) for each in bind(equation, [_as_array(each) for each in inputs])]


def _while(loop: While) -> list[_Value]:
    """Under a `vmap` its test has an answer for each member, and one that has finished waits."""

    def goes_on(state: list[_Value]) -> Operand:
        return _evaluate(loop.test, *loop.test_constants, *state)[0]

    def body(state: list[_Value]) -> list[_Value]:
        return _evaluate(loop.body, *loop.body_constants, *state)

    def of_members(state: list[_Value]) -> list[_Value]:
        due = goes_on(state)

        def if_due(new: Array, old: Array) -> Array:
            return lax.select(lax.broadcast_in_dim(due, new.shape, range(due.ndim)), new, old)

        return jax.tree.map(if_due, body(state), state)

    if not shape_of(loop.test.outputs[0]):
        return lax.while_loop(goes_on, body, loop.state)
    return lax.while_loop(lambda state: goes_on(state).any(), of_members, loop.state)


def _scan(loop: Scan) -> list[_Value]:
    def body(state: list[_Value], row: list[_Value]) -> tuple[list[_Value], list[_Value]]:
        results = _evaluate(loop.body, *loop.constants, *state, *row)
        return results[: len(state)], results[len(state) :]

    state, rows = lax.scan(body, loop.state, loop.rows, **loop.options)
    return [*state, *rows]


def _gamma(key: Stream, shapes: Array, log_space: bool) -> Array:
    """Our own sampler, which is many times faster than JAX's. It has the law, but not the bits."""
    flat = shapes.ravel()
    is_usual = (flat > 0) & (flat < jnp.inf)
    logs = log_gamma(key.at(0), jnp.where(is_usual, flat, 1))
    logs = jnp.where(is_usual, logs, jnp.log(flat)).reshape(shapes.shape)
    return logs if log_space else jnp.exp(logs)


def _hashed(key: Stream, shape: tuple[int, ...]) -> Stream:
    """Each key's hash of 0, 1, 2, ..., on further axes of this shape."""
    numbers = lax.iota(jnp.uint32, math.prod(shape)).reshape(shape)
    high, low = (word.reshape(word.shape + (1,) * len(shape)) for word in key)
    return Stream(*unfused(threefry(high, low, jnp.uint32(0), numbers)))


def _bits(words: Stream, width: int) -> Array:
    if width == 64:
        return words.as_uint64()
    return (words.high ^ words.low).astype(f"uint{width}")


def _opened(value: Operand) -> _Value:
    is_threefry = str(getattr(value, "dtype", None)) == _THREEFRY_KEY
    return Stream.of(value) if is_threefry else value


def _as_array(value: _Value) -> Array:
    return value.keys() if isinstance(value, Stream) else value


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
