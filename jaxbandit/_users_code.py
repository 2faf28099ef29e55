"""Tell users' classes and functions from ours, and refuse overrides that would be ignored."""

import functools
from collections.abc import Callable, Collection

import jax

from jaxbandit._errors import InputTypeError
from jaxbandit._parameters import Parameters
from jaxbandit._types import PyTree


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
