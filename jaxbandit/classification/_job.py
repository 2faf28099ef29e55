"""One classifier on one mixture, as a job for the runner. Its risk needs no test set."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import erfc, ndtri

from jaxbandit._core.errors import InputError
from jaxbandit._core.types import AnyArray
from jaxbandit._engine.compiling import compiled
from jaxbandit._engine.runner import Advance, Chunk, Job, Workload, width_within
from jaxbandit.classification import _draws
from jaxbandit.classification._classifiers import Classifier
from jaxbandit.classification._draws import Frame, Noise
from jaxbandit.classification._model import Model, Statistics, log_heights

_CELLS_IN_CACHE = 2**17  # classes × axes × runs
_CORE_SECONDS_PER_CELL = 2e-8
_GPU_SECONDS_PER_SIZE = 5e-3


# The risk of a fitted model, without a test set.
#
# A point of class y is misplaced if some rival class j outscores y there. Along the line on which
# j's lead grows, that lead is a quadratic, so its probability pⱼ is known given the point's other
# coordinates. With two classes of one variance those coordinates do not matter, and the risk is
# exact. With more classes, one rival is picked in proportion to pⱼ, and the point is moved to where
# that rival wins. If S rivals win there, Σ pⱼ/S is unbiased for the class's error (Owen, Maximov
# and Chertkov's sampler for a union of rare events, 2019). So errors of 10⁻²⁰ are seen in every
# run.


class _Leads(NamedTuple):
    """Class k's score minus class y's, at centre + σz, is level + ⟨slope, z⟩ − bend ‖z‖²/2."""

    level: Array  # (K, runs)
    slope: Array  # (K, 2K, runs)
    bend: Array | None  # (K, runs), or None if the model has a single variance
    earlier: Array  # (K, 1): the classes that win a tie against y

    def winning(self, z: Array, square: Array) -> Array:
        lead = self.level + (self.slope * z).sum(axis=1)
        return self.wins(lead if self.bend is None else lead - self.bend * square / 2)

    def wins(self, lead: Array) -> Array:
        return (lead > 0) | ((lead == 0) & self.earlier)


@functools.partial(compiled, static_argnames="curved")
def risk(model: Model, frame: Frame, noise: Noise, curved: bool) -> Array:
    """An unbiased estimate of each run's model's risk. Unless `curved`, its variances are equal."""
    heights, classes = log_heights(model, frame.dim, jnp), jnp.arange(len(frame.sigmas))

    def error(y: Array) -> Array:
        offsets = (model.centers - frame.centers[y][:, None]) / frame.sigmas[y]
        precision = frame.sigmas[y] ** 2 / model.variances
        pull, depth = precision[:, None] * offsets, precision * (offsets**2).sum(axis=1) / 2
        level = (heights - heights[y]) - (depth - depth[y])
        leads = _Leads(
            # Fused multiply-adds could leave y a lead of rounding errors over itself.
            level=jnp.where((classes == y)[:, None], -jnp.inf, level),
            slope=pull - pull[y],
            bend=precision - precision[y] if curved else None,
            earlier=(classes < y)[:, None],
        )
        chance = _any_rival_wins(leads, noise, noise.picks[y], frame.dim)
        return frame.weights[y] * jnp.where(model.weights[y] > 0, chance, 1)

    return jax.lax.map(error, classes).sum(axis=0)


def _any_rival_wins(leads: _Leads, noise: Noise, picks: Array, dim: Array) -> Array:
    z, square = noise.point, noise.point_square
    steepness = jnp.sqrt((leads.slope**2).sum(axis=1))
    # Between concentric classes every line is alike, so the first axis serves.
    first_axis = (jnp.arange(len(z)) == 0)[:, None]
    lines = jnp.where(steepness[:, None] > 0, leads.slope / steepness[:, None], first_axis)
    along = (lines * z).sum(axis=1)
    across = square - along**2
    near, far = _tails(leads, steepness, across)
    chances = near + far
    total = chances.sum(axis=0)
    if len(chances) == 2:
        return total

    rival = (jnp.cumsum(chances, axis=0) < picks[0] * total).sum(axis=0)
    is_rival = jnp.arange(len(chances))[:, None] == rival

    def of_rival(values: Array) -> Array:
        return jnp.where(is_rival, values, 0).sum(axis=0)

    # The new coordinate on the rival's line, by inversion within the part where it wins.
    mass, upper = picks[1] * of_rival(chances), of_rival(near)
    tail = jnp.where(mass > upper, mass - upper, mass - jnp.minimum(of_rival(far), 0))
    moved = jnp.where(mass > upper, 1, -1) * ndtri(jnp.clip(tail, 1e-300, 1 - 1e-16))
    line = jnp.where(is_rival[:, None], lines, 0).sum(axis=0)
    there = leads.winning(z + (moved - of_rival(along)) * line, of_rival(across) + moved**2)
    rare = total / (there | is_rival).sum(axis=0)

    # Where Σ pⱼ exceeds 1, the plain point has less variance. Choosing by z would bias the mean.
    typical = total
    if leads.bend is not None:
        typical = jnp.add(*_tails(leads, steepness, dim - 1)).sum(axis=0)
    return jnp.where(typical > 1, leads.winning(z, square).any(axis=0), rare)


def _tails(leads: _Leads, steepness: Array, across: Array) -> tuple[Array, Array]:
    """Each rival's chance of winning on its line, as two terms, given the square length `across`.

    The first is the normal tail beyond the nearer root of its lead. The second, from the farther
    root, is negative if the rival wins between the roots, and positive if it wins outside them.
    """
    level = leads.level
    straight = jnp.where(steepness > 0, _above(-level / steepness), leads.wins(level))
    if leads.bend is None:
        return straight, jnp.zeros_like(straight)
    bend = leads.bend
    level = level - bend * across / 2
    discriminant = steepness**2 + 2 * bend * level
    crosses, reach = discriminant > 0, steepness + jnp.sqrt(discriminant)
    near = jnp.where(crosses, _above(-2 * level / reach), 0.5)
    far = -jnp.sign(bend) * jnp.where(crosses, _above(reach / jnp.abs(bend)), 0.5)
    # A class of weight 0 has a level of −∞.
    plain = (bend == 0) | jnp.isinf(level)
    return jnp.where(plain, straight, near), jnp.where(plain, 0, jnp.maximum(far, -near))


def _above(x: Array) -> Array:
    return erfc(x * 0.5**0.5) / 2


class _State(NamedTuple):
    chunk: Chunk
    noise: Noise
    sizes_done: int = 0


@dataclasses.dataclass(frozen=True)
class RiskJob(Job):
    """A unit of effort is one `n_train`. A `classifier` of None is the true mixture's own rule."""

    classifier: Classifier | None
    frame: Frame
    n_train: tuple[int, ...]
    balanced: bool

    @property
    def width(self) -> int:
        return width_within(_CELLS_IN_CACHE, self.frame.centers.size, most=4096)

    @property
    def bytes_per_run(self) -> int:
        return 128 * self.frame.centers.size + 16 * len(self.n_train)

    @property
    def workload(self) -> Workload:
        sizes = 1 if self.classifier is None else len(self.n_train)
        cells = sizes * self.frame.centers.size * len(self.frame.centers)
        return Workload(cells * _CORE_SECONDS_PER_CELL, sizes * _GPU_SECONDS_PER_SIZE)

    @property
    def averaged(self) -> tuple[str, ...]:
        return ("risk",)

    @property
    def kept(self) -> Mapping[str, int | None]:
        return {"risk": None}

    def start(self, chunk: Chunk) -> _State:
        return _State(chunk, _draws.draw_noise(chunk, self.frame, self._curved))

    def advance(self, state: _State, effort: int) -> Advance:
        if self.classifier is None:
            risks = [self._risk(state, 0)] * len(self.n_train)
        else:
            risks = [self._risk(state, n) for n in self.n_train[state.sizes_done :][:effort]]
        rows = np.stack(risks)
        if not np.isfinite(rows).all():
            raise InputError("mixture's lengths overflow: bring its centres and sigmas closer")
        done = state.sizes_done + len(rows)
        return Advance(
            state._replace(sizes_done=done), done / len(self.n_train), len(rows), {"risk": rows}
        )

    def finish(self, state: _State) -> Mapping[str, AnyArray]:
        return {}

    @property
    def _curved(self) -> bool:
        """Whether the rule gives the classes different variances."""
        if self.classifier is None:
            return bool(np.ptp(self.frame.sigmas))
        return self.classifier._fits_variances

    def _risk(self, state: _State, n_train: int) -> Array:
        frame, chunk = self.frame, state.chunk
        if self.classifier is None:
            truth = Model(frame.centers, frame.sigmas**2, frame.weights)
            model = jax.tree.map(lambda each: np.repeat(each[..., None], chunk.width, -1), truth)
        else:
            share = _draws.equal_counts if self.balanced else _draws.draw_counts
            counts = share(chunk, frame, n_train)
            scatter = _draws.draw_scatter(chunk, frame, counts) if self._curved else None
            model = _fit(self.classifier, frame, state.noise.errors, counts, scatter)
        return risk(model, frame, state.noise, curved=self._curved)


@compiled
def _fit(
    classifier: Classifier, frame: Frame, errors: Array, counts: Array, scatter: Array | None
) -> Model:
    spreads = frame.sigmas[:, None] / jnp.sqrt(jnp.maximum(counts, 1))
    means = frame.centers[..., None] + spreads[:, None] * errors
    statistics = Statistics(counts, means, scatter, frame.origin, frame.dim)
    estimate = functools.partial(classifier._estimate, xp=jnp)
    return jax.vmap(estimate, (Statistics(-1, -1, -1, None, None),), -1)(statistics)
