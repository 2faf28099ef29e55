"""Users' own classes and functions: how they are told from ours, and from each other."""

import functools
import hashlib
import inspect
import types
from collections.abc import Callable, Collection

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxbandit._core.errors import InputTypeError
from jaxbandit._core.parameters import Parameters
from jaxbandit._core.types import PyTree

_DEEPEST = 4  # functions that call functions


def is_ours(named: object) -> bool:
    return str(getattr(named, "__module__", "")).startswith("jaxbandit.")


def holds_users_code(value: object) -> bool:
    """Of an algorithm, a function, or a container of them."""
    if isinstance(value, Parameters):
        return not is_ours(type(value)) or holds_users_code(vars(value))
    if isinstance(value, jax.tree_util.Partial):
        return holds_users_code(value.func)
    if isinstance(value, tuple | list | dict):
        return any(map(holds_users_code, value.values() if isinstance(value, dict) else value))
    return callable(value) and not is_ours(value)


def jit_if_ours(method: Callable[..., PyTree]) -> Callable[..., PyTree]:
    """`jax.jit`, unless the first argument holds a user's code, of which JAX would keep a trace."""
    compiled = jax.jit(method)

    @functools.wraps(method)
    def call(self: Parameters, *args: PyTree, **kwargs: PyTree) -> PyTree:
        return (method if holds_users_code(self) else compiled)(self, *args, **kwargs)

    return call


def overrides(value: object) -> list[str]:
    """The public methods and properties of ours that a user's subclass replaces."""
    kinds = type(value).__mro__

    def is_replaced(name: str) -> bool:
        return not is_ours(next(kind for kind in kinds if name in vars(kind)))

    # A class method is a constructor, and a plain value is a field's default.
    names = {
        name
        for kind in filter(is_ours, kinds)
        for name, member in vars(kind).items()
        if callable(member) or isinstance(member, property | functools.cached_property)
    }
    return sorted(name for name in names if not name.startswith("_") and is_replaced(name))


def refuse_overrides(value: object, reason: str, obeyed: Collection[str] = ()) -> None:
    if ignored := [name for name in overrides(value) if name not in obeyed]:
        raise InputTypeError(
            f"{type(value).__name__} overrides {' and '.join(ignored)}, which would be ignored: "
            f"{reason}."
        )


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
