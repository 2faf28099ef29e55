"""Short texts that tell data, or functions, apart without holding them."""

import functools
import hashlib
import inspect
import types

import jax
import numpy as np
from numpy.typing import ArrayLike

_DEEPEST = 4  # functions that call functions


def digest_of_arrays(*arrays: ArrayLike) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array, np.float64).data)
    return digest.hexdigest()


def digest_of_function(function: object) -> str:
    """Of its instructions and of the values that it reads, wherever it was typed."""
    return hashlib.sha256(repr(_contents(function, _DEEPEST)).encode()).hexdigest()


def _contents(value: object, depth: int) -> object:
    if isinstance(value, np.ndarray | jax.Array) and value.dtype.kind in "biuf":
        return digest_of_arrays(value)
    if isinstance(value, str | int | float | np.number | None):
        return value
    if isinstance(value, tuple | list):
        return [_contents(each, depth) for each in value]
    if isinstance(value, dict):
        return _contents(list(value.items()), depth)
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_names, _contents(value.co_consts, depth)
    if isinstance(value, functools.partial):
        return _contents((value.func, value.args, value.keywords), depth)
    if isinstance(value, types.FunctionType) and depth:
        read = inspect.getclosurevars(value)
        parts = (
            value.__code__,
            value.__defaults__,
            value.__kwdefaults__,
            read.nonlocals,
            read.globals,
        )
        return _contents(parts, depth - 1)
    if isinstance(value, types.MethodType):
        return _contents((value.__func__, getattr(value.__self__, "__dict__", None)), depth)
    if callable(value) and hasattr(value, "__wrapped__"):  # as by jax.jit
        return _contents(value.__wrapped__, depth)
    if callable(value) and depth and inspect.ismethod(value.__call__):
        return _contents(value.__call__, depth - 1)
    text = getattr(value, "__name__", None) or repr(value)
    return type(value).__name__ if " at 0x" in text else text
