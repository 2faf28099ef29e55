"""The algorithms that a study compares, given singly, as a list or as a dict."""

import collections
import inspect
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from jaxbandit import _checks
from jaxbandit._errors import InputError, InputTypeError

T = TypeVar("T")


def named(argument: str, given: Any, kind: type[T] | Any, *others: type) -> dict[str, T]:
    """By their keys, or else by their reprs. Each must be an instance of `kind` or of `others`."""
    if isinstance(given, Mapping):
        pairs = [(str(name), item) for name, item in given.items()]
    else:
        several = isinstance(given, Iterable) and not isinstance(given, str)
        pairs = [(repr(item), item) for item in (given if several else [given])]
    if not pairs:
        raise InputError(f"{argument} is empty: give at least one")
    for _, item in pairs:
        if inspect.isclass(item) and issubclass(item, (kind, *others)):
            raise InputTypeError(
                f"{argument} holds the class {item.__name__}: write {item.__name__}(...)"
            )
        if not isinstance(item, (kind, *others)):
            raise InputTypeError(f"{argument} must hold instances of {kind.__name__}, got {item!r}")
    _checks.storable(argument, (name for name, _ in pairs))
    name, count = collections.Counter(name for name, _ in pairs).most_common(1)[0]
    if count > 1:
        raise InputError(f"{argument} has {name} {count} times: give a dict with distinct names")
    return dict(pairs)
