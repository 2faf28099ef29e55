"""Operations on the cells of `lanes`: a vector over the runs, or a NumPy scalar if it is known."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import JaxprEqn

from jaxbandit._core.types import Operand
from jaxbandit._engine.batching.graph import shape_of

Cell = Array | np.number | np.bool_
#: Of an equation, by name.
Params = Mapping[str, Any]

_ALIASES = {"add_any": "add", "and": "bitwise_and", "not": "bitwise_not", "or": "bitwise_or"}
_ALIASES |= {"xor": "bitwise_xor"}
#: What NumPy computes exactly as XLA does, which covers the arithmetic of indices.
_EXACT: dict[str, Callable[..., Cell]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "max": np.maximum,
    "min": np.minimum,
    "not": np.invert,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


class Vectors:
    """Elementwise operations on vectors like `zero`, an int32 vector of zeros."""

    in_kernel = False

    def __init__(self, zero: Operand) -> None:
        self._zero = zero

    def vector(self, cell: Cell) -> Array:
        return jnp.full(self._zero.shape, cell) if isinstance(cell, np.generic) else cell

    def apply(self, name: str, dtype: np.dtype, cells: Sequence[Cell], params: Params) -> Cell:
        known = [isinstance(cell, np.generic) for cell in cells]
        if name in ("copy", "name", "stop_gradient"):
            return cells[0]
        if name == "select_n" and known[0]:
            return cells[1 + int(cells[0])]
        if name == "convert_element_type" and cells[0].dtype == dtype:
            return cells[0]
        if all(known):
            with np.errstate(all="ignore"):
                if name in _EXACT:
                    return _EXACT[name](*cells)
                # XLA and NumPy differ on floats that an integer cannot hold.
                rounds = cells[0].dtype.kind == "f" and dtype.kind in "iu"
                if name == "convert_element_type" and not rounds:
                    return cells[0].astype(dtype)
        if name in ("and", "or") and dtype == np.bool_ and any(known):
            given, other = cells if known[0] else cells[::-1]
            return other if given == (name == "and") else given
        return self.compute(
            name, dtype, [self.vector(cells[0]), *cells[1:]] if all(known) else cells, params
        )

    def compute(self, name: str, dtype: np.dtype, cells: Sequence[Cell], params: Params) -> Array:
        """At least one of the cells is a vector."""
        if name in ("select_n", "clamp"):
            cells = [self.vector(cell) for cell in cells]
        if name in ("convert_element_type", "bitcast_convert_type"):
            return getattr(lax, name)(cells[0], dtype)
        if name == "integer_pow":
            return lax.integer_pow(cells[0], params["y"])
        if name == "round":
            return lax.round(cells[0], params["rounding_method"])
        return getattr(lax, _ALIASES.get(name, name))(*cells)


def rearranged(equation: JaxprEqn, arrays: list[np.ndarray]) -> list[np.ndarray] | None:
    """The results of an equation that only moves elements about, or None for any other."""
    params, shape = equation.params, shape_of(equation.outvars[0]) if equation.outvars else ()
    match equation.primitive.name:
        case "reshape" | "squeeze" if params.get("new_sizes") is None or not params["dimensions"]:
            return [arrays[0].reshape(shape)]
        case "broadcast_in_dim":
            new_axes = [i for i in range(len(shape)) if i not in params["broadcast_dimensions"]]
            return [np.broadcast_to(np.expand_dims(arrays[0], new_axes), shape)]
        case "transpose":
            return [arrays[0].transpose(params["permutation"])]
        case "rev":
            return [np.flip(arrays[0], params["dimensions"])]
        case "tile":
            return [np.tile(arrays[0], params["reps"])]
        case "slice":
            strides = params["strides"] or [1] * len(shape)
            ranges = map(slice, params["start_indices"], params["limit_indices"], strides)
            return [arrays[0][tuple(ranges)] if shape else arrays[0]]
        case "concatenate":
            return [np.concatenate(arrays, params["dimension"])]
        case "stack":
            return [np.stack(arrays, params["axis"])]
        case "split":
            return np.split(arrays[0], np.cumsum(params["sizes"])[:-1], params["axis"])
        case "unstack":
            moved = np.moveaxis(arrays[0], params["axis"], 0)
            return [moved[i, ...] for i in range(len(moved))]
    return None
