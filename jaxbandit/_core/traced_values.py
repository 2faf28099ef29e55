"""Short messages for the usual slips in a user's JAX code: Python or NumPy on a traced value."""

import contextlib
import functools
import linecache
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ParamSpec, TypeVar

from jax import errors

from jaxbandit._core.errors import InputTypeError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_LIBRARIES = sys.stdlib_module_names | {"jax", "jaxlib", "jaxbandit", "numpy", "scipy", "chex"}
_MARK_STATIC = "If the value is one of your fields, declare it as in `size: int = jb.static(10)`."
_AS_SHAPE = (
    "uses a traced value as a shape, a slice or a Python integer. Keep shapes fixed, mask with "
    f"jnp.where, and index only JAX arrays. {_MARK_STATIC}"
)
# JAX raises a plain TypeError or IndexError for some of these, so its words tell them apart.
_ADVICE: list[tuple[type[Exception], str, str]] = [
    (
        errors.TracerBoolConversionError,
        "",
        "asks Python whether a traced value is true. Write jnp.where(test, a, b) for `if`, & | ~ "
        "for `and`, `or` and `not`, and jnp.minimum or jnp.maximum for `min` or `max`.",
    ),
    (
        errors.TracerArrayConversionError,
        "",
        "hands a traced value to NumPy. Use jax.numpy: write jnp.sqrt for np.sqrt, and "
        "jnp.asarray(table)[i] for table[i].",
    ),
    (errors.TracerIntegerConversionError, "", _AS_SHAPE),
    (errors.NonConcreteBooleanIndexError, "", _AS_SHAPE),
    (
        errors.ConcretizationTypeError,
        "",
        "needs a Python number, but has a traced value. Use jax.numpy in place of math, and "
        f"x.astype(int) in place of int(x). {_MARK_STATIC}",
    ),
    (TypeError, "Shapes must be 1D sequences of concrete values", _AS_SHAPE),
    (IndexError, "must have static", _AS_SHAPE),
    (IndexError, "must be static", _AS_SHAPE),
    (TypeError, "are immutable", "changes a JAX array in place. Write x = x.at[i].set(value)."),
]


class TracedValueError(InputTypeError):
    """Its message has the user's line, so it needs no traceback."""


def without_our_frames(study: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For a public function, so that such a message is not buried under its forty lines."""

    @functools.wraps(study)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return study(*args, **kwargs)
        except TracedValueError as error:
            raise InputTypeError(str(error)) from None

    return call


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """For the first trace of a user's code. JAX's own message runs to some seventy lines."""
    try:
        yield
    except (TypeError, IndexError) as error:
        found = (
            text for kind, words, text in _ADVICE if isinstance(error, kind) and words in str(error)
        )
        advice, place = next(found, None), _users_line(error)
        if advice is None or place is None:
            raise
        raise TracedValueError(f"{place} {advice}") from None


def _users_line(error: Exception) -> str | None:
    for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES:
            code = frame.f_code
            line = linecache.getline(code.co_filename, number).strip()
            place = f"{code.co_qualname}, at line {number} of {Path(code.co_filename).name},"
            return f"`{line}` in {place}" if line else place
    return None
