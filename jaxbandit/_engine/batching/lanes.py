"""Evaluate a function of one run with a vector for each element, whose lanes are the runs.

An array is then a NumPy array of such vectors. Moving elements about costs nothing, and a reduction
is a chain of elementwise operations, so a GPU thread can keep its run in registers.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import JaxprEqn

from jaxbandit._core.types import AnyArray, Operand, PyTree
from jaxbandit._engine.batching.graph import (
    CALLS,
    ELEMENTWISE,
    REDUCTIONS,
    RUNNING_TOTALS,
    Graph,
    Scan,
    Values,
    bind,
    dtype_of,
    shape_of,
)
from jaxbandit._engine.batching.indexing import MOST_MASKED, Access
from jaxbandit._engine.batching.runs_last import across_runs
from jaxbandit._engine.batching.state import PerRun, Unused, marked_leaves, spread
from jaxbandit._engine.batching.tracing import traced
from jaxbandit._engine.batching.vectors import Cell, Vectors, rearranged

_MOST_OPERATIONS = 20_000  # compiling takes longer than the runs would
_MOST_VECTORS = 500  # twice a GPU thread's registers


class NoLanesError(Exception):
    """The function is too large, or uses something that is not elementwise."""


class LaneProgram:
    """`function(fixed, state)`, for a loop over `state`.

    Whatever follows from `fixed` alone is computed at once, outside the loop, as `inputs`. Both
    these and the state are lists of vectors, one for each element. Large tables stay whole.
    """

    def __init__(
        self,
        function: Callable[[PyTree, PyTree], PyTree],
        fixed: PyTree,
        state: PyTree,
        like: PyTree,
    ) -> None:
        graph, _ = traced(function, fixed, state)
        graph = graph.giving(not isinstance(each, Unused) for each in marked_leaves(like))
        leaves, width = marked_leaves(fixed), jax.tree.leaves(state)[0].shape[-1]
        outside, self._graph = graph.hoisted(len(leaves))
        values = across_runs(lambda *leaves: outside.evaluate(leaves, bind), *leaves)
        self._tables = [None if isinstance(v, PerRun) or _is_small(v) else v for v in values]
        small = [v for v, table in zip(values, self._tables, strict=True) if table is None]
        self.inputs = self.opened([PerRun(spread(value, width)) for value in small])
        self._state = marked_leaves(state)
        # A dry run, so that a function that has no lanes is found out here.
        dry = _Evaluation(Vectors(np.zeros(width, np.int32)))
        jax.eval_shape(lambda: self._evaluated(self.inputs, self.opened(state), dry))
        self.operations = dry.operations

    def __call__(
        self, inputs: Sequence[Array], state: Sequence[Array], ops: Vectors
    ) -> list[Array]:
        """The vectors of the result, but for what is `Unused` in `like`."""
        return self._evaluated(inputs, state, _Evaluation(ops))

    def _evaluated(
        self, inputs: Sequence[Array], state: Sequence[Array], evaluation: "_Evaluation"
    ) -> list[Array]:
        vectors = itertools.chain(inputs, state)
        arguments = []
        for variable, given in zip(self._graph.inputs, [*self._tables, *self._state], strict=True):
            shape = shape_of(variable)
            if isinstance(given, Unused):
                arguments.append(_constant(np.zeros(shape, given.dtype)))
            elif given is None or isinstance(given, PerRun):
                arguments.append(_boxed(itertools.islice(vectors, math.prod(shape)), shape))
            else:
                arguments.append(given)
        results = evaluation.evaluate(self._graph, arguments)
        return [
            evaluation.ops.vector(cell) for result in results for cell in _elements(result).flat
        ]

    @staticmethod
    def opened(tree: PyTree) -> list[Array]:
        """A vector for each element of a tree of `PerRun` arrays."""
        arrays = jax.tree.leaves(tree)
        if sum(math.prod(array.shape[:-1]) for array in arrays) > _MOST_VECTORS:
            raise NoLanesError("the state is too large")
        if not all(isinstance(array.dtype, np.dtype) for array in arrays):
            raise NoLanesError("the state holds a key")
        return [row for array in arrays for row in array.reshape(-1, array.shape[-1])]

    @staticmethod
    def closed(vectors: Sequence[Array], like: PyTree) -> PyTree:
        """The reverse of `opened`."""
        rest = iter(vectors)

        def stacked(model: Array) -> Array:
            rows = list(itertools.islice(rest, math.prod(model.shape[:-1])))
            return jnp.array(rows, model.dtype).reshape(model.shape)

        return jax.tree.map(stacked, like)


class _Evaluation:
    def __init__(self, ops: Vectors) -> None:
        self.ops, self.operations = ops, 0

    def evaluate(self, graph: Graph, inputs: Sequence[AnyArray]) -> Values:
        return graph.evaluate(inputs, self._apply, _constant)

    def _apply(self, equation: JaxprEqn, inputs: Values) -> list[np.ndarray]:
        name, params, access = equation.primitive.name, equation.params, Access.of(equation)
        if access and not access.writes and not isinstance(inputs[0], np.ndarray):
            return [self._looked_up(equation, inputs[0], inputs[1:])]
        inputs = [_elements(each) for each in inputs]
        if access:
            return self._called(access.masked, equation, inputs)
        if name in ELEMENTWISE or _keeps_size(equation):
            return [self._each(name, dtype_of(equation.outvars[0]), inputs, params)]
        if name in REDUCTIONS and inputs[0].size:
            return [self._totals(REDUCTIONS[name], equation, _rows(inputs[0], params["axes"]))[-1]]
        if name in RUNNING_TOTALS:
            order = slice(None, None, -1 if params["reverse"] else 1)
            rows = _rows(inputs[0], [params["axis"]])[order]
            return [
                np.stack(self._totals(RUNNING_TOTALS[name], equation, rows)[order], params["axis"])
            ]
        if name == "reduce":
            return self._reduced(Graph.of(params["jaxpr"]), inputs, params["dimensions"])
        if name in ("argmax", "argmin"):
            return self._called(functools.partial(_first_extreme, name, **params), equation, inputs)
        if name in CALLS:  # in a reduction's own function, which `traced` leaves as it is
            return self.evaluate(Graph.of(params[CALLS[name]]), inputs)
        if name == "scan":
            return self._unrolled(Scan.of(equation, inputs))
        if name == "optimization_barrier":  # only a CPU has a use for `unfused`
            return inputs
        if name == "iota":
            return [_constant(np.indices(params["shape"], params["dtype"])[params["dimension"]])]
        if (moved := rearranged(equation, inputs)) is None:
            raise NoLanesError(f"{name} is not elementwise")
        return moved

    def _each(
        self, name: str, dtype: np.dtype, inputs: Sequence[np.ndarray], params: Mapping[str, object]
    ) -> np.ndarray:
        arrays = np.broadcast_arrays(*inputs)
        self.operations += arrays[0].size
        if self.operations > _MOST_OPERATIONS:
            raise NoLanesError("the function is too long")
        groups = zip(*(array.flat for array in arrays), strict=True)
        return _boxed((self.ops.apply(name, dtype, g, params) for g in groups), arrays[0].shape)

    def _totals(self, name: str, equation: JaxprEqn, rows: list[np.ndarray]) -> list[np.ndarray]:
        dtype = dtype_of(equation.outvars[0])
        return list(itertools.accumulate(rows, lambda *pair: self._each(name, dtype, pair, {})))

    def _reduced(
        self, combine: Graph, inputs: list[np.ndarray], axes: Sequence[int]
    ) -> list[np.ndarray]:
        # Its starting values are neutral, so they can be left out.
        operands = inputs[: len(inputs) // 2]
        best, *others = zip(*(_rows(operand, axes) for operand in operands), strict=True)
        for other in others:
            best = tuple(self.evaluate(combine, [*best, *other]))
        return list(best)

    def _unrolled(self, loop: Scan) -> list[np.ndarray]:
        order = slice(None, None, -1 if loop.options["reverse"] else 1)
        state, stacked = loop.state, []
        for i in range(loop.options["length"])[order]:
            row = [rows[i, ...] for rows in loop.rows]
            results = self.evaluate(loop.body, [*loop.constants, *state, *row])
            state = results[: len(state)]
            stacked.append(results[len(state) :])
        return [*state, *map(np.stack, zip(*stacked[order], strict=True))]

    def _called(
        self, function: Callable[..., list[Array]], equation: JaxprEqn, inputs: list[AnyArray]
    ) -> list[np.ndarray]:
        forms = [jax.ShapeDtypeStruct(shape_of(each), dtype_of(each)) for each in equation.invars]
        graph, _ = traced(function, *forms)
        return self.evaluate(graph.pruned(), inputs)

    def _looked_up(self, equation: JaxprEqn, table: Array, indices: list[np.ndarray]) -> np.ndarray:
        if self.ops.in_kernel:
            raise NoLanesError("a kernel cannot index a table")
        stacked = [
            jnp.stack([self.ops.vector(cell) for cell in each.flat]).reshape(*each.shape, -1)
            for each in indices
        ]
        (found,) = jax.vmap(lambda *at: bind(equation, [table, *at]), -1, -1)(*stacked)
        return _boxed(found.reshape(-1, found.shape[-1]), found.shape[:-1])


def _first_extreme(
    name: str, values: Array, axes: tuple[int], index_dtype: np.dtype
) -> list[Array]:
    """`argmax` or `argmin`, which take the first NaN if there is one."""
    best, *others = jnp.moveaxis(values, axes[0], 0)
    place = jnp.zeros(best.shape, np.int32)
    for i, value in enumerate(others, 1):
        wins = (best == best) & ~(value <= best if name == "argmax" else value >= best)
        best, place = jnp.where(wins, value, best), jnp.where(wins, np.int32(i), place)
    return [place.astype(index_dtype)]


def _keeps_size(equation: JaxprEqn) -> bool:
    is_bitcast = equation.primitive.name == "bitcast_convert_type"
    return is_bitcast and shape_of(equation.invars[0]) == shape_of(equation.outvars[0])


def _is_small(array: AnyArray) -> bool:
    return array.size <= MOST_MASKED


def _constant(array: AnyArray) -> Operand:
    if not isinstance(array, np.ndarray | np.generic) and not isinstance(array.dtype, np.dtype):
        raise NoLanesError("a key is not elementwise")
    array = np.asarray(array)
    return _boxed(array.flat, array.shape) if _is_small(array) else jnp.asarray(array)


def _elements(value: AnyArray) -> np.ndarray:
    if not isinstance(value, np.ndarray):
        raise NoLanesError("a large table is used as a whole")
    return value


def _boxed(cells: Iterable[Cell], shape: tuple[int, ...]) -> np.ndarray:
    return np.fromiter(cells, object).reshape(shape)


def _rows(array: np.ndarray, axes: Sequence[int]) -> list[np.ndarray]:
    """The slices of `array` along these axes."""
    moved = np.moveaxis(array, axes, range(len(axes)))
    return [moved[(*index, ...)] for index in np.ndindex(moved.shape[: len(axes)])]
