"""Spend a fixed budget on the arms whose group is most in doubt."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.parameters import static
from jaxbandit._engine.streams import Stream
from jaxbandit.clustering import _concentrating as concentrating
from jaxbandit.clustering._fit import (
    MOST_DIMENSIONS,
    START_SWEEPS,
    Model,
    Pool,
    Scatter,
    leads,
    memberships,
    refined,
    spectral_start,
)
from jaxbandit.clustering._mending import Groups, likelier, regrouped, suspect, without_twins
from jaxbandit.clustering._procedure import MAX_BUDGET, Procedure, best, evenly, when
from jaxbandit.clustering._schedule import ROUNDS, even_pulls, most_doubted, narrowing_pulls

_GAIN_PER_PARAMETER, _LEAST_GAIN = 2.5, 10  # a fit to noise gains under a half for each
_SWEEPS = 3
_RESTART_EVERY = 6
_SURE = 0.36  # of the error of a guess: only a fit that expects less is tested for a signal
_SURE_COOLED = 0.25  # the same in high dimension, where a fit that is trusted too soon locks in
_LOST = 0.4  # a fit that expects this error does not know which arms are in doubt


# Do the pulls so far show the groups at all?
#
# A fit to noise looks sure of itself, and pulling by its margins then locks the noise in.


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


def holds_cooled(model: Model, scores: Array) -> Array:
    """Whether the fit is still sure without the arms' own echo, which grows with the dimension."""
    expected = 1 - memberships(model.cooled(scores, START_SWEEPS)).max(axis=0).mean()
    return expected < _SURE_COOLED * (1 - 1 / len(scores))


# Discount the directions in which an instrument is noisiest.
#
# Real noise is seldom the same in all directions. After few pulls its main direction can look like
# the best split of the arms, and the arms at either end then look too certain to be pulled again.


class NoiseShape(NamedTuple):
    """Σeeᵀ (d, d) over so many `repeats`, each e being a draw of the noise of one pull."""

    products: Array
    repeats: Array

    @classmethod
    def empty(cls, dim: int) -> "NoiseShape | None":
        return cls(jnp.zeros((dim, dim)), jnp.zeros(())) if 1 < dim <= MOST_DIMENSIONS else None

    def absorb(self, before: Pool, after: Pool) -> "NoiseShape":
        """How far fresh pulls move the mean of an arm that was pulled before is all noise."""
        fresh = after.counts - before.counts
        scale = jnp.where(fresh > 0, before.counts * after.counts / jnp.maximum(fresh, 1), 0)
        noise = (after.means - before.means) * jnp.sqrt(scale)[:, None]
        repeats = (scale > 0).sum(dtype=scale.dtype)
        return NoiseShape(self.products + noise.T @ noise, self.repeats + repeats)

    def whitened(self, pool: Pool, scores: Array) -> Pool:
        """The pool in axes where the arms' means scatter alike, if the noise is clearly uneven."""
        dim = len(self.products)
        shape = dim * self.products / jnp.trace(self.products)  # NaN without noise, so not uneven
        # John's statistic, which is about d + 1, give or take 2, for even noise.
        uneven = self.repeats * ((shape**2).sum() / dim - 1) > 2 * dim + 12

        def transformed(pool: Pool) -> Pool:
            model, (values, axes) = Model.of(pool, scores), jnp.linalg.eigh(shape)
            spread = model.spread / model.noise
            # No direction counts as quieter than the mean: the items themselves may vary there.
            gains = 1 / (jnp.maximum(values, 1) + spread * pool.counts.mean())
            gains /= gains.max()
            within, between = (
                Scatter(each.total * (gains * values).mean(), each.freedom)
                for each in (pool.within, pool.between)
            )
            return Pool(pool.counts, model.points @ (axes * jnp.sqrt(gains)[None]), within, between)

        return when(uneven, transformed, pool)


class _Fit(NamedTuple):
    scores: Array
    shaky: Array
    trusted: Array  # once the groups have shown or, if they can hide, their sizes
    wanted: Array


class _State(NamedTuple):
    round: Array  # 0 while the last pulls before the first fit are awaited, and less before that
    pool: Pool
    noise: NoiseShape | None
    fit: _Fit
    stream: Stream


class AdaptiveMargin(Procedure):
    """Spend exactly `budget` ≥ 2n pulls, most often on the arms of least margin.

    It needs neither the separation nor sigma. Two thirds of the budget are spread evenly and give
    a spectral start. Each of 24 rounds then pulls the arms whose margin, their best score less
    their second best, is least beside what a new pull could change: a quarter of the arms at
    first, a twentieth at last. The mixture is refitted after each round, and a centre that is of
    little use is moved to where a group seems to have been missed. In up to 64 dimensions, noise
    that is stronger in some directions is measured and discounted. Until the groups stand out
    from the noise, it pulls evenly, and if they never do, it answers as `UniformKMeans` would.

    Where (K − 1)√(d/n) ≥ 2.5, even pulls can miss groups that known centres would tell apart. There
    it pulls each arm once, and spends up to three fifths of the budget on a random core of the
    arms, which is as large as the measured signal allows. In 40 rounds it then settles the other
    arms one after another, and each of them sharpens its centre for the next.

    >>> procedure = AdaptiveMargin(n_groups=2, budget=30)
    >>> procedure.request(procedure.init(5, 3, jax.random.key(0))).tolist()
    [2, 2, 2, 2, 2]
    """

    n_groups: int = static()
    budget: int

    def __post_init__(self) -> None:
        self._require("n_groups", checks.integer, 2)
        self._require("budget", checks.integer, 1, MAX_BUDGET)

    def init(self, n_arms: int, dim: int, key: Array) -> _State:
        self._check_sizes(n_arms, pulls_per_arm=2)
        noise, pulls = NoiseShape.empty(dim), even_pulls(self.budget, n_arms)
        # The difference between two halves of the even pulls shows the shape of the noise.
        halved = jnp.logical_and(noise is not None, pulls > 1)
        wanted = jnp.full(n_arms, jnp.where(halved, pulls // 2, pulls), int)
        round = -halved.astype(jnp.int32)
        if concentrating.can_hide(n_arms, self.n_groups, dim):
            wanted, round = jnp.ones(n_arms, int), jnp.int32(-concentrating.PLANS)
        fit = _Fit(
            jnp.zeros((self.n_groups, n_arms)), jnp.asarray(True), jnp.asarray(False), wanted
        )
        return _State(round, Pool.empty(n_arms, dim), noise, fit, Stream.from_key(key))

    def request(self, state: _State) -> Array:
        return state.fit.wanted

    @jax.jit  # or a caller's own loop would compile its inner loops at each round
    def update(self, state: _State, sums: ArrayLike, squares: ArrayLike) -> _State:
        wanted, can_hide = state.fit.wanted, self._can_hide(state)
        pool = state.pool.absorb(wanted, sums, squares)
        noise = state.noise and state.noise.absorb(state.pool, pool)

        def refit(fit: _Fit) -> _Fit:
            seen = noise.whitened(pool, fit.scores) if noise else pool
            refitted = self._spread if can_hide else self._refitted
            return refitted(fit, seen, state.round, state.stream.at(state.round))

        def plan(wanted: Array) -> Array:
            if not can_hide:
                return even_pulls(self.budget, len(wanted)) - wanted
            lots = state.stream.at(0, 1)
            return concentrating.core_pulls(pool, self.n_groups, self.budget, -state.round, lots)

        waiting = state.fit._replace(wanted=when(state.round < 0, plan, wanted))
        fit = when(state.round >= 0, refit, waiting)
        return _State(state.round + 1, pool, noise, fit, state.stream)

    def done(self, state: _State) -> Array:
        return state.round > (concentrating.ROUNDS if self._can_hide(state) else ROUNDS)

    def labels(self, state: _State) -> Array:
        return best(state.fit.scores)

    def _can_hide(self, state: _State) -> bool:
        n_arms, dim = state.pool.means.shape
        return concentrating.can_hide(n_arms, self.n_groups, dim)

    def _spread(self, fit: _Fit, pool: Pool, round: Array, stream: Stream) -> _Fit:
        scores, trusted, claims = concentrating.refitted(
            fit.scores, fit.trusted, pool, round, stream
        )
        rest = self.budget - concentrating.core_budget(self.budget)
        wanted = most_doubted(
            evenly(rest, round, concentrating.ROUNDS), claims, -(-len(claims) // 5)
        )
        return fit._replace(scores=scores, trusted=trusted, wanted=wanted)

    def _refitted(self, fit: _Fit, pool: Pool, round: Array, stream: Stream) -> _Fit:
        first, restart = round == 0, (fit.shaky | ~fit.trusted) & (round % _RESTART_EVERY == 0)
        start = when(
            restart, lambda _: spectral_start(pool.means, self.n_groups, stream), fit.scores
        )
        is_fresh = first | (restart & ~fit.trusted & pool.has_many_features)
        scores = jnp.where(is_fresh, start, fit.scores)
        model = (Model.by_pulls if pool.has_many_features else Model.of)(pool, scores)
        scores = model.swept(scores, jnp.where(is_fresh, START_SWEEPS, _SWEEPS))

        def challenge(scores: Array) -> Array:
            mended = regrouped(model, scores, stream.at(0, 1))
            return likelier(model, scores, jnp.where(restart & ~first, memberships(start), mended))

        shaky = suspect(model, scores)
        scores = when(shaky, challenge, scores)
        is_unresolved = jnp.asarray(False)
        if pool.has_many_features:
            groups = Groups.of(model, pool.counts, scores)
            scores, _ = without_twins(model, groups, scores)
            is_unresolved = groups.are_unresolved.any()
        trusted = when(~fit.trusted, lambda _: predicts_well(model, scores), fit.trusted)
        expected = 1 - memberships(scores).max(axis=0).mean()
        hopeful = ~trusted & restart & (expected < _SURE * (1 - 1 / self.n_groups))
        trusted = when(hopeful, lambda _: stands_out(model, self.n_groups), trusted)
        if pool.has_many_features:
            trusted = when(trusted & ~fit.trusted, lambda _: holds_cooled(model, scores), trusted)
        lost = ~trusted | (expected > _LOST) | is_unresolved
        scores = when(lost & restart & (round == ROUNDS), lambda _: refined(pool, start), scores)
        doubts = _doubts(model, pool.counts, scores, lost)
        return _Fit(scores, shaky, trusted, narrowing_pulls(self.budget, round, doubts, lost))


def _doubts(model: Model, counts: Array, scores: Array, lost: Array) -> Array:
    """Minus each margin, in units of what one more pull could change it by."""
    # A lost fit ignores its margins altogether, or the arms left unpulled would seem to confirm it.
    return -jnp.where(lost, counts, leads(scores).max(axis=0) * model.stiffness(counts))
