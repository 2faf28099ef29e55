"""Leaping for a monotone index.

A leap of j + 1 pulls is taken only if the leader would still be strictly ahead after each of its
next j rewards, however bad they are. The policy would then have made just those pulls, so the law
is that of stepping.
"""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, NoReturn, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.types import Operand
from jaxbandit._engine.argmax import arm_numbers, best_arm, quick_priorities
from jaxbandit._engine.compiling import compiled, on_host, unfused
from jaxbandit._engine.step import Streams
from jaxbandit._families import Sums
from jaxbandit._protocol.agents import as_traced
from jaxbandit._studies.regret.leaping.leader import LeaderLeapingJob, Leaper, Run, entry_of
from jaxbandit._studies.regret.study import Study
from jaxbandit.policies import IndexPolicy, Stats

_STAKE = 0.98  # the share of its lead that a run plans to use up in a leap
_HALVINGS = 10
_FAULTS: dict[str, Callable[[Floats], Floats]] = {
    "rises with an arm's count": lambda change: change,
    "falls as an arm's mean rises": np.negative,
    "depends on another arm's count": np.abs,
    "rises with another arm's mean": lambda change: change,
    "falls as t rises": np.negative,
}


class ArmStats(NamedTuple):
    """In place of `Stats`, some of the arms of a bandit of `n_arms`. Each may have its own t."""

    counts: Array
    means: Array
    t: Array
    horizon: Array
    n_arms: int

    def index_by(self, policy: IndexPolicy) -> Array:
        return jnp.broadcast_to(policy.index(cast(Stats, self)), self.counts.shape)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"A monotone index may read {', '.join(self._fields)}: not {name}")


class _IndexLeaper(Leaper):
    """A run's guide is the lead that its leader lost for each unit that its mean might fall."""

    policy: IndexPolicy
    horizon: Operand
    unit: Operand  # roughly that of the rewards

    def turn(self, run: Run, stop: Array, streams: Streams) -> Run:
        counts, sums, t, _, steepness = run
        n_arms, means = len(counts), unfused(sums / counts)

        def index(counts: Array, means: Array, t: Array) -> Array:
            return ArmStats(counts, means, t, self.horizon, n_arms).index_by(self.policy)

        scores = unfused(jnp.where(t < n_arms, counts == 0, index(counts, means, t)))
        leader = unfused(best_arm(scores, quick_priorities(streams.ties, run.clock, n_arms)))
        leads, of_leader = arm_numbers(counts) == leader, entry_of(leader)

        def lead_in(scores: Array) -> Array:
            return of_leader(scores) - unfused(jnp.where(leads, -jnp.inf, scores).max())

        count, total, lead = of_leader(counts), of_leader(sums), lead_in(scores)
        drift, slack = self.law.floor(of_leader)
        # A guess: j pulls lower the mean by (wear × j + slack √j)/count, or the bonus by as much.
        wear = jnp.abs(total / count - drift) + self.unit * lax.rsqrt(count)
        stake = jnp.minimum(_STAKE * lead * count / steepness, 1e150)
        guess = (2 * stake / (slack + jnp.sqrt(slack**2 + 4 * wear * stake))) ** 2
        j = unfused(jnp.where(guess > 1, jnp.minimum(jnp.floor(guess), stop - t - 1), 1))

        # Check it. The floor on the mean is monotone along the leap, so it is least at one end.
        low = total - slack * jnp.sqrt(jnp.maximum(j, 0))
        least = unfused(jnp.minimum(low / count, (low + j * drift) / (count + j)))
        worst = jnp.where(leads, counts + j, counts), jnp.where(leads, least, means)
        left = lead_in(unfused(index(*worst, jnp.where(leads, t, t + j))))
        is_safe = (t >= n_arms) & ((left > 0) | (n_arms == 1))
        pulls = unfused(jnp.minimum(1 + jnp.where(is_safe, j, 0), stop - t))

        after, stands = self.leapt(run, leader, pulls, streams)
        seen = (lead - left) * count / (wear * j + slack * jnp.sqrt(j))
        learns = stands & (t >= n_arms) & (j > 0) & ~jnp.isnan(seen)
        seen = jnp.clip(jnp.clip(seen, steepness / 2, steepness * 4), 1e-150, 1e150)
        return after._replace(guide=jnp.where(learns, seen, steepness))


@dataclasses.dataclass(frozen=True)
class IndexLeapingJob(LeaderLeapingJob):
    policy: IndexPolicy

    _first_guide = 1.0

    @property
    def steps_per_turn(self) -> float:
        n_arms = self.study.bandit.n_arms
        return 20 * (n_arms + 10) / (n_arms + 1)

    def _leaper(self, law: Sums) -> Leaper:
        bandit = self.study.bandit
        unit = float(bandit.stds.max() + bandit.gaps.max())
        return _IndexLeaper(law, as_traced(self.policy), float(self.study.horizon), unit)

    def _turns(self, means: Floats, noise: Floats) -> Floats:
        """Close arms take turns in short bursts, and equal ones may never stop."""
        horizon, ranked = float(self.study.horizon), np.sort(means, axis=0)
        best, rivals = ranked[-1], ranked[:-1]
        # A rival is pulled until its index, at its true mean, falls to that of the best arm.
        pulls = np.ones_like(rivals)
        for halving in range(1, _HALVINGS + 1):
            more = pulls * horizon ** (0.5**halving)
            own, other = _in_pairs(self.policy, self.study, more, rivals, horizon, best, horizon)
            pulls = np.where(own >= other, more, pulls)
        # The leader's lead is then about the last fall of its nearest rival's index, gap/pulls.
        # Leaps last while the worst rewards do not use that up, so their number grows as log t.
        is_bounded = self.study.bandit.traits.support.bounded
        wear = np.maximum(noise.max(axis=0), best * is_bounded)
        with np.errstate(divide="ignore", invalid="ignore"):
            crossover = np.fmin(pulls[-1] * wear / (best - rivals[-1]), horizon)
        return pulls.sum(axis=0) + crossover * (1 + np.log(horizon / np.maximum(crossover, 1)))


def check_monotone(policy: IndexPolicy, study: Study) -> None:
    """On a grid, which finds a promise that is plainly false."""
    counts = np.geomspace(1, study.horizon, 16)
    means = np.quantile(study.bandit.means, np.linspace(0, 1, 8))
    grid = np.ix_(counts, means, counts[::5], means[::2], np.maximum(counts, study.bandit.n_arms))
    values = np.where(grid[0] <= grid[-1], _in_pairs(policy, study, *grid)[0], np.nan)
    slack = 1e-9 * np.nanmax(np.abs(values), where=np.isfinite(values), initial=0)
    with np.errstate(invalid="ignore"):
        for axis, (fault, wrong_part) in enumerate(_FAULTS.items()):
            if (wrong_part(np.diff(values, axis=axis)) > slack).any():
                raise InputError(f"The index of {policy!r} {fault}: take away its @monotone")


def _in_pairs(policy: IndexPolicy, study: Study, *grid: ArrayLike) -> np.ndarray:
    """The indices of two arms, on the first axis. `grid` is a count and a mean of each, and t."""
    columns = np.array(np.broadcast_arrays(*grid), float)
    with on_host():
        found = _indices(policy, columns.reshape(5, -1), float(study.horizon), study.bandit.n_arms)
    return np.asarray(found).reshape(2, *columns.shape[1:])


def _pair_indices(policy: IndexPolicy, columns: Array, horizon: Array, n_arms: int) -> Array:
    def of_pair(column: Array) -> Array:
        return ArmStats(column[0:4:2], column[1:4:2], column[4], horizon, n_arms).index_by(policy)

    return jax.vmap(of_pair, 1, 1)(columns)


_indices = compiled(_pair_indices, static_argnames="n_arms")
