"""All that depends on Pallas's Mosaic GPU, which is experimental, and imported only on use."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._engine.batching import Cell, Params, Vectors
from jaxbandit._engine.streams import float32_depth

BLOCK = 128  # runs: the threads of a warpgroup
_AMPERE = 8

#: An array in the GPU's memory, which a kernel reads and writes by indexing it.
_Reference: TypeAlias = Any


def supports(device: jax.Device) -> bool:
    """AMD's GPUs give a name, such as "gfx942", for their compute capability."""
    major = str(getattr(device, "compute_capability", "")).partition(".")[0]
    return device.platform == "gpu" and major.isdigit() and int(major) >= _AMPERE


class KernelVectors(Vectors):
    """Spells out what Mosaic has no rule for."""

    in_kernel = True

    def repeated(self, number: Array) -> Array:
        return self._zero + number

    def largest(self, numbers: Array) -> Array:
        return numbers.max()

    def vector(self, cell: Cell) -> Array:
        """Made from loaded data, since a loop must carry a vector in the layout that it had.

        It also keeps integers out of the reach of a fault: where Mosaic selects a constant, it
        takes the result to be unsigned.
        """
        if not isinstance(cell, np.generic):
            return cell
        if cell.dtype == np.bool_:
            return self._zero == 0 if cell else self._zero != 0
        if cell.dtype.kind == "f":
            return jnp.where(self._zero == 0, cell, cell.dtype.type(0))
        return self._zero.astype(cell.dtype) + cell

    def compute(self, name: str, dtype: np.dtype, cells: Sequence[Cell], params: Params) -> Array:
        if name == "select_n" and cells[0].dtype != np.bool_:
            which, chosen, *others = map(self.vector, cells)
            for number, other in enumerate(others, 1):
                chosen = jnp.where(which == number, other, chosen)
            return chosen
        if name == "select_n" and dtype == np.bool_:
            which, unless, given = map(self.vector, cells)
            return (which & given) | (~which & unless)
        if name == "convert_element_type" and dtype == np.bool_:
            return self.vector(cells[0]) != 0
        if name == "convert_element_type" and cells[0].dtype == np.bool_:
            one, zero = np.array([1, 0], dtype)
            if dtype.kind != "f":
                one, zero = self.vector(one), self.vector(zero)
            return jnp.where(cells[0], one, zero)
        if name == "bitcast_convert_type" and {dtype.kind, cells[0].dtype.kind} <= {"i", "u"}:
            return self.vector(cells[0]).astype(dtype)  # a bitcast would keep the old signedness
        if name == "integer_pow" and params["y"] < 2:
            x, power = self.vector(cells[0]), abs(params["y"])
            x = lax.integer_pow(x, power) if power > 1 else x if power else x * 0 + 1
            return 1 / x if params["y"] < 0 else x
        if name.startswith("shift_right"):  # by a constant, two shifts become one rotation
            return _SPELT_OUT[name](self.vector(cells[0]), cells[1])
        if name in _SPELT_OUT:
            return _SPELT_OUT[name](*map(self.vector, cells))
        return super().compute(name, dtype, cells, params)


def _log1p(x: Array) -> Array:
    """The second term makes up for the rounding of 1 + x, which counts only near 1."""
    rounded = 1 + x
    return jnp.log(rounded) + jnp.where(rounded < 2, (x - (rounded - 1)) * (2 - rounded), 0)


def _expm1(x: Array) -> Array:
    """Near 0, Taylor's series, to well below the last bit."""
    series: Array | float = 0.0
    for k in range(17 if x.dtype == np.float64 else 8, 0, -1):
        series = x * (series + 1 / math.factorial(k))
    return jnp.where(jnp.abs(x) < 0.5, series, jnp.exp(x) - 1)


def _floor(x: Array) -> Array:
    nearest = lax.round(x, lax.RoundingMethod.TO_NEAREST_EVEN)
    return jnp.where(nearest > x, nearest - 1, nearest)


def _pow(x: Array, y: Array) -> Array:
    y = y.astype(x.dtype)
    size = jnp.where((y == 0) | (x == 1), x.dtype.type(1), jnp.exp(y * jnp.log(jnp.abs(x))))
    signed = jnp.where(_floor(y / 2) == y / 2, size, -size)
    return jnp.where(x < 0, jnp.where(_floor(y) == y, signed, x.dtype.type(np.nan)), size)


def _sqrt(x: Array) -> Array:
    return jnp.where((x == 0) | (x == np.inf), x, x * lax.rsqrt(x))


def _erf_inv(x: Array) -> Array:
    """Through the normal law's quantile, which Newton's method refines for float64."""
    tail = jnp.maximum((1 - jnp.abs(x)) / 2, 2.0**-33)
    y = float32_depth(tail, _SPELT_OUT.get("sqrt", jnp.sqrt)) * math.sqrt(0.5)
    for _ in range(2 if x.dtype == np.float64 else 0):
        y -= (lax.erf(y) - jnp.abs(x)) * jnp.exp(y * y) * (math.sqrt(math.pi) / 2)
    y = jnp.where(jnp.abs(x) < 1, y, np.inf)
    return jnp.where(jnp.abs(x) <= 1, jnp.where(x < 0, -y, y), np.nan)


def _shift(signed: bool) -> Callable[[Array, Array], Array]:
    """Mosaic shifts right as the dtype says, whatever the primitive."""

    def shift(x: Array, places: Array) -> Array:
        kind = np.dtype(f"{'i' if signed else 'u'}{x.dtype.itemsize}")
        return (x.astype(kind) >> places.astype(kind)).astype(x.dtype)

    return shift


_SPELT_OUT: dict[str, Callable[..., Array]] = {
    "ceil": lambda x: -_floor(-x),
    "erf_inv": _erf_inv,
    "expm1": _expm1,
    "floor": _floor,
    "is_finite": lambda x: jnp.abs(x) < np.inf,
    "log1p": _log1p,
    "logistic": lambda x: 1 / (1 + jnp.exp(-x)),
    "pow": _pow,
    "shift_right_arithmetic": _shift(signed=True),
    "shift_right_logical": _shift(signed=False),
}
if jax.__version_info__ < (0, 11):
    _SPELT_OUT["sqrt"] = _sqrt


class Kernel(NamedTuple):
    """What a block of threads can do: compute, read a shared number, and write a snapshot."""

    ops: KernelVectors
    number: Callable[[Array | int], Array]
    snapshot: Callable[[Array, list[Array]], None]


def launch(
    body: Callable[[Kernel, list[Array], list[Array]], list[Array]],
    numbers: Array,
    inputs: list[Array],
    state: list[Array],
    snapshots: list[jax.ShapeDtypeStruct],
    interpret: object,
) -> tuple[list[Array], list[Array]]:
    """The state after `body`, and its snapshots. A row that it does not write holds anything."""
    from jax.experimental import pallas
    from jax.experimental.pallas import mosaic_gpu

    width = len(state[0])

    def kernel(numbers: _Reference, zeros: _Reference, *references: _Reference) -> None:
        mine = pallas.ds(lax.axis_index("block") * BLOCK, BLOCK)
        given, results = references[: len(inputs + state)], references[len(inputs + state) :]
        loaded = [
            reference[mine] != 0 if like.dtype == np.bool_ else reference[mine]
            for reference, like in zip(given, inputs + state, strict=True)
        ]

        def write(slot: Array, vectors: list[Array]) -> None:
            for reference, vector in zip(results[len(state) :], vectors, strict=True):
                reference[slot, mine] = vector

        zero = zeros[mine]
        abilities = Kernel(KernelVectors(zero), lambda i: numbers[i], write)
        after = body(abilities, loaded[: len(inputs)], loaded[len(inputs) :])
        for reference, vector in zip(results[: len(state)], after, strict=True):
            is_flag = vector.dtype == np.bool_
            reference[mine] = jnp.where(vector, zero + 1, zero) if is_flag else vector

    results = mosaic_gpu.kernel(
        kernel,
        out_type=[
            *(jax.ShapeDtypeStruct((width,), _storable(each).dtype) for each in state),
            *snapshots,
        ],
        grid=(width // BLOCK,),
        grid_names=("block",),
        # With the other semantics, lowering takes minutes.
        compiler_params=mosaic_gpu.CompilerParams(
            lowering_semantics=mosaic_gpu.LoweringSemantics.Lane
        ),
        interpret=interpret,
    )(numbers, jnp.zeros(width, jnp.int32), *map(_storable, inputs + state))
    after = [new.astype(old.dtype) for new, old in zip(results, state, strict=False)]
    return after, list(results[len(state) :])


def _storable(vector: Array) -> Array:
    return vector.astype(jnp.int32) if vector.dtype == np.bool_ else vector
