"""Policies that take the arms in turn: for ever, until they commit, or until one is left."""

import bisect
import dataclasses
import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import scale
from jaxbandit._core.users_code import overrides
from jaxbandit._engine.argmax import arm_numbers
from jaxbandit._protocol.index import IndexPolicy, Shortcuts
from jaxbandit._protocol.policy import Ticket
from jaxbandit._protocol.stats import Stats, blank_stats, can_be_late, pulls_made
from jaxbandit.bandits import Bandit
from jaxbandit.policies._ucb import radius


class Uniform(IndexPolicy):
    """Index −N: pull every arm once in a fresh random order, again and again.

    Assumes nothing of the rewards.

    Its regret after t steps is t times the mean gap.

    >>> Uniform()
    Uniform()
    """

    @property
    def unpulled_go_first(self) -> bool:
        """Its own index sees to that, and by the pulls made rather than the rewards delivered."""
        return "index" in overrides(self)

    @property
    def shortcuts(self) -> Shortcuts:
        return Shortcuts(statistics_only=True, rounds=math.inf)

    def index(self, stats: Stats) -> Array:
        return -pulls_made(stats)


class _Phase(NamedTuple):
    to_explore: Array  # rewards or pulls awaited: 0 at the step of the choice, and −1 from then on
    chosen: Array
    trial: Stats | None = None  # of the first mK pulls alone, if later ones can be delivered first


class ETC(IndexPolicy):
    """Cycle through the K arms `m` times, then keep the arm with the best mean at time mK.

    Assumes mK ≤ n.

    This is an A/B test with `m` pulls of each arm, whose winner is then shipped. A tie is broken
    uniformly, once. With late feedback it cycles on until its first mK pulls are all delivered, and
    commits on those alone. With `wait=False` it commits at time mK all the same, on the rewards
    that have arrived by then. Thuot, *Problème de bandit et clustering*, Algorithm 1.

    >>> ETC.tuned(gap=0.5, horizon=10_000)
    ETC(m=317)
    """

    m: int
    wait: bool = dataclasses.field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        self._require("m", checks.integer, 1, checks.MAX_HORIZON)
        self._require("wait", checks.flag)

    @classmethod
    def tuned(cls, gap: float, horizon: int, sigma: float = 1.0) -> "ETC":
        """For two arms with a known gap Δ: m = ⌈8σ² log(2n)/Δ²⌉, or n/2 if that is less.

        That m serves Thuot's proof, and explores far too long. For a gap of 0.35σ and 1,000 steps
        it is 497, with a regret of 174σ, where `ETC.best` has m = 59, and a regret of 29σ.
        """
        horizon = checks.horizon(horizon)
        ratio = checks.positive("sigma", sigma) / checks.positive("gap", gap)
        wanted = 8 * ratio * ratio * math.log(2 * horizon)
        return cls(max(1, math.ceil(min(wanted, horizon // 2))))

    @classmethod
    def best(cls, gap: float, horizon: int, sigma: float = 1.0) -> "ETC":
        """For two Gaussian arms with a known gap Δ: the m of least exact regret.

        That regret is Δ(m + (n − 2m) Φ(−Δ√(m/2)/σ)).

        >>> ETC.best(gap=0.35, horizon=1000)
        ETC(m=59)
        """
        horizon = checks.horizon(horizon)
        ratio = checks.positive("gap", gap) / checks.positive("sigma", sigma)

        def wrong_pulls(m: int) -> float:
            return m + (horizon - 2 * m) * math.erfc(ratio * math.sqrt(m) / 2) / 2

        # The regret is convex in m, so its least is where it first stops falling.
        sizes = range(1, horizon // 2)
        return cls(
            1 + bisect.bisect(sizes, False, key=lambda m: wrong_pulls(m + 1) >= wrong_pulls(m))
        )

    @property
    def unpulled_go_first(self) -> bool:
        return False

    @property
    def shortcuts(self) -> Shortcuts:
        return Shortcuts(rounds=self.m, waits=self.wait)

    def check_study(self, bandit: Bandit, horizon: int) -> None:
        most = max(1, horizon // bandit.n_arms)
        if self.m > most:
            raise InputError(
                f"{self!r} would never commit: it explores for m × {bandit.n_arms} arms = "
                f"{self.m * bandit.n_arms:,} steps, and the horizon is {horizon:,}. "
                f"Lower m to {most:,} or less, or raise the horizon."
            )

    def init_extra(self, stats: Stats) -> _Phase:
        # A study has float32 statistics only if its horizon fits in 32 bits, which a GPU prefers.
        whole = int if stats.t.dtype == jnp.float64 else jnp.int32
        waits = self.wait and can_be_late(stats)
        trial = blank_stats(stats.n_arms, stats.horizon, stats.t.dtype) if waits else None
        return _Phase(jnp.array(self.m * stats.n_arms, whole), jnp.int32(0), trial)

    def index(self, stats: Stats) -> Array:
        to_explore, chosen, trial = stats.extra
        counts, trial = pulls_made(stats), trial or stats
        arms = arm_numbers(counts)
        next_in_cycle = -(counts * len(counts) + arms.astype(counts.dtype))
        best_mean = jnp.where(trial.counts > 0, trial.means, -jnp.inf)
        kept = (arms == chosen).astype(counts.dtype)
        return jnp.where(to_explore > 0, next_in_cycle, jnp.where(to_explore == 0, best_mean, kept))

    def note(self, stats: Stats, arm: Array) -> Array:
        """Whether the pull's reward is awaited."""
        return (pulls_made(stats).min() < self.m) & (stats.extra.to_explore > 0) & self.wait

    def pulled(self, state: Stats, arm: ArrayLike) -> tuple[Stats, Ticket]:
        state, ticket = super().pulled(state, arm)
        phase = _committed(state.extra, ticket.arm)
        if not self.wait:
            phase = phase._replace(to_explore=jnp.maximum(phase.to_explore - 1, -1))
        return state.with_extra(phase), ticket

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> _Phase:
        to_explore, chosen, trial = (
            _committed(stats.extra, arm) if stats.note is None else stats.extra
        )
        counts = to_explore > 0 if stats.note is None else stats.note
        trial = trial and trial.after(jnp.where(counts, arm, -1), reward)
        return _Phase(jnp.where(counts, to_explore - 1, to_explore), chosen, trial)


def _committed(phase: _Phase, arm: Array) -> _Phase:
    """To `arm`, if its pull is the one of the choice."""
    is_choice = phase.to_explore == 0
    return _Phase(
        jnp.where(is_choice, -1, phase.to_explore),
        jnp.where(is_choice, arm, phase.chosen),
        phase.trial,
    )


class SuccessiveElimination(IndexPolicy):
    """Pull the surviving arms once each, in random order. Then drop for good every arm whose mean
    is more than 2σ√(2 log(1/δ)/N) below the best. By default δ = 1/n².

    Assumes σ-subgaussian rewards.

    Even-Dar, Mannor and Mansour, *Action Elimination and Stopping Conditions for the Multi-Armed
    Bandit and Reinforcement Learning Problems* (2006), with the confidence radius of `UCB`.

    >>> SuccessiveElimination(sigma=0.5)
    SuccessiveElimination(delta=None, sigma=0.5)
    """

    delta: float | None = None
    sigma: float = scale(default=1.0)

    def __post_init__(self) -> None:
        self._require("sigma", checks.positive)
        if self.delta is not None:
            self._require("delta", checks.fraction)

    @property
    def unpulled_go_first(self) -> bool:
        return False

    def index(self, stats: Stats) -> Array:
        return jnp.where(stats.extra, -stats.counts, -jnp.inf)

    def init_extra(self, stats: Stats) -> Array:
        return jnp.ones(stats.n_arms, bool)

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> Array:
        stats = stats.after(arm, reward)
        alive, counts, means = stats.extra, stats.counts, stats.means

        def largest(values: Array) -> Array:
            return jnp.where(alive, values, -jnp.inf).max()

        round_is_over = largest(counts) == -largest(-counts)
        beaten = largest(means) - means > 2 * radius(stats, self.delta, self.sigma)
        return alive & ~(round_is_over & beaten)
