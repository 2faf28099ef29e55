"""What a stretch of pulls pays, while the shares stay as they are. Runs are on the last axis."""

import abc
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._core.checks import Floats
from jaxbandit._core.types import Operand, PyTree
from jaxbandit._engine.batching import across_runs, per_run, spread
from jaxbandit._engine.binomial import binomial, multinomial
from jaxbandit._engine.compiling import compiled, unfused
from jaxbandit._engine.step import Streams
from jaxbandit._engine.streams import Stream
from jaxbandit._engine.variates import chi_square
from jaxbandit._protocol.bandit import Bandit, Instances, family_of
from jaxbandit._protocol.games import BanditGame
from jaxbandit.bandits import Empirical, Piecewise
from jaxbandit.experiments._evidence import Outcomes

_SINGLES_AT_ONCE = 4096  # so that Ctrl-C gets through
_MOST_COUNTED = 2**14  # arms × distinct rewards, for the same reason
_SINGLES_PER_BINOMIAL = 16
_NEVER = 2**62


class Payout(NamedTuple):
    """With the sum over the pulls of every arm's true mean, shape (K, W), and the regret."""

    outcomes: Outcomes
    mean_totals: Operand
    regret: Operand

    def merged(self, other: "Payout") -> "Payout":
        outcomes = self.outcomes.merged(other.outcomes)
        return Payout(outcomes, self.mean_totals + other.mean_totals, self.regret + other.regret)


class Traffic(abc.ABC):
    """The arms of a chunk's runs."""

    def __init__(self, bandit: Bandit, instances: Instances, streams: Streams) -> None:
        self._bandit, self._instances, self._streams = bandit, instances, streams

    def first_world(self) -> PyTree:
        return None

    @abc.abstractmethod
    def play(self, world: PyTree, shares: Array, t: int, end: int) -> tuple[PyTree, Payout, int]:
        """From pull `t` to `end`, or to an earlier pull, whose number it also gives."""


def kind_of_traffic(bandit: Bandit) -> type[Traffic]:
    is_empirical, traits = isinstance(bandit, Empirical), bandit.traits
    has_sums = traits.family in ("bernoulli", "gaussian") or is_empirical
    if not (has_sums and traits.kind in ("fixed", "prior", "piecewise")):
        return Singly
    return _Resampled if is_empirical and family_of(bandit) != "bernoulli" else _InSums


def _split(stream: Stream, shares: Array, t: Array, end: Array) -> tuple[Array, Stream]:
    """Each arm's pulls, and a fresh stream for each arm."""
    fresh = stream.at(t)
    sizes = multinomial(fresh, (end - t).astype(float), shares)
    return sizes, fresh.at(jnp.arange(len(shares))[:, None], 1)


def _at_fixed_means(outcomes: Outcomes, means: Array) -> Payout:
    regret = (outcomes.sizes * (means.max(axis=0) - means)).sum(axis=0)
    return Payout(outcomes, means * outcomes.sizes.sum(axis=0), regret)


class _InSums(Traffic):
    """Bernoulli and Gaussian rewards, whose sums are a draw or two."""

    def play(self, world: None, shares: Array, t: int, end: int) -> tuple[None, Payout, int]:
        bandit, (_, means, segments, _) = self._bandit, self._instances
        if isinstance(bandit, Piecewise) and segments is not None:
            ends = bandit.lengths.cumsum()
            segment = np.searchsorted(ends, t, side="right")
            means, end = segments[segment], min(end, int(ends[segment]))
        stds = None if family_of(bandit) == "bernoulli" else bandit.stds[:, None]
        means = np.broadcast_to(means, shares.shape)  # so that a prior needs no compilation
        return None, _sums(self._streams.game, shares, t, end, means, stds), end


@compiled
def _sums(
    stream: Stream, shares: Array, t: Array, end: Array, means: Array, stds: Array | None
) -> Payout:
    sizes, cells = _split(stream, shares, t, end)
    if stds is None:
        wins = binomial(cells, sizes, means)
        return _at_fixed_means(Outcomes.about(0, sizes, wins, wins), means)
    noise = stds * cells.normal(0, 0, jnp.float64) / jnp.sqrt(jnp.maximum(sizes, 1))
    squares = stds**2 * chi_square(unfused(stream.at(t, 1)), sizes - 1)
    return _at_fixed_means(Outcomes(sizes, means + noise, squares), means)


class _Samples(NamedTuple):
    """Each arm's observed rewards, less its commonest one. That is the `mode`, shape (K, 1).

    The others make up `rest` of them. Arm a's are `others[starts[a] : starts[a] + lengths[a]]`.
    Their distinct `values`, and the `chances` of those, have shape (distinct, K, 1).
    """

    modes: Operand
    rest: Operand
    others: Operand
    starts: Operand
    lengths: Operand
    values: Operand
    chances: Operand


@functools.lru_cache(maxsize=4)
def _samples_of(bandit: Empirical) -> _Samples:
    tallies = [np.unique(sample, return_counts=True) for sample in bandit.samples]
    modes = np.array([values[counts.argmax()] for values, counts in tallies])
    others = [(x - mode)[x != mode] for x, mode in zip(bandit.samples, modes, strict=True)]
    lengths, totals = (np.array(list(map(len, each))) for each in (others, bandit.samples))
    most = max(len(values) for values, _ in tallies)
    table: Floats = np.zeros((2, most * (most * len(modes) <= _MOST_COUNTED), len(modes), 1))
    for arm, (values, counts) in enumerate(tallies if table.size else ()):
        table[:, : len(values), arm, 0] = values - modes[arm], counts / totals[arm]
    # Padded to a power of two, so that samples of about the same size share a compilation.
    flat = np.resize(
        np.concatenate([*others, [0]]), max(1024, 1 << int(lengths.sum()).bit_length())
    )
    columns = (x[:, None] for x in (modes, lengths / totals, lengths.cumsum() - lengths, lengths))
    modes, rest, starts, lengths = columns
    return _Samples(modes, rest, flat, starts, lengths, *table)


class _Resampled(Traffic):
    """A long stretch counts each distinct reward. A short one draws all but the commonest."""

    def play(self, world: None, shares: Array, t: int, end: int) -> tuple[None, Payout, int]:
        samples, draw = _samples_of(self._bandit), _counted
        rest = max(float(samples.rest.max()), 1 / _NEVER)
        if not 0 < _SINGLES_PER_BINOMIAL * samples.values.size <= rest * (end - t):
            samples = samples._replace(values=None, chances=None)
            draw, end = _picked, min(end, t + int(_SINGLES_AT_ONCE / rest))
        return None, draw(self._streams.game, shares, t, end, self._instances.means, samples), end


@compiled
def _counted(
    stream: Stream, shares: Array, t: Array, end: Array, means: Array, samples: _Samples
) -> Payout:
    sizes, cells = _split(stream, shares, t, end)
    counts = multinomial(cells, sizes, samples.chances)
    sums, squares = ((counts * samples.values**power).sum(axis=0) for power in (1, 2))
    return _at_fixed_means(Outcomes.about(samples.modes, sizes, sums, squares), means)


@compiled
def _picked(
    stream: Stream, shares: Array, t: Array, end: Array, means: Array, samples: _Samples
) -> Payout:
    sizes, cells = _split(stream, shares, t, end)
    picks, fresh = binomial(cells, sizes, samples.rest), stream.at(t, 1)
    ends = picks.cumsum(axis=0)

    def pick(number: Array, totals: tuple[Array, Array]) -> tuple[Array, Array]:
        is_own = (ends - picks <= number) & (number < ends)
        start, length = ((is_own * x).sum(axis=0) for x in (samples.starts, samples.lengths))
        place = start + (unfused(fresh.uniform(number, 0, jnp.float64)) * length).astype(int)
        value = is_own * unfused(samples.others.at[place].get(mode="clip"))
        return totals[0] + value, totals[1] + value**2

    zeros = jnp.zeros_like(sizes)
    totals = lax.fori_loop(0, ends[-1].max().astype(int), pick, (zeros, zeros))
    return _at_fixed_means(Outcomes.about(samples.modes, sizes, *totals), means)


class Singly(Traffic):
    """Any other bandit's game is played pull by pull."""

    def first_world(self) -> PyTree:
        return _first_world(self._instances.game, self._streams.agent)

    def play(self, world: PyTree, shares: Array, t: int, end: int) -> tuple[PyTree, Payout, int]:
        (game, means, *_), end = self._instances, min(end, t + _SINGLES_AT_ONCE)
        streams = self._streams.game, self._streams.ties
        means = np.broadcast_to(means, shares.shape)
        world, paid = _played(game, world, streams, shares, t, end, means)
        return world, paid, end


@compiled
def _first_world(game: BanditGame, stream: Stream) -> PyTree:
    world = across_runs(lambda game, stream: game.init(stream), game, per_run(stream))
    return spread(world, len(stream.low))


@compiled
def _played(
    game: BanditGame,
    world: PyTree,
    streams: tuple[Stream, Stream],
    shares: Array,
    first: Array,
    end: Array,
    usual: Array,
) -> tuple[PyTree, Payout]:
    def pull(game: BanditGame, t: Array, state: PyTree, *fixed: PyTree) -> PyTree:
        (world, totals), ((for_game, for_arm), bounds, usual) = state, fixed
        uniform = for_arm.uniform(t, 0, jnp.float64) * bounds[-1]
        arm = unfused((bounds[:-1] <= uniform).sum().astype(jnp.int32))
        noise = game.deal(game.noise(for_game, t))
        means = usual if (now := game.means(world, t, noise)) is None else now
        world, reward = game.play(world, arm, t, noise)
        is_own = jnp.arange(len(bounds)) == arm
        surprise, regret = jnp.where(is_own, reward - usual, 0), is_own * (means.max() - means)
        terms = is_own, surprise, surprise**2, means, regret
        return world, jax.tree.map(jnp.add, totals, terms)

    fixed = per_run((streams, shares.cumsum(axis=0), usual))
    world, (*sums, mean_totals, regret) = spread(
        lax.fori_loop(
            first,
            end,
            lambda t, state: across_runs(pull, game, t, state, *fixed, like=state),
            per_run((world, (jnp.zeros_like(shares),) * 5)),
        ),
        shares.shape[-1],
    )
    return world, Payout(Outcomes.about(usual, *sums), mean_totals, regret.sum(axis=0))
