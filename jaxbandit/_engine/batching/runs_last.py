"""Evaluate a function of one run on arrays that have the runs on their last axis.

A CPU then vectorises over the runs. `jax.vmap` would move them to the first axis at any chance,
and leave it to vectorise over a few arms.
"""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import JaxprEqn, Literal

from jaxbandit._core.types import PyTree
from jaxbandit._engine.batching import arithmetic
from jaxbandit._engine.batching.graph import (
    ELEMENTWISE,
    REARRANGING,
    REDUCTIONS,
    RUNNING_TOTALS,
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
from jaxbandit._engine.batching.state import PerRun, Unused, marked_leaves, one_run, per_run, spread
from jaxbandit._engine.batching.tracing import traced
from jaxbandit._engine.compiling import ANY_RUN, unfused

_Value = Array | PerRun
_BY_NAMED_AXES = {*REARRANGING, *REDUCTIONS, *RUNNING_TOTALS, "sort"}


def across_runs(function: Callable[..., PyTree], *arguments: PyTree, like: PyTree = None) -> PyTree:
    """`function` for each run. Leaves that differ between runs are `PerRun`, in and out.

    With `like`, the result has the same marks as it, as the state of a loop must.
    """
    graph, result = traced(function, *arguments)
    models = marked_leaves(result if like is None else like)
    graph = graph.giving(not isinstance(model, Unused) for model in models)
    inputs = [
        jnp.zeros(leaf.shape, leaf.dtype) if isinstance(leaf, Unused) else leaf
        for leaf in marked_leaves(arguments)
    ]
    outputs = iter(_evaluate(graph, inputs))
    leaves = [each if isinstance(each, Unused) else _as(each, next(outputs)) for each in models]
    return jax.tree.unflatten(jax.tree.structure(result), leaves)


def loop_state(
    advance: Callable[..., PyTree], read: Callable[[PyTree], PyTree], state: PyTree, *inputs: PyTree
) -> PyTree:
    """The first `state`, marked for a loop of `advance(state, *inputs)` over the inputs' runs.

    What never differs between runs stays shared. What never reaches `read(state)` is `Unused`.
    """
    graph, _ = traced(lambda state, *rest: (advance(state, *rest), read(state)), state, *inputs)
    leaves, (forms, structure) = marked_leaves(state), jax.tree.flatten(one_run(state))
    size, given = len(leaves), marked_leaves(inputs)
    results = [True] * (len(graph.outputs) - size)

    def needed_by(needed: list[bool]) -> list[bool]:
        reads = graph.giving(needed + results).reads()
        return [each in reads for each in graph.inputs[:size]]

    needed = _settled(needed_by, [False] * size)
    varying = _settled(lambda marks: graph.outputs_reached(marks + _marks(given)), _marks(leaves))
    marked = [
        (PerRun(spread(leaf, _width(given))) if varies else leaf)
        if is_needed
        else Unused(form.shape, form.dtype)
        for leaf, form, is_needed, varies in zip(leaves, forms, needed, varying, strict=True)
    ]
    return jax.tree.unflatten(structure, marked)


def _evaluate(graph: Graph, inputs: Sequence[_Value]) -> list[_Value]:
    return graph.evaluate(inputs, _apply)


def _apply(equation: JaxprEqn, inputs: Values) -> list[_Value]:
    if not any(_marks(inputs)):
        return bind(equation, inputs)
    name, params, width = equation.primitive.name, equation.params, _width(inputs)
    if name == "while":
        return _while(While.of(equation, inputs), width)
    if name == "scan":
        return _scan(Scan.of(equation, inputs), width)
    if branches := branches_of(equation):
        return _cond(branches, inputs[0], inputs[1:], width)
    if name == "optimization_barrier":
        return lax.optimization_barrier(inputs)
    if name in ("dynamic_slice", "dynamic_update_slice") and (
        sliced := _sliced(equation, inputs, width)
    ):
        return [sliced]
    access = Access.of(equation)
    if access and access.is_small and (access.writes or isinstance(inputs[0], PerRun)):
        return across_runs(access.masked, *inputs)
    if access and access.writes:
        return [_scattered(access, inputs, width)]
    if access and isinstance(inputs[0], PerRun):
        return [_gathered(access, inputs, width)]
    if (quicker := _quicker(equation)) is not None:
        return [PerRun(unfused(quicker(inputs[0].values)))]
    if name == "rsqrt":  # XLA's own can make a whole kernel scalar
        return [PerRun(jnp.sqrt(1 / inputs[0].values))]
    if name in ELEMENTWISE:
        shape = shape_of(equation.outvars[0])
        return per_run(bind(equation, [_broadcast(each, shape, width) for each in inputs]))
    if name in ("argmax", "argmin"):
        return [PerRun(arithmetic.first_extreme(name, inputs[0].values, **params))]
    if name in REDUCTIONS and _is_long(equation):
        combine = getattr(lax, f"{REDUCTIONS[name]}_p").bind
        return [PerRun(arithmetic.in_stages(combine, inputs[0].values, *params["axes"]))]
    if name == "dot_general" and arithmetic.is_small_product(equation):
        return across_runs(functools.partial(arithmetic.written_out, equation), *inputs)
    if name in _BY_NAMED_AXES:
        return per_run(bind(equation, spread(inputs, width)))
    if name == "reduce":  # the operands, and then their starting values
        count = len(inputs) // 2
        return per_run(bind(equation, [*spread(inputs[:count], width), *inputs[count:]]))
    if name == "broadcast_in_dim":
        return [
            PerRun(_broadcast(inputs[0], params["shape"], width, params["broadcast_dimensions"]))
        ]
    if name == "reshape" and params["dimensions"] is None:
        return [PerRun(inputs[0].values.reshape(*params["new_sizes"], width))]
    axes = [-1 if mark else None for mark in _marks(inputs)]
    mapped = jax.vmap(functools.partial(bind, equation), (axes,), -1)
    return per_run(mapped([getattr(each, "values", each) for each in inputs]))


def _quicker(equation: JaxprEqn) -> Callable[[Array], Array] | None:
    """The same function of the first operand, in a form that a CPU vectorises."""
    name, operands = equation.primitive.name, equation.invars
    if name == "pow" and isinstance(operands[1], Literal):
        return arithmetic.POWERS.get(float(operands[1].val))
    is_wide = name in arithmetic.IN_FLOAT64 and dtype_of(operands[0]) == jnp.float64
    return arithmetic.IN_FLOAT64[name] if is_wide else None


def _is_long(equation: JaxprEqn) -> bool:
    lengths = [shape_of(equation.invars[0])[axis] for axis in equation.params["axes"]]
    return len(lengths) == 1 and lengths[0] > arithmetic.LONGEST


def _broadcast(
    value: _Value, shape: tuple[int, ...], width: int, axes: Sequence[int] | None = None
) -> Array:
    """`axes` says where the value's own go. By default it is a scalar, or has them all."""
    array = value.values if isinstance(value, PerRun) else value
    runs = [len(shape)] if isinstance(value, PerRun) else []
    own = range(jnp.ndim(array) - len(runs)) if axes is None else axes
    return lax.broadcast_in_dim(array, (*shape, width), (*own, *runs))


def _sliced(equation: JaxprEqn, inputs: Values, width: int) -> PerRun | None:
    """A read or a write at a place that all the runs share, and otherwise None."""
    arrays = 1 if equation.primitive.name == "dynamic_slice" else 2
    if any(_marks(inputs[arrays:])) or not inputs[arrays:]:
        return None
    operands, start = spread(inputs[:arrays], width), [*inputs[arrays:], jnp.zeros_like(inputs[-1])]
    sizes = {"slice_sizes": (*equation.params["slice_sizes"], width)} if arrays == 1 else {}
    return PerRun(equation.primitive.bind(*operands, *start, **sizes))


def _gathered(access: Access, inputs: Values, width: int) -> PerRun:
    places = spread(across_runs(access.places, *inputs[1:]), width)
    read = inputs[0].values.ravel().at[places * width + jnp.arange(width)]
    found = read.get(mode="fill", fill_value=access.fill, wrap_negative_indices=False)
    return PerRun(found.reshape(*shape_of(access.equation.outvars[0]), width))


def _scattered(access: Access, inputs: list[_Value], width: int) -> PerRun:
    array = spread(inputs[0], width)
    places, values = spread(across_runs(access.placed, *inputs[1:]), width)
    write = getattr(array.ravel().at[places * width + jnp.arange(width)], access.method)
    written = write(values, mode="drop", wrap_negative_indices=False)
    return PerRun(written.reshape(array.shape))


def _while(loop: While, width: int) -> list[_Value]:
    constants = _marks(loop.body_constants)
    varying = _settled(lambda now: loop.body.outputs_reached(constants + now), _marks(loop.state))
    (uneven,) = loop.test.outputs_reached(_marks(loop.test_constants) + varying)
    uneven &= not any(each.params.get("name") == ANY_RUN for each in loop.test.equations)

    def goes_on(state: list[_Value]) -> _Value:
        return _evaluate(loop.test, [*loop.test_constants, *state])[0]

    def body(state: list[_Value]) -> list[_Value]:
        after = _evaluate(loop.body, [*loop.body_constants, *state])
        if uneven:  # a run that has finished stays as it is
            return _selected(goes_on(state), [state, after], width)
        return list(map(_as, state, after))

    first = _widened(loop.state, [uneven or varies for varies in varying], width)
    return lax.while_loop(lambda state: jax.tree.leaves(goes_on(state))[0].any(), body, first)


def _scan(loop: Scan, width: int) -> list[_Value]:
    constants, rows = _marks(loop.constants), _marks(loop.rows)
    varying = _settled(
        lambda now: loop.body.outputs_reached(constants + now + rows), _marks(loop.state)
    )

    def body(state: list[_Value], row: list[_Value]) -> tuple[list[_Value], list[_Value]]:
        results = _evaluate(loop.body, [*loop.constants, *state, *row])
        return list(map(_as, state, results)), results[len(state) :]

    state, stacked = lax.scan(body, _widened(loop.state, varying, width), loop.rows, **loop.options)
    return [*state, *stacked]


def _cond(branches: list[Graph], which: _Value, inputs: list[_Value], width: int) -> list[_Value]:
    if isinstance(which, PerRun):
        return _selected(which, [_evaluate(branch, inputs) for branch in branches], width)

    def taken(branch: Graph) -> list[Array]:
        return spread(_evaluate(branch, inputs), width)

    return per_run(lax.switch(which, [functools.partial(taken, each) for each in branches]))


def _selected(which: _Value, options: list[list[_Value]], width: int) -> list[_Value]:
    def select(*arrays: Array) -> PerRun:
        return PerRun(
            lax.select_n(jnp.broadcast_to(spread(which, width), arrays[0].shape), *arrays)
        )

    return list(map(select, *spread(options, width)))


def _settled(grow: Callable[[list[bool]], list[bool]], marks: list[bool]) -> list[bool]:
    """Add to the marks of a loop's state those that one turn of it gives, until none is new."""
    while (more := [a or b for a, b in zip(marks, grow(marks), strict=False)]) != marks:
        marks = more
    return marks


def _widened(values: list[_Value], marks: list[bool], width: int) -> list[_Value]:
    pairs = zip(values, marks, strict=True)
    return [PerRun(spread(value, width)) if mark else value for value, mark in pairs]


def _as(model: object, value: _Value) -> _Value:
    return PerRun(spread(value, _width([model]))) if isinstance(model, PerRun) else value


def _marks(values: Sequence[object]) -> list[bool]:
    return [isinstance(value, PerRun) for value in values]


def _width(values: Sequence[object]) -> int:
    return next(value.values.shape[-1] for value in values if isinstance(value, PerRun))
