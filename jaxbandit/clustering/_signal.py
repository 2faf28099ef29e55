"""Do the pulls so far show the groups at all?

A fit to noise looks sure of itself, and pulling by its margins then locks the noise in.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit.clustering._fit import Model

_GAIN_PER_PARAMETER, _LEAST_GAIN = 2.5, 10  # a fit to noise gains under a half for each


def stands_out(model: Model, n_groups: int) -> Array:
    """Whether the first K − 1 principal axes are longer than noise makes them.

    For noise, the largest eigenvalue is near Marchenko and Pastur's edge (1 + √γ)², with γ = d/n,
    and varies by Tracy and Widom's scale.
    """
    (n, dim), axes = model.points.shape, n_groups - 1
    if min(n - 1, dim) <= axes:
        return jnp.asarray(True)  # they span all the arms, so noise cannot have chosen them
    points = model.points * jnp.sqrt(model.weights)[:, None]
    values = jnp.linalg.eigvalsh(points.T @ points if dim < n else points @ points.T)
    noise = values[:-axes].sum() / (dim - axes) * (n - 1) / max(n - 1 - axes, 1)
    root = math.sqrt(dim / n)
    scale = (1 + root) ** (4 / 3) * root ** (-1 / 3) * n ** (-2 / 3)
    return values[-axes:].mean() > noise * ((1 + root) ** 2 + scale)


def predicts_well(model: Model, scores: Array) -> Array:
    """Whether the mixture is far likelier than one cloud. This finds small groups too."""
    as_one = model.scores(jnp.ones_like(scores[:1]))[0]
    gain = (jax.nn.logsumexp(scores, axis=0) - as_one).sum()
    return gain > _GAIN_PER_PARAMETER * (len(scores) - 1) * model.points.shape[1] + _LEAST_GAIN
