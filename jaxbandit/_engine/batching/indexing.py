"""Reading and writing an array at a traced index, as `x[arm]` and `x.at[arm].add(y)` do.

Over many runs these are gathers and scatters, which go one run at a time. On a small array, a mask
over all its elements is far quicker.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import JaxprEqn

from jaxbandit._engine.batching.graph import dtype_of, shape_of

MOST_MASKED = 64  # places to choose from
_MOST_CHAINED = 16  # blocks of more elements than this, which are chosen from in one pass

#: Each scatter's method of `x.at[i]`, and what it makes of the old and new values.
_WRITES: dict[str, tuple[str, Callable[[Array, Array], Array]]] = {
    "scatter": ("set", lambda old, new: new),
    "scatter-add": ("add", jnp.add),
    "scatter-sub": ("subtract", jnp.subtract),
    "scatter-mul": ("multiply", jnp.multiply),
    "scatter-min": ("min", jnp.minimum),
    "scatter-max": ("max", jnp.maximum),
}


class Access(NamedTuple):
    """An equation that takes one index on each of `axes`, and the whole of the other axes."""

    equation: JaxprEqn
    axes: tuple[int, ...]

    @classmethod
    def of(cls, equation: JaxprEqn) -> "Access | None":
        """None for any other equation."""
        name, params, inputs = equation.primitive.name, equation.params, equation.invars
        if name in ("dynamic_slice", "dynamic_update_slice"):
            sizes = params["slice_sizes"] if name == "dynamic_slice" else shape_of(inputs[1])
            axes = tuple(i for i, size in enumerate(sizes) if size != shape_of(inputs[0])[i])
        elif name == "gather" and len(shape_of(inputs[1])) == 1:
            sizes, axes = params["slice_sizes"], params["dimension_numbers"].start_index_map
        elif name in _WRITES and len(shape_of(inputs[1])) == 1:
            if name == "scatter" and params["update_jaxpr"] is not None:  # `x.at[i].apply`
                return None
            numbers, window = params["dimension_numbers"], iter(shape_of(inputs[2]))
            ranks = range(len(shape_of(inputs[0])))
            sizes = [1 if i in numbers.inserted_window_dims else next(window) for i in ranks]
            axes = numbers.scatter_dims_to_operand_dims
        else:
            return None
        access = cls(equation, tuple(axes))
        dtype = dtype_of(inputs[0])  # that of a key is not NumPy's
        is_real = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
        return access if is_real and tuple(sizes) == access.window else None

    @property
    def shape(self) -> tuple[int, ...]:
        return shape_of(self.equation.invars[0])

    @property
    def window(self) -> tuple[int, ...]:
        return tuple(1 if i in self.axes else size for i, size in enumerate(self.shape))

    @property
    def is_small(self) -> bool:
        return math.prod(self.shape[axis] for axis in self.axes) <= MOST_MASKED

    @property
    def writes(self) -> bool:
        return self.equation.primitive.name not in ("dynamic_slice", "gather")

    @property
    def method(self) -> str:
        return self._write[0]

    def masked(self, array: Array, *rest: Array) -> list[Array]:
        """The equation, for one run, by a mask."""
        indices, inside = self._indices(rest)
        here = jnp.ones(self.shape, bool)
        for axis, index in zip(self.axes, indices, strict=True):
            here &= lax.broadcasted_iota(index.dtype, self.shape, axis) == index
        if self.writes and self.method == "add":  # XLA would store under a mask, which is slow
            return [array + jnp.where(here, self._update(rest), jnp.zeros((), array.dtype))]
        if self.writes:
            return [jnp.where(here, self._write[1](array, self._update(rest)), array)]
        are_few = len(self.axes) == 1 and self.shape[self.axes[0]] <= _MOST_CHAINED
        if are_few and math.prod(self.window) > _MOST_CHAINED:
            found, *others = jnp.unstack(array, axis=self.axes[0])
            for place, other in enumerate(others, 1):
                found = jnp.where(indices[0] == place, other, found)
        else:
            found = jnp.where(here, array, _lowest(array.dtype)).max(self.axes)
        if inside is not None:
            found = jnp.where(inside, found, jnp.asarray(self.fill, array.dtype))
        return [found.reshape(shape_of(self.equation.outvars[0]))]

    def placed(self, *rest: Array) -> tuple[Array, Array]:
        """A write's `places`, and its values for them."""
        return self.places(*rest), self._update(rest)

    def places(self, *rest: Array) -> Array:
        """In the flattened array, or −1 for those out of range."""
        indices, inside = self._indices(rest)
        chosen = dict(zip(self.axes, indices, strict=True))
        places = jnp.zeros(self.window, jnp.int64)
        for axis, size in enumerate(self.shape):
            along = chosen.get(axis, lax.broadcasted_iota(jnp.int64, self.window, axis))
            places = places * size + along.astype(jnp.int64)
        return places if inside is None else jnp.where(inside, places, -1)

    @property
    def _write(self) -> tuple[str, Callable[[Array, Array], Array]]:
        return _WRITES.get(self.equation.primitive.name, _WRITES["scatter"])

    @property
    def fill(self) -> float | None:
        """What a read gives out of range, if it is not clipped."""
        return self.equation.params.get("fill_value")

    def _update(self, rest: tuple[Array, ...]) -> Array:
        return rest[1 if self.equation.primitive.name in _WRITES else 0].reshape(self.window)

    def _indices(self, rest: tuple[Array, ...]) -> tuple[list[Array], Array | None]:
        """An index for each axis, and whether they are in range, unless they are clipped to it."""
        sliced = self.equation.primitive.name.startswith("dynamic")
        given = [rest[self.writes + axis] for axis in self.axes] if sliced else list(rest[0])
        given = [each.astype(jnp.int32) if each.dtype.itemsize < 4 else each for each in given]
        clipped = [
            jnp.clip(index, 0, self.shape[axis] - 1)
            for axis, index in zip(self.axes, given, strict=True)
        ]
        mode, modes = self.equation.params.get("mode"), lax.GatherScatterMode
        # XLA clips a read that was promised to be in range, and drops such a write.
        if sliced or mode == modes.CLIP or not (self.writes or mode == modes.FILL_OR_DROP):
            return clipped, None
        return given, jnp.array([a == b for a, b in zip(given, clipped, strict=True)], bool).all()


def _lowest(dtype: np.dtype) -> np.ndarray | np.bool_:
    if dtype == jnp.bool_:
        return np.False_
    return np.array(-np.inf if dtype.kind == "f" else np.iinfo(dtype).min, dtype)
