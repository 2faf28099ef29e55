"""A user's points and labels: NumPy at float64 when they are known, JAX while they are traced.

By default JAX would round them to float32, which cannot tell 10⁸ from 10⁸ + 1.
"""

import reprlib
from collections.abc import Hashable
from types import ModuleType
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._types import AnyArray

_LARGEST = 1e140  # squares, and sums of them, stay finite


def namespace(*values: object) -> ModuleType:
    return jnp if _checks.is_traced(values) else np


def points(x: ArrayLike, dim: int | None = None) -> AnyArray:
    """`x` as floats: of shape (..., dim) if `dim` is given, and otherwise (n, d)."""
    if _checks.is_traced(x):
        x = jnp.asarray(x)
        x = x if jnp.issubdtype(x.dtype, jnp.floating) else x.astype(float)
    else:
        x = _checks.array("x", x, -_LARGEST, _LARGEST)
    if dim is None and (x.ndim != 2 or x.size == 0):
        raise InputError(
            f"x has shape {x.shape}: give a row for each point and a column for each feature, "
            "as x.reshape(-1, 1) does for a single feature"
        )
    if dim is not None and x.shape[-1:] != (dim,):
        raise InputError(f"x has shape {x.shape}, but needs {dim} features on its last axis")
    return x


def labels(y: Any, n_points: int, n_groups: int | None) -> tuple[AnyArray, tuple[Hashable, ...]]:
    """Each point's class as a number from 0, and the label of each class."""
    traced = _checks.is_traced(y)
    y = jnp.asarray(y) if traced else y
    if np.shape(y) != (n_points,):
        raise InputError(f"y has shape {np.shape(y)}: give a label for each of {n_points} points")
    if n_groups is not None:
        k = _checks.integer("n_groups", n_groups, least=2)
        return y if traced else _checks.integers("y", y, 0, k - 1), tuple(range(k))
    if traced:
        raise InputTypeError("y is traced, so its classes cannot be counted: give fit n_groups")
    codes, found = pd.factorize(pd.Series(np.asarray(y, object)), sort=True)
    if codes.min() < 0:
        raise InputError(f"y[{codes.argmin()}] is missing: label that point, or leave it out")
    if len(found) < 2:
        raise InputError(
            f"y holds the single class {reprlib.repr(found[0])}: give points of at least two "
            "classes, or give n_groups"
        )
    return codes, tuple(found.tolist())
