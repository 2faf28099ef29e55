"""The sufficient statistics of a training sample, drawn without the sample.

The classifiers commute with rotations, and the K centres and the K errors of the class means span
at most 2K dimensions. So everything is written on 2K axes, whatever d is: the first K hold the
centres, and on the others the errors form a triangle (Bartlett's decomposition). Axes beyond the
d-th stay at zero. Runs are on the last axis.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit.classification._chi_square import chi_square
from jaxbandit.classification._mixture import Mixture
from jaxbandit.montecarlo import Chunk, Stream, compiled
from jaxbandit.montecarlo._binomial import binomial

_NORMALS, _LENGTHS, _PICKS, _COUNTS, _SCATTER = range(5)  # channels of a run's stream


class Frame(NamedTuple):
    """A mixture on 2K axes, measured from its first centre, in units of its largest σ."""

    centers: Any  # (K, 2K)
    sigmas: Any  # (K,)
    weights: Any  # (K,)
    origin: Any  # (2K,)
    dim: Any

    @classmethod
    def of(cls, mixture: Mixture) -> "Frame":
        k, first, unit = mixture.n_groups, mixture.centers[0], mixture._sigmas.max()
        # The origin comes last, so that a distant one does not blur the centres.
        vectors = np.vstack([mixture.centers[1:] - first, -first]) / unit
        placed = np.linalg.qr(vectors.T, mode="r").T
        placed = np.pad(placed, ((1, 0), (0, 2 * k - placed.shape[1])))
        dim = np.float64(mixture.dim)
        return cls(placed[:k], mixture._sigmas / unit, mixture.weights, placed[k], dim)


class Noise(NamedTuple):
    """The draws that a run uses at every `n_train`, all for unit variance."""

    errors: Array  # (K, 2K, runs): of the class means
    point: Array  # (2K, runs): a new point's deviation from its centre
    point_square: Array  # (runs,): its squared length, over all d axes
    picks: Array  # (K, 2, runs): uniforms for the risk
    stream: Stream


@compiled
def draw_noise(chunk: Chunk, frame: Frame) -> Noise:
    k, stream = len(frame.sigmas), chunk.streams()
    # Row K is the new point, which continues the triangle: its diagonal is all the other axes.
    row, axis = np.arange(k + 1)[:, None, None], np.arange(2 * k)[:, None]
    normals = stream.normal(row * 2 * k + axis, _NORMALS, jnp.float64)
    normals = jnp.where((axis < frame.dim) & (axis < k + row), normals, 0)
    squares = chi_square(stream.at(row[:, 0], _LENGTHS), frame.dim - k - row[:, 0])
    errors = jnp.where(axis == k + row[:k], jnp.sqrt(squares[:k, None]), normals[:k])
    picks = stream.uniform(axis, _PICKS, jnp.float64).reshape(k, 2, -1)
    return Noise(errors, normals[k], (normals[k] ** 2).sum(axis=0) + squares[k], picks, stream)


def equal_counts(n_train: int, n_groups: int, width: int) -> np.ndarray:
    """Of shape (K, runs). The first classes take what is left over."""
    counts = n_train // n_groups + (np.arange(n_groups) < n_train % n_groups)
    return np.repeat(counts[:, None].astype(np.float64), width, axis=1)


@compiled
def draw_counts(stream: Stream, frame: Frame, n_train: Array) -> Array:
    """Multinomial, of shape (K, runs): each class takes its share of the points still left."""

    def take(left: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        number, share = step
        count = binomial(stream.at(number, _COUNTS), left, share)
        return left - count, count

    shares = jnp.minimum(frame.weights / jnp.cumsum(frame.weights[::-1])[::-1], 1)
    steps = jnp.arange(len(shares) - 1), shares[:-1]
    left, counts = jax.lax.scan(take, jnp.full(stream.high.shape, n_train, jnp.float64), steps)
    return jnp.concatenate([counts, left[None]])


@compiled
def draw_scatter(stream: Stream, frame: Frame, counts: Array) -> Array:
    """σₖ² χ²(d(Nₖ − 1)), of shape (K, runs). It is independent of the class means."""
    streams = stream.at(np.arange(len(counts))[:, None], _SCATTER)
    return frame.sigmas[:, None] ** 2 * chi_square(streams, frame.dim * (counts - 1))
