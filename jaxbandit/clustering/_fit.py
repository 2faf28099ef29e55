"""A Gaussian mixture fitted to the arms' statistics: its start by k-means, steps and repair."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit._core.errors import InputError
from jaxbandit._engine.streams import Stream
from jaxbandit.clustering._procedure import best, products

START_SWEEPS = 10
_STARTS, _LLOYD_STEPS = 10, 15
_DIRECTIONS, _PURSUIT_STEPS, _SWEEPS = 8, 8, 12
_OVERLAP = 0.2  # of a group's members, shared with one other group
_CHANCE_GAIN = 4  # for each dimension, and each nat of doubt about a label
_MISFIT = 0.1  # τ², as a share of the variance of an arm's mean


class Scatter(NamedTuple):
    """Squared deviations of pulls from their own arm's mean, and their degrees of freedom."""

    total: Array
    freedom: Array

    def plus(self, other: "Scatter") -> "Scatter":
        return Scatter(self.total + other.total, self.freedom + other.freedom)

    @property
    def variance(self) -> Array:
        return self.total / jnp.maximum(self.freedom, 1)


class Pool(NamedTuple):
    """`counts` (n,) and `means` (n, d), and the scatter within the blocks of pulls and between."""

    counts: Array
    means: Array
    within: Scatter
    between: Scatter

    @classmethod
    def empty(cls, n_arms: int, dim: int) -> "Pool":
        nothing = Scatter(jnp.zeros(()), jnp.zeros(()))
        return cls(jnp.zeros(n_arms), jnp.zeros((n_arms, dim)), nothing, nothing)

    @property
    def scatter(self) -> Scatter:
        return self.within.plus(self.between)

    def in_units_of(self, unit: Array) -> "Pool":
        within, between = (
            Scatter(x.total / unit**2, x.freedom) for x in (self.within, self.between)
        )
        return Pool(self.counts, self.means / unit, within, between)

    def absorb(self, counts: Array, sums: ArrayLike, squares: ArrayLike) -> "Pool":
        dtype, dim = self.means.dtype, self.means.shape[1]
        counts, sums = counts.astype(dtype), checked_sums(sums, self.means)
        squares = jnp.where(counts > 1, jnp.asarray(squares, dtype), 0)
        divisor, total = jnp.maximum(counts, 1), self.counts + counts
        inside = jnp.where(counts > 1, squares - (sums**2).sum(axis=1) / divisor, 0).sum()
        # Beside a large offset that difference is only rounding error, and is better unknown.
        resolved = inside > 64 * jnp.finfo(dtype).eps * squares.sum()
        within = Scatter(
            jnp.where(resolved, inside, 0), jnp.where(resolved, dim * (divisor - 1).sum(), 0)
        )
        step, share = sums / divisor[:, None] - self.means, counts / jnp.maximum(total, 1)
        between = Scatter(
            (self.counts * share * (step**2).sum(axis=1)).sum(),
            dim * (self.counts * counts > 0).sum(dtype=dtype),
        )
        means = self.means + share[:, None] * step
        return Pool(total, means, self.within.plus(within), self.between.plus(between))


def checked_sums(sums: ArrayLike, like: Array) -> Array:
    if jnp.shape(sums) != like.shape:
        raise InputError(f"sums has shape {jnp.shape(sums)}: give (n_arms, dim) = {like.shape}")
    return jnp.asarray(sums, like.dtype)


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


# A Gaussian mixture fitted to the arms' means, each arm being scored without its own pulls.
#
# The mean of N pulls of an arm of group k is taken to be N(c_k, (τ² + v/N) I): v is the variance of
# a pull, and τ² that of the true means within a group. Groups are on the first axis, as in (K, n).


class Model(NamedTuple):
    """What the sweeps of a fit hold fixed."""

    points: Array  # (n, d): the arms' means, centred
    norms: Array  # (n,): their squared lengths
    weights: Array  # (n,): 1/(τ² + v/N)
    shrinkage: Array  # the prior precision of a centre
    noise: Array  # v
    spread: Array  # τ²

    @classmethod
    def of(cls, pool: Pool, scores: Array) -> "Model":
        """The variances come from hard labels: soft ones could collapse to 1/K everywhere."""
        (n, dim), n_groups = pool.means.shape, len(scores)
        counts, limits = jnp.maximum(pool.counts, 1), jnp.finfo(pool.means.dtype)
        points = pool.means - pool.means.mean(axis=0, keepdims=True)
        norms, members = (points**2).sum(axis=1), one_hot(best(scores), n_groups, points)
        sizes = members.sum(axis=1)
        lengths = ((members @ points) ** 2).sum(axis=1) / jnp.maximum(sizes, 1)
        residual = jnp.maximum(norms.sum() - lengths.sum(), 0) / (dim * max(n - n_groups, 1))
        exposure = (1 / counts).mean()
        noise = jnp.where(pool.scatter.freedom > 0, pool.scatter.variance, residual / exposure)
        spread = jnp.maximum(residual - noise * exposure, 0)
        # Rounding limits how sharp a fit can be, which also covers data without any noise.
        floor = jnp.maximum(limits.eps**0.5 * norms.mean() / dim, limits.tiny**0.4)
        weights = 1 / jnp.maximum(spread + noise / counts, floor)
        # Roots of the sizes, so that one large group near the origin does not shrink the others.
        variance, votes = (1 / weights).mean(), jnp.sqrt(sizes)
        excess = (lengths / dim - variance * (1 - sizes / n)) / jnp.maximum(sizes, 1)
        prior = jnp.maximum(votes @ excess / votes.sum(), variance * n_groups / (4 * n))
        return cls(points, norms, weights, 1 / prior, noise, spread)

    def centers(self, members: Array) -> Array:
        """The shrunken centres (K, d), measured from the mean of the arms."""
        weighted = members * self.weights[None]
        return weighted @ self.points / (weighted.sum(axis=1, keepdims=True) + self.shrinkage)

    def scores(self, members: Array) -> Array:
        """The log-density of each arm in each group, as the other arms predict it.

        With its own pulls in the centre, an arm would drag the centre along and look certain.
        """
        own, weights, norms = members * self.weights[None], self.weights[None], self.norms[None]
        precision = own.sum(axis=1, keepdims=True) + self.shrinkage
        centers = own @ self.points / precision
        distances = (
            norms - 2 * products(centers, self.points) + (centers**2).sum(axis=1, keepdims=True)
        )
        # Leaving an arm out moves the centre straight away from it.
        others = jnp.maximum(precision - own, self.shrinkage)
        surprise = distances * precision**2 / (others * (others + weights))
        sizes = jnp.log1p(members.sum(axis=1, keepdims=True))
        return sizes - (weights * surprise + self.points.shape[1] * jnp.log1p(weights / others)) / 2

    def swept(self, scores: Array, sweeps: ArrayLike, barred: ArrayLike = 0.0) -> Array:
        """The scores after some sweeps. No arm joins a group for which `barred` is −∞."""

        def sweep(_: Array, last: Array) -> Array:
            return self.scores(memberships(last + barred))

        return lax.fori_loop(0, sweeps, sweep, scores)


def memberships(scores: Array) -> Array:
    return jax.nn.softmax(scores, axis=0)


def certain(members: Array) -> Array:
    """Scores that stand for hard memberships."""
    return jnp.where(members > 0, 0, -jnp.inf).astype(members.dtype)


def leads(scores: Array) -> Array:
    """How far each score is above the best of the arm's others. Its largest is the arm's margin."""
    leading = one_hot(best(scores), len(scores), scores) > 0
    second = jnp.where(leading, -jnp.inf, scores).max(axis=0, keepdims=True)
    return scores - jnp.where(leading, second, scores.max(axis=0, keepdims=True))


def spectral_start(means: Array, n_groups: int, stream: Stream) -> Array:
    """Scores (K, n) for the best k-means of the arms in their K − 1 principal axes."""
    labels = kmeans(embed(means, n_groups), n_groups, stream, _STARTS, _LLOYD_STEPS)
    return certain(one_hot(labels, n_groups, means))


# Mend a fit that has spent two centres on one group and missed another.
#
# Sweeps cannot leave such a fit, and k-means prefers it when the groups are very unequal.


def suspect(model: Model, scores: Array) -> Array:
    """Whether two groups overlap, or the arms of a group differ by more than their noise."""
    overlap = _overlaps(memberships(scores)).max()
    return (overlap > _OVERLAP) | (model.spread * model.weights.min() > _MISFIT)


def regrouped(model: Model, scores: Array, stream: Stream) -> Array:
    """Memberships in which two groups that overlap are one, and arms that fit badly are another."""
    members, n_groups = memberships(scores), len(scores)
    # With some chance in it, so that a merger that has failed is not the only one ever tried.
    luck = stream.uniform(jnp.arange(n_groups**2), 1, scores.dtype)
    pair = jnp.divmod((_overlaps(members).ravel() * (0.3 + luck)).argmax(), n_groups)
    dropped, heir = (jnp.arange(n_groups)[:, None] == each for each in pair)
    rest = jnp.where(dropped, 0, members + heir * members[pair[0]][None])
    found = lax.cond(luck[0] < 0.5, _hidden_group, _half_of_a_group, model, rest, stream)[None]
    return jnp.where(dropped, found, rest * (1 - found))


def likelier(model: Model, scores: Array, members: Array) -> Array:
    """These scores, or those that the rival `members` lead to if they predict the arms better."""
    trial = model.swept(jnp.log(members), _SWEEPS)
    return jnp.where(_merit(model, trial) > _merit(model, scores), trial, scores)


def _merit(model: Model, scores: Array) -> Array:
    """The log-likelihood, less what cutting one group in two gains by chance alone."""
    n_arms, dim = model.points.shape
    blur = jax.scipy.special.entr(memberships(scores)).sum() / n_arms
    return jax.nn.logsumexp(scores, axis=0).sum() - _CHANCE_GAIN * min(dim, n_arms / 20) * blur


def _overlaps(members: Array) -> Array:
    """The share of group j that also belongs to group k. An empty group overlaps every other."""
    shares = (members @ members.T + 0.1) / (members.sum(axis=1, keepdims=True) + 0.1)
    return jnp.where(jnp.eye(len(members), dtype=bool), 0, shares)


def _half_of_a_group(model: Model, members: Array, stream: Stream) -> Array:
    """Memberships (n,) of one side of the group that is most stretched beyond its noise."""
    roots, centers = jnp.sqrt(model.weights)[None], model.centers(members)

    def project(_: int, heights: Array) -> Array:
        pull = members * roots * heights
        directions = pull @ model.points - pull.sum(axis=1, keepdims=True) * centers
        directions *= lax.rsqrt(jnp.maximum((directions**2).sum(axis=1, keepdims=True), 1e-30))
        return roots * (directions @ model.points.T - (directions * centers).sum(axis=1)[:, None])

    places = jnp.arange(members.size, dtype=jnp.uint32).reshape(members.shape)
    heights = lax.fori_loop(0, _PURSUIT_STEPS, project, stream.normal(places, 0, members.dtype))
    lengths = jnp.sqrt((members * heights**2).sum(axis=1)) - jnp.sqrt(members.sum(axis=1))
    return (members * jax.nn.sigmoid(4 * heights))[lengths.argmax()]


def _hidden_group(model: Model, members: Array, stream: Stream) -> Array:
    """Memberships (n,) of the arms that stand out from their centres in a common direction."""
    residuals = model.points - members.T @ model.centers(members)
    residuals = residuals * jnp.sqrt(model.weights)[:, None]
    lengths = (residuals**2).sum(axis=1)[None]

    def project(_: int, heights: Array) -> Array:
        pull = jnp.minimum(jnp.maximum(heights, 0), 4) ** 2
        directions = pull @ residuals
        # As in the fit, an arm is measured along the direction that the other arms give.
        along = directions @ residuals.T - pull * lengths
        size = (directions**2).sum(axis=1, keepdims=True) - pull * (2 * along + pull * lengths)
        fresh = along * lax.rsqrt(jnp.maximum(size, 1e-2))
        return (heights + 3 * fresh) / 4

    places = jnp.arange(_DIRECTIONS * len(residuals), dtype=jnp.uint32).reshape(_DIRECTIONS, -1)
    heights = lax.fori_loop(0, _PURSUIT_STEPS, project, stream.normal(places, 0, lengths.dtype))
    chosen = heights[(jnp.maximum(heights, 0) ** 3).sum(axis=1).argmax()]
    return jax.nn.sigmoid(4 * (chosen - jnp.minimum(2, 0.7 * chosen.max())))
