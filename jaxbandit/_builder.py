"""Objects from their descriptions, which may hold others, as a wrapper holds a policy."""

from collections.abc import Callable
from typing import Any, TypeVar

from jaxbandit._types import Json

T = TypeVar("T")

#: Takes the dotted place of an object, the name of its type, and its arguments, already built.
Construct = Callable[[str, str, dict[str, Any]], T]


def built(table: dict[str, Json], construct: Construct[T], place: str = "") -> T:
    """`table` has a "type", and its other keys are arguments. No text in it is run as code."""
    arguments = {
        name: built(value, construct, f"{place}.{name}") if is_description(value) else value
        for name, value in table.items()
        if name != "type"
    }
    return construct(place, table["type"], arguments)


def is_description(value: object) -> bool:
    return isinstance(value, dict) and "type" in value
