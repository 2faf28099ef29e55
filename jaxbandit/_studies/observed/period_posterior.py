"""True means for each arm and period, drawn from a posterior that takes noise for noise.

A mean is its period's level, plus its arm's effect, plus a swing of that arm in that period. Each
of the three comes from a normal law whose spread is uncertain. The spreads of the effects and of
the swings are put on a grid, with even odds that there are no swings at all. A run draws a point of
the grid, and then the effects, the levels and the swings, each given those before.
"""

import copy
import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import special

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import Operand
from jaxbandit._data import Cells, precision_of_gaps
from jaxbandit._engine.batching import PerRun
from jaxbandit._engine.compiling import compiled, on_host
from jaxbandit._engine.runner import Chunk
from jaxbandit._engine.streams import Stream
from jaxbandit._families import Law
from jaxbandit._protocol.bandit import INSTANCE_CHANNEL, PILOT, Bandit, Instances
from jaxbandit._protocol.games import BanditGame
from jaxbandit._studies.observed.posterior import cumulative, draw_means, grid_point, normal_grid
from jaxbandit.bandits import Piecewise

_SWINGS, _EFFECTS = 32, 64  # points of the grid
_NEGLIGIBLE = 20  # in log-likelihood
_PRIOR_EVENTS = 20  # with which a cell's variance leans on its arm's
_PILOT_RUNS = 256
_MOST_ARMS, _MOST_CELLS = 500, 10**5


class _Fit(NamedTuple):
    """For one spread of the swings: independent estimates of K − 1 contrasts between the arms."""

    axes: Operand
    contrasts: Operand
    errors: Operand
    likelihood: Operand


class _Model(NamedTuple):
    """`means` and their squared `errors` are (periods, K). `fits` has an entry for each swing."""

    means: Operand
    errors: Operand
    chances: Operand
    swings: Operand
    effects: Operand
    fits: _Fit
    levels: tuple[Operand, ...]
    limits: tuple[float, float]


def posterior_of_periods(observed: Piecewise, cells: Cells, inflation: float) -> Bandit:
    if observed.n_arms > _MOST_ARMS or cells.sizes.size > _MOST_CELLS:
        raise InputError(
            f"A posterior takes at most {_MOST_ARMS} arms, and {_MOST_CELLS:,} periods × arms, and "
            f"here are {len(cells.sizes):,} × {observed.n_arms:,}: use longer periods or fewer "
            'arms, or --truth observed (in Python, truth="observed")'
        )
    are_coins = observed.traits.family == "bernoulli"
    errors = inflation * _variances(cells, are_coins) / cells.sizes
    limits = (0.0, 1.0) if are_coins else (-np.inf, np.inf)
    return UncertainPiecewise(_model(cells.means, errors, limits), observed)


def _variances(cells: Cells, are_coins: bool) -> Floats:
    """Of one reward. A cell's own would be 0 wherever it saw no success."""
    trials = cells.sizes.sum(axis=0)
    if not are_coins:
        return (trials * cells.variances + 2 * cells.variances.mean()) / (trials + 2)
    wins = cells.sizes * cells.means
    usual = (wins.sum(axis=0) + 1) / (trials + 2)
    weight = _PRIOR_EVENTS / np.minimum(usual, 1 - usual)
    rates = (wins + weight * usual) / (cells.sizes + weight)
    return rates * (1 - rates)


def _model(means: Floats, errors: Floats, limits: tuple[float, float]) -> _Model:
    typical, reach = np.sqrt(np.median(errors)), 3 * (np.ptp(means) + np.sqrt(errors.max()))
    effects = np.geomspace(np.sqrt(errors.min() / len(means)) / 100, reach, _EFFECTS)

    def fitted(swings: Floats) -> tuple[_Fit, Floats]:
        """With the log-likelihood of each swing and effect, under a prior flat in the effect."""
        fits = jax.tree.map(lambda *x: np.stack(x), *(_fit(means, errors + s**2) for s in swings))
        variances = fits.errors[:, None] + effects[:, None] ** 2
        misfits = (fits.contrasts[:, None] ** 2 / variances + np.log(variances)).sum(axis=-1)
        return fits, fits.likelihood[:, None] - misfits / 2 + np.log(effects)

    # Many periods pin the swings down, so a first grid only finds where to put the second.
    coarse = np.geomspace(typical / 100, reach, _SWINGS)
    likelihoods = special.logsumexp(fitted(coarse)[1], axis=1)
    likely = np.flatnonzero(likelihoods > likelihoods.max() - _NEGLIGIBLE)
    low, high = coarse.take([likely[0] - 1, likely[-1] + 1], mode="clip")
    edges = np.geomspace(low, high, _SWINGS)
    swings = np.append(0, np.sqrt(edges[1:] * edges[:-1]))
    prior = np.append(1, np.diff(np.arctan(edges / typical)) * 2 / np.pi)  # half Cauchy's law
    fits, logits = fitted(swings)
    logits += np.log(np.maximum(prior, 1e-300))[:, None]

    best = special.logsumexp(logits, axis=1).argmax()
    effect = fits.axes[best] @ fits.contrasts[best]
    levels = normal_grid(*_levels(means - effect, errors + swings[best] ** 2))
    return _Model(means, errors, cumulative(logits.ravel()), swings, effects, fits, levels, limits)


def _fit(means: Floats, variances: Floats) -> _Fit:
    """By weighted least squares, with the restricted likelihood of what is left over."""
    weights = 1 / variances
    leads = means - _levels(means, variances)[0][:, None]
    precisions, axes = (each[..., 1:] for each in np.linalg.eigh(precision_of_gaps(weights)))
    scores = (weights * leads).sum(axis=0) @ axes
    misfit = (weights * leads**2).sum() - (scores**2 / precisions).sum()
    volume = np.log(variances).sum() + np.log(weights.sum(axis=1)).sum() + np.log(precisions).sum()
    return _Fit(axes, scores / precisions, 1 / precisions, -(misfit + volume) / 2)


def _levels(means: Operand, variances: Operand) -> tuple[Operand, Operand]:
    """Each period's weighted mean, and its squared error."""
    errors = 1 / (1 / variances).sum(axis=1)
    return (means / variances).sum(axis=1) * errors, errors


def _draw(model: _Model, stream: Stream) -> Array:
    def shrunk(estimates: Operand, errors: Operand, spread: Array, part: int) -> Array:
        trust = spread**2 / (spread**2 + errors)
        places = jnp.arange(estimates.size).reshape(estimates.shape)
        noise = stream.at(part).normal(places, 0, trust.dtype)
        return trust * estimates + jnp.sqrt(trust * errors) * noise

    swing, effect = jnp.divmod(grid_point(model.chances, stream), len(model.effects))
    fit, spread = jax.tree.map(lambda each: each[swing], model.fits), model.swings[swing]
    effects = fit.axes @ shrunk(fit.contrasts, fit.errors, model.effects[effect], 1)
    estimates = _levels(model.means - effects, model.errors + spread**2)
    steady = effects + draw_means(model.levels, *estimates, stream.at(2).keys())[:, None]
    return jnp.clip(steady + shrunk(model.means - steady, model.errors, spread, 3), *model.limits)


@compiled
def _draws(model: _Model, chunk: Chunk) -> Array:
    return jax.vmap(_draw, (None, 0), -1)(model, chunk.streams().at(0, INSTANCE_CHANNEL))


class UncertainPiecewise(Piecewise):
    """Each run draws its own table of means. The attributes are averages over a pilot."""

    def __init__(self, model: _Model, observed: Piecewise) -> None:
        with on_host():
            pilot = np.asarray(_draws(model, Chunk(PILOT, 0, _PILOT_RUNS)))
        self._model, self._pilot = model, pilot.mean(axis=-1)
        self._pilot_gaps = (pilot.max(axis=1, keepdims=True) - pilot).mean(axis=-1)
        is_gaussian, self._names = observed.traits.family == "gaussian", observed.names
        self._law = Law("gaussian", observed.stds) if is_gaussian else Law("bernoulli")
        self._last_for(observed.lengths)

    def _last_for(self, lengths: np.ndarray) -> None:
        super().__init__(
            self._pilot[: len(lengths)],
            lengths,
            self._law.family,
            self._law.sigma,
            names=self._names,
        )
        self._gaps = np.average(self._pilot_gaps[: len(lengths)], 0, lengths)

    def _for_horizon(self, horizon: int) -> Bandit:
        shorter = copy.copy(self)
        shorter._last_for(self._lengths_within(horizon))
        return shorter

    def _arguments(self) -> dict[str, object]:
        return super()._arguments() | {"truth": "posterior"}

    def _instances(self, chunk: Chunk, dtype: np.dtype) -> Instances:
        tables = np.asarray(_draws(self._model, chunk))[: len(self._lengths)]
        game = dataclasses.replace(self._game(dtype), table=PerRun(tables))
        return Instances(game, np.average(tables, 0, self._lengths), tables)

    def _instance(self, key: Array, dtype: np.dtype) -> tuple[BanditGame, Array]:
        table = _draw(jax.tree.map(jnp.asarray, self._model), Stream.from_key(key))
        game = dataclasses.replace(self._game(dtype), table=table[: len(self._lengths)])
        return game, jnp.asarray(self.gaps, dtype)
