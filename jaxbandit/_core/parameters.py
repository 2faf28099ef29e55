"""Immutable pytrees of parameters, the base of every algorithm, with their names and records."""

import abc
import collections
import copy
import dataclasses
import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import Any, Self, TypeVar, dataclass_transform

import jax
import numpy as np

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.types import Json, PyTree

#: The names of the traced fields, and the static fields with their values.
_Layout = tuple[tuple[str, ...], tuple[tuple[str, object], ...]]
T = TypeVar("T")
P = TypeVar("P", bound="Parameters")

_UNITS = "noise", "width", "top", "tails", "model", "model noise"  # see `units_of`
#: Takes the dotted place of an object, the name of its type, and its arguments, already built.
Construct = Callable[[str, str, dict[str, Any]], T]


def static(default: object = dataclasses.MISSING, *, kw_only: bool = False) -> Any:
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
    return dataclasses.field(default=default, kw_only=kw_only, metadata={"static": True})


class Textbook(float):
    """A scale that the user left out. It is the textbook's value, until a study sees the arms."""


def scale(
    *,
    default: float,
    unit: str = "noise",
    power: int = 1,
    static: bool = False,
    kw_only: bool = False,
) -> Any:
    """Mark a field that is in the rewards' unit, so that a study scales it if it is left out.

    It then becomes `default` × u^`power`. For the `unit` "noise", u is the deviation of the
    noisiest arm. For "width" and "top", it is the length and the upper end of the rewards' range.
    On rewards in [0, 1], u is 1.

    >>> import jaxbandit as jb
    >>> class Hopeful(jb.policies.IndexPolicy):
    ...     bonus: float = jb.scale(default=2.0)
    ...     def index(self, stats):
    ...         return stats.means + self.bonus / stats.counts
    >>> Hopeful().scaled_to(jb.bandits.Gaussian([5.0, 0.0], sigma=10.0))
    Hopeful(bonus=20.0)
    """
    metadata = {"unit": checks.choice("unit", unit, _UNITS), "power": power, "static": static}
    return dataclasses.field(default=Textbook(default), kw_only=kw_only, metadata=metadata)


def derived(*, default: object, init: bool, static: bool = True) -> Any:
    """A field that is worked out from the others, or from the study, and set by `with_fields`."""
    return dataclasses.field(default=default, init=init, metadata={"static": static})


@dataclass_transform(frozen_default=True, field_specifiers=(static, dataclasses.field))
class Pytree(abc.ABC):  # noqa: B024 - its subclasses declare the abstract methods
    """A subclass is a frozen dataclass, whose fields are pytrees unless they are `static`."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(cls))


@dataclass_transform(
    frozen_default=True, field_specifiers=(static, scale, derived, dataclasses.field)
)
class Parameters(abc.ABC):  # noqa: B024 - its subclasses declare the abstract methods
    """A subclass is a frozen dataclass and a pytree whose leaves are its numeric fields.

    Its repr, which names its results, shows a keyword-only field only if that is not the default.
    So a field that is added as keyword-only changes no name.
    """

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

    def _arguments(self) -> dict[str, Any]:
        """Those that a repr and a record show. A subclass leaves out any that it does not use."""
        return {
            name: value
            for name, field in fields_of(self).items()
            if field.init and not _is_omitted(value := getattr(self, name), field)
        }

    def _require(self, name: str, check: Callable[..., object], *limits: object) -> None:
        """Check a field and store its plain form, unless it is being traced."""
        value = getattr(self, name)
        if not (isinstance(value, Textbook) or checks.is_traced(value)):
            object.__setattr__(self, name, check(name, value, *limits))

    def _flatten(self) -> tuple[tuple[PyTree, ...], _Layout]:
        fields = fields_of(self)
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


def fields_of(algorithm: Parameters) -> dict[str, dataclasses.Field[object]]:
    return {field.name: field for field in dataclasses.fields(algorithm)}  # type: ignore[arg-type]


def with_fields(algorithm: P, **changes: object) -> P:
    """A copy. It is not made anew, as a user's `__post_init__` must run only once."""
    assert changes.keys() <= fields_of(algorithm).keys()
    changed = copy.copy(algorithm)
    vars(changed).update(changes)
    return changed


def scales_of(algorithm: Parameters) -> dict[str, float]:
    """Its fields in the rewards' units that are in use."""
    shown = algorithm._arguments()
    return {
        name: getattr(algorithm, name)
        for name, field in fields_of(algorithm).items()
        if "unit" in field.metadata and (name in shown or field.kw_only)
    }


def first_scale(algorithm: Parameters) -> float:
    """Its own, or else that of an algorithm within it, or else NaN."""
    inner = map(first_scale, _parts(algorithm).values())
    return next(
        (x for x in (*scales_of(algorithm).values(), *inner) if not math.isnan(x)), math.nan
    )


def in_units(algorithm: P, units: Mapping[str, float]) -> P:
    """With a plain number for each scale that was left out, here or in an algorithm within."""
    fields = fields_of(algorithm)
    changes: dict[str, object] = {
        name: value * units[fields[name].metadata["unit"]] ** fields[name].metadata["power"]
        for name, value in scales_of(algorithm).items()
        if isinstance(value, Textbook)
    }
    for name, part in _parts(algorithm).items():
        if (scaled := in_units(part, units)) is not part:
            changes[name] = scaled
    return with_fields(algorithm, **changes) if changes else algorithm


def exported(package: ModuleType, base: type) -> dict[str, type]:
    """The concrete subclasses of `base` in the package's `__all__`, by name."""
    kinds = {name: getattr(package, name) for name in package.__all__}
    return {
        name: kind
        for name, kind in kinds.items()
        if inspect.isclass(kind) and issubclass(kind, base) and not inspect.isabstract(kind)
    }


def _parts(algorithm: Parameters) -> dict[str, Parameters]:
    fields = fields_of(algorithm)
    return {
        x: part
        for x, part in vars(algorithm).items()
        if x in fields and isinstance(part, Parameters)
    }


def _is_omitted(value: object, field: dataclasses.Field[object]) -> bool:
    return field.kw_only is True and type(value) is type(field.default) and value == field.default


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
    checks.storable(argument, (name for name, _ in pairs))
    name, count = collections.Counter(name for name, _ in pairs).most_common(1)[0]
    if count > 1:
        raise InputError(f"{argument} has {name} {count} times: give a dict with distinct names")
    return dict(pairs)
