"""Names for the kinds of value that several packages pass about."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
import numpy as np

#: An array of either library.
AnyArray: TypeAlias = jax.Array | np.ndarray

#: A study's `device`: the name of a backend, some devices, or None to let the study choose.
DeviceLike: TypeAlias = str | jax.Device | Sequence[jax.Device] | None

# A type checker cannot follow the rest, so their names are for the reader alone.

#: Arrays in any nesting, whose form only the code that made them knows.
PyTree: TypeAlias = Any

#: The pytree that a policy's `init` gives. For an index policy it is `Stats`.
PolicyState: TypeAlias = Any

#: A number or an array that is Python's or NumPy's where it is made, and JAX's inside a kernel.
Operand: TypeAlias = Any

#: What a driver has recorded: a pytree of arrays, each with a row for each of a span's stops.
Records: TypeAlias = Any

#: What `json` can write: None, numbers, text, and lists and dicts of them.
Json: TypeAlias = Any

#: A float if the arguments were single numbers, and otherwise an array of floats.
FloatOrArray: TypeAlias = Any
