"""What a policy may assume of a user's game, from a pilot that plays its arms at random."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import PyTree
from jaxbandit._engine.batching import (
    across_runs,
    as_dtypes_of,
    per_run,
    settled_state,
    spread,
    where_changed,
)
from jaxbandit._engine.compiling import compiled, digest_of_trace, on_host
from jaxbandit._engine.runner import Chunk
from jaxbandit._engine.streams import BLANK_STREAM, Stream
from jaxbandit._protocol.any_game import Game, as_observation
from jaxbandit._protocol.bandit import PILOT, Bandit, Piloted
from jaxbandit._protocol.games import BanditGame, Support
from jaxbandit._protocol.referee import Refereed, as_reward, played

_RUNS, _ROUNDS = 64, 64
_MOST_ROUNDS = 4096  # for a game whose first rewards are all alike, as when they come late


def _trial(
    game: Game, stream: Stream, n_arms: int, plays: int | None, rounds: int
) -> tuple[Array, ...]:
    """By round and play: the arms, their rewards, a second draw of those, and which count."""
    referee = Refereed(game, None)

    def round(state: PyTree, t: Array) -> tuple[PyTree, tuple[Array, ...]]:
        first = stream.cheap_bits(t) % n_arms
        arms = ((first + jnp.arange(plays or 1, dtype=first.dtype)) % n_arms).astype(jnp.int32)

        def tried(stream: Stream) -> tuple[PyTree, Array, Array]:
            after, answer = played(game, state, arms if plays else arms[0], stream)
            answer = answer if plays else as_reward(game, answer)[None]
            rewards, seen, _ = as_observation(answer, arms)
            return after, rewards.astype(float), seen

        after, rewards, seen = tried(stream.nearby(2 * t + 1))
        again = tried(stream.nearby(2 * t + 2))[1]
        is_over = referee.is_over(state)
        return after, (arms, rewards, again, seen if is_over is None else seen & ~is_over)

    def kept_in_form(state: PyTree, t: Array) -> tuple[PyTree, tuple[Array, ...]]:
        after, row = round(state, t)
        is_over, after = referee.is_over(state), as_dtypes_of(state, after)
        return after if is_over is None else where_changed(is_over, state, after), row

    steps = jnp.arange(rounds)
    start = settled_state(
        referee.init(stream).state, lambda x: round(x, steps[0])[0], f"{type(game).__name__}.play"
    )
    return lax.scan(kept_in_form, start, steps)[1]


@functools.partial(compiled, static_argnames=("n_arms", "plays", "rounds"))
def _trials(
    game: Game, chunk: Chunk, n_arms: int, plays: int | None, rounds: int
) -> tuple[Array, ...]:
    trial = functools.partial(_trial, n_arms=n_arms, plays=plays, rounds=rounds)
    return spread(across_runs(trial, game, per_run(chunk.streams())), chunk.width)


class PilotedGame(Piloted):
    """A game's rewards as a bandit's. An action is a list of `plays` arms, or with None one arm."""

    def __init__(self, game: Game, n_arms: int, plays: int | None) -> None:
        self._own, self._n_arms, self._plays = game, n_arms, plays
        self._run_pilot()

    def __repr__(self) -> str:
        return type(self._own).__name__

    def _trace_code(self) -> str:
        trial = functools.partial(_trial, n_arms=self._n_arms, plays=self._plays, rounds=_ROUNDS)
        with on_host():
            return digest_of_trace(trial, self._own, BLANK_STREAM)

    def _learn(self) -> None:
        n_arms, (arms, rewards, again) = self._n_arms, self._played(_ROUNDS)
        if not len(arms):
            raise InputError(f"{self!r} is done before its first round: mend its init or its done")
        if not np.ptp(rewards):
            arms, rewards, again = self._played(_MOST_ROUNDS)
        checks.array(f"The rewards of {self!r}", rewards)
        pulls = np.bincount(arms, minlength=n_arms)
        means = np.bincount(arms, rewards, n_arms) / np.maximum(pulls, 1)
        means[pulls == 0] = rewards.mean()
        freedom = max(len(arms) - np.count_nonzero(pulls), 1)
        # Rewards that do not vary still have a scale, in how far the arms lie apart.
        noise = np.sqrt(((rewards - means[arms]) ** 2).sum() / freedom) or np.ptp(means)
        # Two draws from one state differ by their noise alone, and share their mean.
        error = np.sqrt(np.mean((rewards - again) ** 2) / 2)
        size = np.sqrt(max(np.mean(rewards * again), 0))
        Bandit.__init__(
            self,
            means,
            np.full(n_arms, noise),
            None,
            Support.of(rewards),
            kind="changing",
            is_estimated=True,
            context=(context := context_shape(self._own, n_arms)),
            error_and_size=None if context is None else (error or noise, size),
            prefers_float64=context is not None,
        )

    def _played(self, rounds: int) -> list[np.ndarray]:
        trials = _trials(self._own, Chunk(PILOT, 0, _RUNS), self._n_arms, self._plays, rounds)
        *rows, counts = map(np.asarray, trials)
        return [row[counts] for row in rows]

    def _game(self, dtype: np.dtype) -> BanditGame:
        raise NotImplementedError("A referee plays the game itself")


def context_shape(game: Game, n_arms: int) -> tuple[int, ...] | None:
    """If it is one that a contextual policy can read: (d,) or (K, d)."""
    context = jax.eval_shape(lambda game: game.context(game.init(BLANK_STREAM.keys())), game)
    shape: tuple[int, ...] = getattr(context, "shape", ())
    return shape if len(shape) == 1 or (len(shape) == 2 and shape[0] == n_arms) else None
