"""Immutable pytrees of parameters, the base of every algorithm."""

import abc
import copy
import dataclasses
import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self, dataclass_transform

import jax
import numpy as np

from jaxbandit import _checks
from jaxbandit._errors import InputTypeError
from jaxbandit._types import Json, PyTree

#: The names of the traced fields, and the static fields with their values.
_Layout = tuple[tuple[str, ...], tuple[tuple[str, object], ...]]


def static(default: object = dataclasses.MISSING) -> Any:
    """Mark a field whose value must be known when compiling, such as one that sets a shape.

    Each new value recompiles. Strings, booleans and functions are static without the mark.

    >>> import jaxbandit as jb
    >>> class Window(jb.policies.IndexPolicy):
    ...     length: int = jb.static(100)
    ...     def index(self, stats):
    ...         return stats.means
    >>> Window()
    Window(length=100)
    """
    return dataclasses.field(default=default, metadata={"static": True})


def later(*, default: object, kw_only: bool = True, static: bool = False) -> Any:
    """A field that reprs leave out at its default. They name results, so any new field is one."""
    metadata = {"later": True, "static": static}
    return dataclasses.field(default=default, kw_only=kw_only, metadata=metadata)


class Textbook(float):
    """A scale that the user left out. It is the textbook's value, until a study sees the arms."""


def scale(
    *,
    default: float,
    unit: str = "noise",
    power: int = 1,
    static: bool = False,
    is_later: bool = False,
) -> Any:
    """A field in some `unit` of the rewards, to this `power`. `Bandit._units` names them."""
    metadata = {"unit": unit, "power": power, "static": static} | (
        {"later": True} if is_later else {}
    )
    return dataclasses.field(default=Textbook(default), kw_only=is_later, metadata=metadata)


def derived(*, default: object, init: bool) -> Any:
    """A static field that `__post_init__` sets."""
    return dataclasses.field(default=default, init=init, metadata={"static": True})


@dataclass_transform(
    frozen_default=True, field_specifiers=(static, later, scale, derived, dataclasses.field)
)
class Parameters(abc.ABC):  # noqa: B024 - its subclasses declare the abstract methods
    """A subclass is a frozen dataclass and a pytree whose leaves are its numeric fields."""

    def __init_subclass__(cls, **kwargs: object) -> None:
        super().__init_subclass__(**kwargs)
        if "__init__" in vars(cls):
            raise InputTypeError(
                f"{cls.__name__} defines __init__. Declare its parameters as annotated fields "
                "instead (`c: float = 2.0`), and check them in __post_init__."
            )
        inherited = getattr(cls, "__dataclass_fields__", {})
        for name in inherited.keys() & vars(cls).keys() - inspect.get_annotations(cls).keys():
            # A dataclass would ignore this new default and run with the old one.
            raise InputTypeError(
                f"{cls.__name__}.{name} needs an annotation, as in `{name}: float = 1`"
            )
        dataclasses.dataclass(frozen=True, repr=False)(cls)
        jax.tree_util.register_pytree_node(cls, cls._flatten, cls._unflatten)

    def __repr__(self) -> str:
        shown = [f"{name}={_show(value)}" for name, value in self._arguments().items()]
        return f"{type(self).__name__}({', '.join(shown)})"

    def _fields(self) -> dict[str, dataclasses.Field[object]]:
        return {field.name: field for field in dataclasses.fields(self)}  # type: ignore[arg-type]

    def _arguments(self) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name, field in self._fields().items()
            if field.init and not ("later" in field.metadata and self._has_default(field))
        }

    def _scales(self) -> dict[str, dataclasses.Field[object]]:
        """The fields in the rewards' units that are in use."""
        shown = self._arguments()
        return {
            name: field
            for name, field in self._fields().items()
            if "unit" in field.metadata and (name in shown or "later" in field.metadata)
        }

    def _in_units(self, units: Mapping[str, float]) -> Self:
        """With a plain number for each scale that was left out, here or in an algorithm within."""
        changes: dict[str, object] = {}
        scales = self._scales()
        for name, value in vars(self).items():
            if isinstance(value, Textbook) and name in scales:
                unit, power = (scales[name].metadata[key] for key in ("unit", "power"))
                changes[name] = value * units[unit] ** power
            elif (
                isinstance(value, Parameters)
                and name in self._fields()
                and (inner := value._in_units(units)) is not value
            ):
                changes[name] = inner
        if not changes:
            return self
        scaled = copy.copy(self)  # and not made anew, as a user's __post_init__ must run only once
        vars(scaled).update(changes)
        return scaled

    @property
    def _scale(self) -> float:
        """The value of its first field in the rewards' units, or that of an algorithm within."""
        own = [getattr(self, name) for name in self._scales()]
        inner = [value._scale for value in vars(self).values() if isinstance(value, Parameters)]
        return next((each for each in (*own, *inner) if not math.isnan(each)), math.nan)

    def _has_default(self, field: dataclasses.Field[object]) -> bool:
        value = getattr(self, field.name)
        return type(value) is type(field.default) and value == field.default

    def _require(self, name: str, check: Callable[..., object], *limits: object) -> None:
        """Check a field and store its plain form, unless it is being traced."""
        value = getattr(self, name)
        if not (isinstance(value, Textbook) or _checks.is_traced(value)):
            object.__setattr__(self, name, check(name, value, *limits))

    def _flatten(self) -> tuple[tuple[PyTree, ...], _Layout]:
        fields = self._fields()
        traced, fixed = {}, {}
        for name, value in sorted(vars(self).items()):
            field = fields.get(name)
            if (field and field.metadata.get("static")) or _is_static(value):
                fixed[name] = tuple(value) if isinstance(value, list) else value
            elif field and field.type in (float, "float") and type(value) is int:
                traced[name] = float(value)  # so that c=2 and c=2.5 share a compilation
            else:
                traced[name] = value
        return tuple(traced.values()), (tuple(traced), tuple(fixed.items()))

    @classmethod
    def _unflatten(cls, layout: _Layout, values: Iterable[PyTree]) -> Self:
        # JAX passes placeholders through here, which validation must not see.
        names, fixed = layout
        instance = object.__new__(cls)
        vars(instance).update(zip(names, values, strict=True), **dict(fixed))
        return instance


def _is_static(value: object) -> bool:
    if isinstance(value, Parameters):
        return False
    if isinstance(value, tuple | list):
        return any(_is_static(item) for item in value)
    return isinstance(value, str | bool | np.bool_) or callable(value)


def _is_code(value: object) -> bool:
    """A function, or a tuple of them such as an optax optimiser."""
    return callable(value) or (isinstance(value, tuple) and any(map(callable, value)))


def _show(value: object) -> str:
    if _is_code(value):  # its repr would hold an address
        return f"<{getattr(value, '__name__', type(value).__name__)}>"
    return repr(value.item() if isinstance(value, np.generic) else value)


def describe(value: object) -> Json:
    """`value` in terms that JSON can hold, for the record that a result keeps."""
    if isinstance(value, Parameters):
        kind = type(value)
        record = {"type": kind.__name__, "arguments": describe(value._arguments())}
        if not kind.__module__.startswith("jaxbandit."):
            record["module"] = kind.__module__
        return record
    if _is_code(value):
        return {"code": _show(value)}
    if isinstance(value, dict):
        return {str(key): describe(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [describe(item) for item in value]
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        if isinstance(value, jax.Array) and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
            return {"key": jax.random.key_data(value).tolist()}
        is_plain = value.dtype.kind in "biufUV" and value.dtype.char != "g"  # a long double
        return value.tolist() if is_plain else np.asarray(value).astype(str).tolist()
    return value if value is None or isinstance(value, str | int | float) else repr(value)
