"""A Gaussian mixture fitted to the arms' statistics: its start by k-means, and its sweeps."""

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
_OVERDISPERSED = 4  # the variance of the groups' sizes, over that of chance
_FAR = 30  # times the largest coordinate
MOST_DIMENSIONS = 64  # beyond these, a covariance costs more than the fit, and noise looks real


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

    @property
    def centred(self) -> Array:
        """The means, less that of all the pulls."""
        return self.means - (self.counts / self.counts.sum()) @ self.means

    def in_units_of(self, unit: Array) -> "Pool":
        within, between = (
            Scatter(x.total / unit**2, x.freedom) for x in (self.within, self.between)
        )
        return Pool(self.counts, self.means / unit, within, between)

    @property
    def has_many_features(self) -> bool:
        return self.means.shape[1] > MOST_DIMENSIONS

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


def kmeans(
    points: Array, n_groups: int, stream: Stream, starts: int, steps: int, weights: ArrayLike = 1
) -> Array:
    """The labels of least inertia among `starts` runs of k-means++, of at most `steps` steps."""
    points = points - points.mean(axis=0, keepdims=True)

    def attempt(kept: tuple[Array, Array], number: Array) -> tuple[tuple[Array, Array], None]:
        centers = _seeds(points, n_groups, stream.at(number), weights)
        found = lloyd(points, centers, steps, weights)
        better = jax.tree.map(lambda new, old: jnp.where(found[1] < kept[1], new, old), found, kept)
        return better, None

    nothing = jnp.zeros(len(points), jnp.int32), jnp.asarray(jnp.inf, points.dtype)
    return lax.scan(attempt, nothing, jnp.arange(starts))[0][0]


def lloyd(points: Array, centers: Array, steps: int, weights: ArrayLike = 1) -> tuple[Array, Array]:
    """The labels after at most `steps` of Lloyd's steps, and their inertia."""
    # With a row of ones, one product gives the scores, and another the sums and the sizes.
    padded = jnp.concatenate([points.T, jnp.ones((1, len(points)), points.dtype)])

    def step(carry: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        number, centers, _, _ = carry
        planes = jnp.concatenate([centers, -(centers**2).sum(axis=1, keepdims=True) / 2], axis=1)
        labels = best(planes @ padded)
        totals = one_hot(labels, len(centers), points) @ (padded * weights).T
        sizes = totals[:, -1:]
        moved = jnp.where(sizes > 0, totals[:, :-1] / jnp.where(sizes > 0, sizes, 1), centers)
        return number + 1, moved, labels, (moved != centers).any()

    start = jnp.int32(0), centers, jnp.zeros(len(points), jnp.int32), jnp.asarray(True)
    _, centers, labels, _ = lax.while_loop(lambda carry: (carry[0] < steps) & carry[3], step, start)
    return labels, (((points - centers[labels]) ** 2).sum(axis=1) * weights).sum()


def _seeds(points: Array, n_groups: int, stream: Stream, weights: ArrayLike) -> Array:
    """Each is drawn in proportion to its squared distance from the nearest earlier one."""
    uniforms = stream.uniform(jnp.arange(n_groups), 0, points.dtype)

    def choose(gaps: Array, uniform: Array) -> tuple[Array, Array]:
        ladder = jnp.cumsum(jnp.where(jnp.isinf(gaps), 1, gaps) * weights)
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
    shrinkage: Array  # the prior precision of a centre, or (K, 1) for each
    noise: Array  # v
    spread: Array  # τ²
    balance: ArrayLike = 1  # arms that each group is credited with beforehand
    leverages: Array | None = None  # (n,): each arm's pulls, over those of all the others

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

    @classmethod
    def by_pulls(cls, pool: Pool, scores: Array, balance: ArrayLike = 1) -> "Model":
        """Like `of`, with a prior for each centre, and with each arm weighted by its pulls."""
        (n, dim), counts, limits = pool.means.shape, pool.counts, jnp.finfo(pool.means.dtype)
        points, members = pool.centred, one_hot(best(scores), len(scores), counts)
        norms, pulls = (points**2).sum(axis=1), jnp.maximum(members @ counts, 1)
        lengths = (((members * counts) @ points) ** 2).sum(axis=1) / (dim * pulls)
        # The analysis of variance for groups of unequal weight.
        freedom, typical = max(n - len(scores), 1), members @ counts**2 / pulls
        residual = (counts @ norms / dim - lengths.sum()) / freedom
        noise = jnp.where(pool.scatter.freedom > 0, pool.scatter.variance, residual)
        spread = (
            jnp.maximum(residual - noise, 0)
            * freedom
            / jnp.maximum(counts.sum() - typical.sum(), 1)
        )
        floor = jnp.maximum(limits.eps**0.5 * norms.mean() / dim, limits.tiny**0.4)
        weights = 1 / jnp.maximum(spread + noise / counts, floor)
        # Labels that are still guesses understate the centres, and the signal needs none. But one
        # large group near the origin makes it understate the others, so each may claim more.
        sizes, excess = members.sum(axis=1), (lengths - noise - spread * typical) / pulls
        signal = jnp.where(pool.scatter.freedom > 0, jnp.array(signal_of(pool)), 0)
        shared = jnp.array([jnp.sqrt(sizes) @ excess / jnp.sqrt(sizes).sum(), *signal, floor])
        by_chance = noise * jnp.sqrt((sizes + 8) / dim) / (2 * pulls)
        priors = jnp.maximum(excess - by_chance, shared.max())[:, None]
        leverages = counts / (counts.sum() - counts)
        return cls(points, norms, weights, 1 / priors, noise, spread, balance, leverages)

    def stiffness(self, counts: Array) -> Array:
        """How little one more pull can change an arm's scores, beside one of a model with no τ².

        An arm that is well measured, and truly lies between two groups, gains nothing from more.
        """
        # The root of the precision that a pull adds, 1/(τ² + v/(N+1)) − 1/(τ² + v/N), times √v.
        ratio = self.spread / jnp.maximum(self.noise, jnp.finfo(counts.dtype).tiny ** 0.4)
        return jnp.sqrt(1 + counts * ratio) * jnp.sqrt(1 + (counts + 1) * ratio)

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
        along, lengths = products(centers, self.points), (centers**2).sum(axis=1, keepdims=True)
        if self.leverages is not None:  # the origin, to which centres shrink, must lack the arm too
            stretch = 1 + self.shrinkage / precision * self.leverages[None]
            norms, along = norms * stretch**2, along * stretch
        distances = norms - 2 * along + lengths
        # Leaving an arm out moves the centre straight away from it.
        others = jnp.maximum(precision - own, self.shrinkage)
        surprise = distances * precision**2 / (others * (others + weights))
        sizes = jnp.log(self.balance + members.sum(axis=1, keepdims=True))
        return sizes - (weights * surprise + self.points.shape[1] * jnp.log1p(weights / others)) / 2

    def swept(self, scores: Array, sweeps: ArrayLike, barred: ArrayLike = 0.0) -> Array:
        """The scores after some sweeps. No arm joins a group for which `barred` is −∞."""

        def sweep(_: Array, last: Array) -> Array:
            return self.scores(memberships(last + barred))

        return lax.fori_loop(0, sweeps, sweep, scores)

    def cooled(self, scores: Array, sweeps: ArrayLike) -> Array:
        """After sweeps that free the arms which are held in a group only by their own echo.

        An arm draws others into its group, and they then vouch for it. Onsager's term, of
        approximate message passing, takes that out. Half steps keep it from swinging.
        """

        def sweep(_: Array, last: tuple[Array, Array]) -> tuple[Array, Array]:
            members = last[0]
            own = members * self.weights[None]
            precision = own.sum(axis=1, keepdims=True) + self.shrinkage
            response = jnp.diag(own.sum(axis=1)) - own @ members.T
            echo = self.weights[None] / precision * (response @ (members / precision))
            scores = self.scores(members) - self.points.shape[1] * echo
            return (members + memberships(scores)) / 2, scores

        return lax.fori_loop(0, sweeps, sweep, (memberships(scores), scores))[1]


def signal_of(pool: Pool) -> tuple[Array, Array]:
    """The variance of a feature among the arms' true means, and its standard error."""
    counts, dim, noise = pool.counts, pool.means.shape[1], pool.scatter.variance
    shares = counts**2 / (counts**2).sum()
    exposure = shares @ (1 / counts - 1 / counts.sum())
    doubt = 1 / (dim * (counts**2).sum()) + exposure**2 / jnp.maximum(pool.scatter.freedom, 1)
    return shares @ (pool.centred**2).mean(axis=1) - noise * exposure, noise * jnp.sqrt(2 * doubt)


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


def are_unequal(members: Array) -> Array:
    n_groups, n_arms = members.shape
    return members.sum(axis=1).var(ddof=1) > _OVERDISPERSED * n_arms / n_groups


def refined(pool: Pool, start: Array) -> Array:
    """After only a few sweeps, since on a weak signal many drift towards one large group.

    In high dimension, one prior for all the centres would even out groups that are unequal.
    """
    fits = (
        lambda: Model.by_pulls(pool, start).swept(start, START_SWEEPS),
        lambda: Model.of(pool, start).swept(start, START_SWEEPS),
    )
    return lax.cond(are_unequal(memberships(start)), *fits) if pool.has_many_features else fits[1]()


def restarted(pool: Pool, kept: Array, stream: Stream) -> Array:
    """Like `spectral_start`, with the most weight on the arms that have the most pulls.

    The groups of the hard memberships `kept` stay whole, and the other arms get the other centres.
    """
    is_free = kept.sum(axis=0) == 0
    depths = pool.counts / jnp.where(is_free, pool.counts, 0).max()
    centred = pool._replace(counts=pool.counts * is_free).centred
    points = embed(centred * (is_free * depths)[:, None], len(kept)) / depths[:, None]
    # A group that is kept gets an axis of its own, so far along which that it must get a seed.
    points = jnp.hstack([points * is_free[:, None], _FAR * jnp.abs(points).max() * kept.T])
    labels = kmeans(
        points, len(kept), stream, _STARTS, _LLOYD_STEPS, jnp.where(is_free, depths**2, 1)
    )
    return certain(one_hot(labels, len(kept), points))
