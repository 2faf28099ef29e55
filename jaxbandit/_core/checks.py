"""Checks of users' arguments. Each error names the argument, its value and the fix.

The command line checks its flags here before it imports JAX or pandas, so this module does not.
"""

import difflib
import itertools
import math
import numbers
import re
import reprlib
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxbandit._core.errors import InputError, InputTypeError

if TYPE_CHECKING:
    from jax import Array

MAX_HORIZON = 10**12
MAX_LOOKS = 10_000
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")

Floats = NDArray[np.float64]
T = TypeVar("T")


def is_traced(value: object) -> bool:
    """Whether any part of `value` stands for a number that JAX has not computed yet."""
    import jax

    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


def _number(name: str, value: object) -> Any:
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputTypeError(f"{name} must be a number, got {reprlib.repr(value)}")
    return value


def integer(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    """`value` as an int in [least, most]. A whole float, such as 1e6, is accepted."""
    number = _number(name, value)
    if not isinstance(number, numbers.Integral) and not float(number).is_integer():
        raise InputError(f"{name} must be a whole number, got {number!r}")
    if number < least:
        raise InputError(f"{name} must be at least {least:,}, got {number!r}")
    if most is not None and number > most:
        raise InputError(f"{name} must be at most {most:,}, got {number!r}: lower it")
    return int(number)


def horizon(value: object) -> int:
    return integer("horizon", value, most=MAX_HORIZON)


def seed(value: object) -> int:
    return integer("seed", value, least=0, most=2**64 - 1)


def real(name: str, value: object, least: float = -math.inf, most: float = math.inf) -> float:
    """`value` as a finite float in [least, most]."""
    value = float(_number(name, value))
    if not math.isfinite(value):
        raise InputError(f"{name} must be finite, got {value!r}")
    if not least <= value <= most:
        allowed = f"at least {least:g}" if most == math.inf else f"in [{least:g}, {most:g}]"
        raise InputError(f"{name} must be {allowed}, got {value!r}")
    return value


def positive(name: str, value: object) -> float:
    value = real(name, value)
    if value <= 0:
        raise InputError(f"{name} must be positive, got {value!r}")
    return value


def fraction(name: str, value: object) -> float:
    """`value` as a float strictly between 0 and 1."""
    value = real(name, value)
    if not 0 < value < 1:
        raise InputError(f"{name} must lie strictly between 0 and 1, got {value!r}")
    return value


def share(name: str, value: object) -> float:
    """`value` as a float above 0, and at most 1."""
    return real(name, positive(name, value), 0, 1)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputTypeError(f"{name} must be True or False, got {reprlib.repr(value)}")
    return bool(value)


def empty_as(value: object) -> float | str | None:
    """What an empty reward stands for: a number, "skip", or None if the user has not said."""
    if isinstance(value, str) and value != "skip":
        raise InputError(f'empty_as is {value!r}: give a number, such as 0, or "skip"')
    return value if value is None or isinstance(value, str) else real("empty_as", value)


def array(name: str, values: object, least: float = -math.inf, most: float = math.inf) -> Floats:
    """A read-only float64 copy of `values`, each finite and in [least, most]."""
    try:
        result = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputTypeError(f"{name} must hold numbers only, got {reprlib.repr(values)}") from None
    wrong = ~(np.isfinite(result) & (result >= least) & (result <= most))
    if wrong.any():
        place = np.unravel_index(wrong.argmax(), result.shape)
        entry = f"{name}[{', '.join(map(str, place))}]" if place else name
        real(entry, result[place], least, most)
    result.flags.writeable = False
    return result


def is_single(value: object) -> bool:
    """Whether it is no list. NumPy would fail on a ragged one, before a check could name it."""
    return not isinstance(value, list | tuple) and np.ndim(value) == 0  # type: ignore[arg-type]


def listed(values: object) -> object:
    return np.atleast_1d(values) if is_single(values) else values  # type: ignore[call-overload]


def vector(name: str, values: object, least: float = -math.inf, most: float = math.inf) -> Floats:
    """Like `array`, for a list of at least one number."""
    result = array(name, values, least, most)
    if result.ndim != 1 or result.size == 0:
        raise InputError(
            f"{name} must be a flat list of at least one number, got {reprlib.repr(values)}"
        )
    return result


def positives(name: str, values: object) -> Floats:
    result = vector(name, values)
    positive(f"{name}[{result.argmin()}]", result.min())
    return result


def integers(
    name: str, values: object, least: int = 1, most: float = math.inf
) -> NDArray[np.int64]:
    """A whole number, or an array of them, as int64."""
    result = array(name, values, least, min(most, 2**53))
    broken = result != np.floor(result)
    if broken.any():
        raise InputError(f"{name} must hold whole numbers, got {float(result[broken][0])!r}")
    return result.astype(np.int64)


def texts(name: str, values: object) -> list[str]:
    """One name, a list of them, or None."""
    if values is None or isinstance(values, str):
        return [] if values is None else [values]
    if not isinstance(values, Iterable):
        raise InputTypeError(f"{name} must be a list of names, got {reprlib.repr(values)}")
    return [str(value) for value in values]


def storable(name: str, labels: Iterable[object]) -> None:
    """Names that a result's file could not hold are refused before the study runs."""
    for label in labels:
        if isinstance(label, str) and _UNSTORABLE.search(label):
            raise InputError(
                f"{name} has the name {label!r}, which could not be saved, as it holds a null "
                "character or a broken one: rename it"
            )
        if isinstance(label, int) and not -(2**63) <= label < 2**63:
            raise InputError(f"{name} has the number {label}, too large to save: give it as text")


def same_order(**given: object) -> None:
    """Entries are paired by position, which is wrong for pandas indexes that were reordered."""
    import pandas as pd

    indexes = {
        name: x.index for name, x in given.items() if isinstance(x, pd.Series | pd.DataFrame)
    }
    for (first, one), (second, other) in itertools.combinations(indexes.items(), 2):
        if not one.equals(other) and set(one) == set(other):
            raise InputError(
                f"{first} and {second} have the same index in different orders: align them with "
                f".loc, or pass {first}.to_numpy() to pair them by position"
            )


def choice(name: str, value: T, options: Collection[object]) -> T:
    if not any(value is option or value == option for option in options):
        raise InputError(f"{name} is {reprlib.repr(value)}. {alternatives(value, options)}")
    return value


def alternatives(value: object, options: Iterable[object]) -> str:
    """A sentence that lists what could stand in place of `value`, with its near miss."""
    options = list(options)
    near = near_miss(value, options)
    hint = "" if near is None else f"Did you mean {near!r}? "
    return f"{hint}Choose from {', '.join(map(repr, options[:30]))}{', ...' * (len(options) > 30)}."


def near_miss(value: object, options: Iterable[T]) -> T | None:
    """The option that `value` most looks like a misspelling of, or None."""
    by_text = {str(option).casefold(): option for option in options}
    near = difflib.get_close_matches(str(value).casefold(), by_text, n=1)
    return by_text[near[0]] if near else None


def probabilities(name: str, values: object) -> Floats:
    values = vector(name, values, 0, 1)
    if abs(values.sum() - 1) > 1e-6:
        raise InputError(f"{name} must add up to 1, but adds up to {values.sum():g}")
    return values / values.sum()


def rising_thresholds(thresholds: object) -> Floats:
    t = vector("thresholds", thresholds, 0, 1)
    if (wrong := np.diff(t) <= 0).any():
        first, second = t[wrong.argmax() :][:2].tolist()
        raise InputError(
            f"thresholds must increase, but {second!r} follows {first!r}: sort them, with no repeat"
        )
    return t


def looks(name: str, values: object) -> tuple[int, ...]:
    sizes = integers(name, vector(name, values), 1, MAX_HORIZON)
    integer("The number of looks", len(sizes), most=MAX_LOOKS)
    if (wrong := np.diff(sizes) <= 0).any():
        first, second = sizes[wrong.argmax() :][:2]
        raise InputError(
            f"{name} must increase, but {second:,} follows {first:,}: give the total at each look, "
            "as in [100, 200, 300]"
        )
    return tuple(sizes.tolist())


def optimizer(name: str, value: T, advice: str = "") -> T:
    if not all(callable(getattr(value, method, None)) for method in ("init", "update")):
        raise InputTypeError(
            f"{name} must be an optax optimiser, such as optax.adam(0.05), got {value!r}.{advice}"
        )
    return value


def returned(function: str, value: Any, shape: tuple[int | None, ...], wanted: str) -> "Array":
    """What a user's function gave, as an array of this `shape`. None is any length but 0."""
    import chex
    import jax.numpy as jnp

    if value is None:
        raise InputError(f"{function} must return {wanted}, but returned None")
    try:
        chex.assert_shape(value := jnp.asarray(value), shape)
        chex.assert_scalar_positive(value.size)
    except AssertionError:
        raise InputError(f"{function} must return {wanted}, got shape {value.shape}") from None
    return value


def for_each_arm(**given: ArrayLike) -> list[Floats]:
    """Each argument as an array of shape (K,). A single number stands for every arm."""
    same_order(**given)
    arrays = [vector(name, listed(values)) for name, values in given.items()]
    lengths = [len(array) for array in arrays if len(array) > 1]
    if len(set(lengths)) > 1:
        raise InputError(f"{' and '.join(given)} must have one entry for each arm, got {lengths}")
    return [np.resize(array, max(lengths, default=1)) for array in arrays]
