"""Mend a fit that has spent two centres on one group and missed another.

Sweeps cannot leave such a fit, and k-means prefers it when the groups are very unequal.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxbandit._engine.streams import Stream
from jaxbandit.clustering._fit import Model, memberships, one_hot
from jaxbandit.clustering._procedure import best, when

_DIRECTIONS, _PURSUIT_STEPS, _SWEEPS = 8, 8, 12
_OVERLAP = 0.2  # of a group's members, shared with one other group
_CHANCE_GAIN = 4  # for each dimension, and each nat of doubt about a label
_MISFIT = 0.1  # τ², as a share of the variance of an arm's mean
_MIXED = 4  # standard errors of a group's scatter
_LARGE = 1.5  # times a mean group's size
# A split of n arms, in units of √(nd). The best cut through noise has twice Parisi's constant.
_BY_CHANCE, _VISIBLE = 1.53, 2.2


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


class Groups(NamedTuple):
    """Of hard labels, with each arm weighted by its pulls over the noise's variance."""

    members: Array  # (K, n)
    weights: Array  # (K,)
    centers: Array  # (K, d)
    scatters: Array  # (K,): weighted squared distances from the centre

    @classmethod
    def of(cls, model: Model, counts: Array, scores: Array) -> "Groups":
        members = one_hot(best(scores), len(scores), scores)
        own = members * counts / jnp.maximum(model.noise, jnp.finfo(counts.dtype).tiny ** 0.4)
        centers = (members * counts) @ model.points / jnp.maximum(members @ counts, 1)[:, None]
        weights = own.sum(axis=1)
        return cls(
            members, weights, centers, own @ model.norms - weights * (centers**2).sum(axis=1)
        )

    @property
    def sizes(self) -> Array:
        return self.members.sum(axis=1)

    @property
    def are_lumps(self) -> Array:
        """Whether each seems to hold several groups, while some centre has none."""
        return self.are_mixed(self.scatters, self.sizes) & (self.sizes == 0).any()

    @property
    def are_unresolved(self) -> Array:
        """Whether each is a lump, or is large while many centres have no arms.

        Groups that are far nearer to each other than to the rest are apt to be merged as twins.
        """
        is_short = (self.sizes == 0).sum() >= max(2, len(self.sizes) // 8)
        return self.are_lumps | (is_short & (self.sizes > _LARGE * self.sizes.mean()))

    def are_mixed(self, scatters: Array, sizes: Array) -> Array:
        freedom = self.centers.shape[1] * jnp.maximum(sizes - 1, 0)
        return (sizes > 1) & (scatters > freedom + _MIXED * jnp.sqrt(2 * freedom))

    def without(self, dropped: Array) -> Array:
        """The memberships of the other groups."""
        return jnp.where(dropped[:, None], 0, self.members)


def without_twins(model: Model, groups: Groups, scores: Array) -> tuple[Array, Array]:
    """The scores with two groups merged, if they differ only as a cut through one cloud would,
    where other groups are clearly apart. It also says whether it found such twins.

    In high dimension, a centre with no group of its own halves a large one, and the halves predict
    their arms as well as real groups do. Once it is free, a small group can gather at it.
    """
    (n_groups, dim), lengths = groups.centers.shape, (groups.centers**2).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * groups.centers @ groups.centers.T
    arms = groups.sizes[:, None] + groups.sizes
    weight = 1 / (1 / groups.weights[:, None] + 1 / groups.weights)
    unit = jnp.sqrt(arms * dim)
    seen = (weight * distances - dim - 2 / math.pi * arms) / unit
    # A cut into K parts gains more by chance than one into two: each arm picks the best of K.
    luck = math.log(n_groups)
    beyond = seen - (luck - 2 / math.pi) * arms / unit
    is_clear = beyond > _BY_CHANCE * max(luck, 1) ** 0.5 + 3 * jnp.sqrt(2 / arms)
    closest = jnp.where(is_clear, distances - dim / weight, jnp.inf).min()
    expected = jnp.where(is_clear.any(), weight * closest / unit, 0)
    together = groups.scatters[:, None] + groups.scatters + weight * distances
    are_twins = (seen < _BY_CHANCE) & (expected > _VISIBLE) & ~groups.are_mixed(together, arms)
    are_twins &= ~jnp.eye(n_groups, dtype=bool)
    kept, freed = jnp.divmod(jnp.where(are_twins, expected, 0).argmax(), n_groups)

    def merged(scores: Array) -> Array:
        both = jnp.logaddexp(scores[kept], scores[freed])
        return model.swept(scores.at[kept].set(both).at[freed].set(-jnp.inf), 1)

    return when(are_twins.any(), merged, scores), are_twins.any()
