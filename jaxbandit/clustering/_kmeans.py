"""The spectral embedding and k-means, which give a fit its start."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit.clustering._procedure import best
from jaxbandit.montecarlo import Stream


def one_hot(labels: Array, n_groups: int, like: Array) -> Array:
    """Memberships of shape (K, n)."""
    return (labels[None] == jnp.arange(n_groups, dtype=labels.dtype)[:, None]).astype(like.dtype)


def embed(points: Array, n_groups: int) -> Array:
    """Points (n, d) along their K − 1 principal axes."""
    points = points - points.mean(axis=0, keepdims=True)
    (n, dim), axes = points.shape, max(n_groups - 1, 1)
    if dim <= axes:
        return points
    if dim < n:
        return points @ jnp.linalg.eigh(points.T @ points)[1][:, -axes:]
    gram = points @ points.T
    # The diagonal is mostly each point's own noise, but among few points it is much of the signal.
    if n >= 4 * n_groups:
        gram = jnp.where(jnp.eye(n, dtype=bool), 0, gram)
    values, vectors = jnp.linalg.eigh(gram)
    return vectors[:, -axes:] * jnp.sqrt(jnp.maximum(values[None, -axes:], 0))


def kmeans(points: Array, n_groups: int, stream: Stream, starts: int, steps: int) -> Array:
    """The labels of least inertia among `starts` runs of k-means++, of at most `steps` steps."""
    points = points - points.mean(axis=0, keepdims=True)

    def attempt(kept: tuple[Array, Array], number: Array) -> tuple[tuple[Array, Array], None]:
        centers = _seeds(points, n_groups, stream.at(number))
        found = lloyd(points, centers, steps)
        better = jax.tree.map(lambda new, old: jnp.where(found[1] < kept[1], new, old), found, kept)
        return better, None

    nothing = jnp.zeros(len(points), jnp.int32), jnp.asarray(jnp.inf, points.dtype)
    return lax.scan(attempt, nothing, jnp.arange(starts))[0][0]


def lloyd(points: Array, centers: Array, steps: int) -> tuple[Array, Array]:
    """The labels after at most `steps` of Lloyd's steps, and their inertia."""
    # With a row of ones, one product gives the scores, and another the sums and the sizes.
    padded = jnp.concatenate([points.T, jnp.ones((1, len(points)), points.dtype)])

    def step(carry: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        number, centers, _, _ = carry
        planes = jnp.concatenate([centers, -(centers**2).sum(axis=1, keepdims=True) / 2], axis=1)
        labels = best(planes @ padded)
        totals = one_hot(labels, len(centers), points) @ padded.T
        sizes = totals[:, -1:]
        moved = jnp.where(sizes > 0, totals[:, :-1] / jnp.maximum(sizes, 1), centers)
        return number + 1, moved, labels, (moved != centers).any()

    start = jnp.int32(0), centers, jnp.zeros(len(points), jnp.int32), jnp.asarray(True)
    _, centers, labels, _ = lax.while_loop(lambda carry: (carry[0] < steps) & carry[3], step, start)
    return labels, ((points - centers[labels]) ** 2).sum()


def _seeds(points: Array, n_groups: int, stream: Stream) -> Array:
    """Each is drawn in proportion to its squared distance from the nearest earlier one."""
    uniforms = stream.uniform(jnp.arange(n_groups), 0, points.dtype)

    def choose(gaps: Array, uniform: Array) -> tuple[Array, Array]:
        ladder = jnp.cumsum(jnp.where(jnp.isinf(gaps), 1, gaps))
        seed = points[(ladder < uniform * ladder[-1]).sum()]
        return jnp.minimum(gaps, ((points - seed[None]) ** 2).sum(axis=1)), seed

    return lax.scan(choose, jnp.full(len(points), jnp.inf, points.dtype), uniforms)[1]
