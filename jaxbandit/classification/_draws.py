"""The sufficient statistics of a training sample, drawn without the sample.

The classifiers commute with rotations, and the K centres and the K errors of the class means span
at most 2K dimensions. So everything is written on 2K axes, whatever d is: the first K hold the
centres, and on the others the errors form a triangle (Bartlett's decomposition). Axes beyond the
d-th stay at zero. Runs are on the last axis.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._core.checks import Floats
from jaxbandit._core.types import Operand
from jaxbandit._engine.binomial import binomial
from jaxbandit._engine.compiling import compiled
from jaxbandit._engine.runner import Chunk
from jaxbandit._engine.variates import chi_square
from jaxbandit.classification._mixture import Mixture

_NORMALS, _LENGTHS, _PICKS, _COUNTS, _SCATTER = range(5)  # channels of a run's stream


class Frame(NamedTuple):
    """A mixture on 2K axes, measured from its first centre, in units of its largest σ."""

    centers: Operand  # (K, 2K)
    sigmas: Operand  # (K,)
    weights: Operand  # (K,)
    origin: Operand  # (2K,)
    dim: Operand

    @classmethod
    def of(cls, mixture: Mixture) -> "Frame":
        k, first, unit = mixture.n_groups, mixture.centers[0], mixture._sigmas.max()
        # The origin comes last, so that a distant one does not blur the centres.
        vectors = np.vstack([mixture.centers[1:] - first, -first]) / unit
        placed = np.linalg.qr(vectors.T).R.T
        placed = np.pad(placed, ((1, 0), (0, 2 * k - placed.shape[1])))
        dim = np.float64(mixture.dim)
        return cls(placed[:k], mixture._sigmas / unit, mixture.weights, placed[k], dim)


class Noise(NamedTuple):
    """The draws that a run uses at every `n_train`, all for unit variance."""

    errors: Array  # (K, 2K, runs): of the class means
    point: Array  # (2K, runs): a new point's deviation from its centre
    point_square: Array  # (runs,): its squared length, which only a curved rule looks at
    picks: Array  # (K, 2, runs): uniforms for the risk


def draw_noise(chunk: Chunk, frame: Frame, curved: bool) -> Noise:
    k = len(frame.sigmas)
    # Row K is the new point, which continues the triangle: its diagonal is all the other axes.
    freedom = [frame.dim - k - row for row in range(k)] + [frame.dim - 2 * k if curved else 0]
    return _noise(chunk, frame.dim, _chi_squares(chunk, _LENGTHS, np.array(freedom)[:, None]))


def equal_counts(chunk: Chunk, frame: Frame, n_train: int) -> Floats:
    """Of shape (K, runs). The first classes take what is left over."""
    k = len(frame.sigmas)
    counts = n_train // k + (np.arange(k) < n_train % k)
    return np.repeat(counts[:, None].astype(np.float64), chunk.width, axis=1)


def draw_counts(chunk: Chunk, frame: Frame, n_train: int) -> Floats:
    """Multinomial, of shape (K, runs): each class takes its share of the points still left."""
    shares = frame.weights / np.cumsum(frame.weights[::-1])[::-1]
    counts, left = [], np.full(chunk.width, float(n_train))
    for number, share in enumerate(shares[:-1]):
        counts.append(np.asarray(_binomial(chunk, number, left, share)))
        left = left - counts[-1]
    return np.stack([*counts, left])


def draw_scatter(chunk: Chunk, frame: Frame, counts: Floats) -> Floats:
    """σₖ² χ²(d(Nₖ − 1)), of shape (K, runs). It is independent of the class means."""
    return frame.sigmas[:, None] ** 2 * _chi_squares(chunk, _SCATTER, frame.dim * (counts - 1))


def _chi_squares(chunk: Chunk, channel: int, freedom: Floats) -> Floats:
    """Row by row: rejection samplers are slow to compile, and so one kernel serves every use."""
    rows = np.broadcast_to(freedom, (len(freedom), chunk.width))
    return np.stack(
        [
            _chi_square(chunk, number, channel, row) if row.max() > 0 else np.zeros(chunk.width)
            for number, row in enumerate(rows)
        ]
    )


@compiled
def _chi_square(chunk: Chunk, number: Array, channel: Array, freedom: Array) -> Array:
    return chi_square(
        chunk.streams().at(number, channel), jnp.full((1, chunk.width), freedom, jnp.float64)
    )[0]


@compiled
def _binomial(chunk: Chunk, number: Array, trials: Array, probability: Array) -> Array:
    return binomial(chunk.streams().at(number, _COUNTS), trials, probability)


@compiled
def _noise(chunk: Chunk, dim: Array, squares: Array) -> Noise:
    k, stream = len(squares) - 1, chunk.streams()
    row, axis = np.arange(k + 1)[:, None, None], np.arange(2 * k)[:, None]
    normals = stream.normal(row * 2 * k + axis, _NORMALS, jnp.float64)
    normals = jnp.where((axis < dim) & (axis < k + row), normals, 0)
    errors = jnp.where(axis == k + row[:k], jnp.sqrt(squares[:k, None]), normals[:k])
    picks = stream.uniform(axis, _PICKS, jnp.float64).reshape(k, 2, -1)
    return Noise(errors, normals[k], (normals[k] ** 2).sum(axis=0) + squares[k], picks)
