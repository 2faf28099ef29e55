"""Arms' true means, drawn from a posterior that shrinks them towards each other.

Observed means are more spread out than true ones. In a hierarchical model the true means come from
one law, whose own parameters are uncertain too. Those are put on a grid. Each run draws a point of
the grid, and then each arm's mean given that point and the arm's data. The vague priors are those
of Gelman and others, *Bayesian Data Analysis*, chapter 5.
"""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from scipy import special

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import AnyArray, Operand, PyTree
from jaxbandit._engine.streams import Stream
from jaxbandit._engine.variates import beta_draws
from jaxbandit._protocol.bandit import Bandit, Stored, description_of, game_of
from jaxbandit._protocol.games import BanditGame, Wrapped, per_arm
from jaxbandit.bandits import Bernoulli, Empirical, FromPrior, Gaussian

_GRID = 64


def posterior(
    bandit: Bernoulli | Empirical | Gaussian, sizes: np.ndarray, inflation: float
) -> Bandit:
    """The variance of each mean is `inflation` times what independent observations would give."""
    if isinstance(bandit, Bernoulli):
        wins, losses = (each * sizes / inflation for each in (bandit.means, 1 - bandit.means))
        prior = Partial(_draw_rates, *_beta_grid(wins, losses), wins, losses)
        return FromPrior(prior, "bernoulli", names=bandit.names)
    return ShiftedEmpirical(bandit, sizes, inflation)


def _beta_grid(wins: Floats, losses: Floats) -> tuple[Floats, Floats, Floats]:
    """Beta(a, b) laws of the rates, under a prior flat in a/(a + b) and in 1/√(a + b)."""
    log_odds = np.log((wins + 0.5) / (losses + 0.5))
    pooled = np.log((wins.sum() + 0.5) / (losses.sum() + 0.5))
    pooled_error = np.sqrt(1 / (wins.sum() + 0.5) + 1 / (losses.sum() + 0.5))
    # The centre is known to within the pooled error if the arms are alike, and far less if not.
    reach = np.arcsinh((np.ptp(log_odds) + 5) / pooled_error)
    steps = np.linspace(-reach, reach, 4 * _GRID)
    centre = special.expit(pooled + pooled_error * np.sinh(steps))[:, None]
    weight = np.geomspace(0.1, 1e4 * (wins + losses).max(), _GRID)
    a, b = centre * weight, (1 - centre) * weight
    logits = np.log(np.cosh(steps)[:, None] * centre * (1 - centre) / np.sqrt(weight))
    records, repeats = np.unique(np.stack([wins, losses], axis=1), axis=0, return_counts=True)
    for (won, lost), times in zip(records, repeats, strict=True):
        logits += times * (special.betaln(a + won, b + lost) - special.betaln(a, b))
    return cumulative(logits.ravel()), a.ravel(), b.ravel()


def _draw_rates(
    chances: Array, a: Array, b: Array, wins: Array, losses: Array, key: Array
) -> Array:
    stream = Stream.from_key(key)
    point = grid_point(chances, stream)
    return beta_draws(stream.at(1), a[point] + wins, b[point] + losses)


def normal_grid(means: Floats, errors: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Normal laws of the means, under a prior flat in their centre and in their spread."""
    spreads = np.geomspace(
        np.sqrt(errors.min()) / 100, 3 * (np.ptp(means) + np.sqrt(errors.max())), 4 * _GRID
    )
    weights = 1 / (errors + spreads[:, None] ** 2)
    total = weights.sum(axis=1)
    centres = weights @ means / total
    misfit = (weights * (means - centres[:, None]) ** 2 - np.log(weights)).sum(axis=1)
    return (
        cumulative(np.log(spreads) - (misfit + np.log(total)) / 2),
        spreads,
        centres,
        total**-0.5,
    )


def draw_means(grid: tuple[Array, ...], means: Array, errors: Array, key: Array) -> Array:
    stream = Stream.from_key(key)
    spread, centre, doubt = (values[grid_point(grid[0], stream)] for values in grid[1:])
    centre += doubt * stream.normal(1, 0, doubt.dtype)
    trust = spread**2 / (spread**2 + errors)
    noise = stream.normal(jnp.arange(len(means)), 1, doubt.dtype)
    return centre + trust * (means - centre) + jnp.sqrt(trust * errors) * noise


def cumulative(logits: Floats) -> Floats:
    return special.softmax(logits).cumsum()[:-1]


def grid_point(chances: Array, stream: Stream) -> Array:
    return jnp.searchsorted(chances, stream.uniform(0, 0, chances.dtype))


class _Shifted(Wrapped):
    shifts: Operand

    def play(self, world: None, arm: Array, t: Array, noise: PyTree) -> tuple[None, Array]:
        return None, self.game.play(world, arm, t, noise)[1] + per_arm(self.shifts, arm)


class ShiftedEmpirical(FromPrior):
    """An arm pays as it was observed to, moved so that its mean is the one drawn for the run."""

    def __init__(self, observed: Empirical | Gaussian, sizes: np.ndarray, inflation: float) -> None:
        self._observed = observed
        squares, freedom = sizes * observed.stds**2, sizes - 1
        if not squares.any():
            raise InputError(
                "No arm's rewards vary, so their noise is unknown. If they have none, give --truth "
                'observed (in Python, truth="observed").'
            )
        # A small sample's own variance is unreliable, so it leans on the pooled one.
        errors = (squares + 2 * squares.sum() / freedom.sum()) / (freedom + 2) / sizes
        errors *= inflation
        prior = Partial(draw_means, normal_grid(observed.means, errors), observed.means, errors)
        super().__init__(prior, "gaussian", observed.stds.max(), names=observed.names)
        self._stds, known = observed.stds, observed.traits
        self._traits = self._traits._replace(
            noise=known.noise, family=known.family, float32_steps=known.float32_steps
        )

    def _stored(self) -> Stored:
        return description_of(self._observed).stored

    def _game_at(
        self, means: AnyArray, dtype: np.dtype, mark: Callable[[AnyArray], Operand]
    ) -> BanditGame:
        shifts = (means.T - self._observed.means).T.astype(dtype)
        return _Shifted(game_of(self._observed, dtype), mark(shifts))
