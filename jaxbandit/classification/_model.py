"""What a classifier learns, and the points and statistics that it learns from."""

import dataclasses
import math
import reprlib
from collections.abc import Hashable
from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.types import AnyArray, Operand

_LARGEST = 1e140  # squares, and sums of them, stay finite


# A user's points and labels: NumPy at float64 when they are known, JAX while they are traced.
#
# By default JAX would round them to float32, which cannot tell 10⁸ from 10⁸ + 1.


def namespace(*values: object) -> ModuleType:
    return jnp if checks.is_traced(values) else np


def points(x: ArrayLike, dim: int | None = None) -> AnyArray:
    """`x` as floats: of shape (..., dim) if `dim` is given, and otherwise (n, d)."""
    if checks.is_traced(x):
        x = jnp.asarray(x)
        x = x if jnp.issubdtype(x.dtype, jnp.floating) else x.astype(float)
    else:
        x = checks.array("x", x, -_LARGEST, _LARGEST)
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
    traced = checks.is_traced(y)
    y = jnp.asarray(y) if traced else y
    if np.shape(y) != (n_points,):
        raise InputError(f"y has shape {np.shape(y)}: give a label for each of {n_points} points")
    if n_groups is not None:
        k = checks.integer("n_groups", n_groups, least=2)
        return y if traced else checks.integers("y", y, 0, k - 1), tuple(range(k))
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


class Statistics(NamedTuple):
    """All that a sample says of isotropic Gaussian classes.

    A simulation gives the vectors on a few axes only, and from a shifted origin. So the features'
    true `origin` and their number `dim` are given too.
    """

    counts: Operand  # (K,)
    means: Operand  # (K, d); arbitrary, but finite, for a class without points
    scatter: Operand  # (K,): Σ ‖x − mean‖² over the class
    origin: Operand  # (d,)
    dim: Operand

    @classmethod
    def of(cls, x: AnyArray, codes: AnyArray, n_groups: int) -> "Statistics":
        xp = namespace(x, codes)
        x = xp.asarray(x)

        def of_class(k: int) -> tuple[AnyArray, AnyArray, AnyArray]:
            inside = codes == k
            count = inside.sum().astype(x.dtype)
            # Measured from one of their own, points far from the origin keep their digits.
            anchor = x[inside.argmax()]
            shifted = xp.where(inside[:, None], x - anchor, 0)
            mean = shifted.sum(axis=0) / xp.maximum(count, 1)
            return count, anchor + mean, (xp.where(inside[:, None], shifted - mean, 0) ** 2).sum()

        counts, means, scatter = map(xp.stack, zip(*map(of_class, range(n_groups)), strict=True))
        # A trace cannot raise, so a label out of range spoils the fit, and `predict` gives −1.
        means = xp.where(xp.isin(codes, xp.arange(n_groups)).all(), means, xp.nan)
        return cls(counts, means, scatter, xp.zeros_like(x[0]), x.shape[1])


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """A fitted rule: predict the class k with the largest πₖ gₖ(x), gₖ the density of N(θₖ, σₖ²I).

    `centers` θ has shape (K, d), `variances` σ² and `weights` π have shape (K,), and `classes` has
    the K labels. A rule that only compares distances has variances of 1 and equal weights. A class
    of weight 0 is never predicted. A model is a pytree.

    >>> from jaxbandit.classification import GaussianMLE
    >>> model = GaussianMLE().fit([[0.0], [2.0], [8.0], [12.0]], ["a", "a", "b", "b"])
    >>> model.classes, model.variances
    (('a', 'b'), array([1., 4.]))
    """

    centers: Operand
    variances: Operand
    weights: Operand
    classes: tuple[Any, ...] = dataclasses.field(default=(), metadata={"static": True})


def log_heights(model: Model, dim: Operand, xp: ModuleType) -> AnyArray:
    """log πₖ gₖ(θₖ) + (d/2) log 2π, of shape (K,)."""
    with np.errstate(divide="ignore"):
        return xp.log(model.weights) - dim / 2 * xp.log(model.variances)


def scores(model: Model, x: ArrayLike) -> tuple[AnyArray, AnyArray]:
    """log πₖ gₖ(x), of shape (..., K), as a part that varies and a constant to add to it.

    Kept apart, the constant cannot round away distances in small units.
    """
    dim = model.centers.shape[-1]
    x = points(x, dim)
    xp = namespace(model, x)
    dtype = np.float64 if xp is np else x.dtype if namespace(x) is xp else model.centers.dtype
    model, x = jax.tree.map(lambda values: xp.asarray(values, dtype), (model, x))
    squares = xp.stack([((x - center) ** 2).sum(axis=-1) for center in model.centers], axis=-1)
    heights = log_heights(model, dim, xp)
    top = heights.max()
    return (heights - top) - squares / (2 * model.variances), top - dim / 2 * math.log(math.tau)
