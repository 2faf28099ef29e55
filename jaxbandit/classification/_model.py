"""What a classifier learns, and the statistics that it learns from."""

import dataclasses
import math
from types import ModuleType
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxbandit._types import AnyArray, Operand
from jaxbandit.classification._arrays import namespace, points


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
