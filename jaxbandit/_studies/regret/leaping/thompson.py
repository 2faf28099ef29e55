"""Leaping for Thompson sampling, by thinning: skip to the next step that a rival might win.

Choose a level below the leader's posterior. A rival can win a step only if its draw is above that
level, or if the leader's is below it. Each of these events has a bound on its chance, which holds
throughout a leap. So a step is *flagged* with the sum of the bounds, and the number of steps before
a flag is geometric. A flag names one arm, in proportion to its bound, and *stands* with the true
chance over the bound. That arm is then drawn from its tail, and the others as usual.

If the leader's flag stands, the largest draw is pulled. If a rival's stands, that rival is pulled
only if its draw is the largest and the leader's is not below the level. In all other cases the
leader is pulled. So a rival is pulled with the chance that it wins while the leader is below the
level, plus the chance that it wins while the leader is not, which is as it should be.
"""

import dataclasses
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._core.checks import Floats
from jaxbandit._core.parameters import static
from jaxbandit._core.types import Operand
from jaxbandit._engine.argmax import arm_numbers, best_arm, clocks, quick_priorities
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.step import Streams
from jaxbandit._engine.streams import Stream
from jaxbandit._families import FAMILIES, Given, Sums, Tails
from jaxbandit._protocol.agents import as_traced
from jaxbandit._protocol.capabilities import capabilities
from jaxbandit._protocol.stats import from_totals
from jaxbandit._studies.regret.leaping.leader import LeaderLeapingJob, Leaper, Run, entry_of

_QUIET, _DEPTH, _THINNING, _FLAG, _DRAWS, _REWARD = range(6)  # the uses of a turn's noise
_DOUBT = 2.0  # the leader has the highest posterior, less so many deviations


class _Guide(NamedTuple):
    """`rate` is the rivals' recent chance of a flag."""

    leader: Operand
    rate: Operand


class _Plan(NamedTuple):
    """For the next `length` steps, each arm's bound on the chance that it is beyond the `level`."""

    length: Array
    level: Array
    bounds: Array


class _ThompsonLeaper(Leaper):
    family: str = static()
    given: Given
    opens: bool = static()  # with a pull of each arm

    def turn(self, run: Run, stop: Array, streams: Streams) -> Run:
        leader, rate = run.guide
        noise = unfused(streams.agent.at(run.clock, jnp.arange(6)))
        noises = [Stream(*words) for words in zip(*noise, strict=True)]
        plan = self._plan(run)
        total = unfused(plan.bounds.sum())
        is_thinned = (total < 1) & ~self._is_opening(run)
        quiet = jnp.floor(jnp.log(noises[_QUIET].as_uniform()) / jnp.log1p(-total))
        quiet = jnp.where(is_thinned, jnp.where(total > 0, quiet, jnp.inf), 0)
        room = jnp.minimum(plan.length, stop - run.t)
        after, stands = self.leapt(run, leader, unfused(jnp.minimum(quiet, room)), streams)

        arm = unfused(self._choice(after, plan, is_thinned, noises, streams.ties))
        steps = unfused(stands & (quiet < room))
        reward = self.law.single(noises[_REWARD], entry_of(arm))
        after = after.after(arm, jnp.where(steps, 1.0, 0), unfused(jnp.where(steps, reward, 0)))

        pair = (jnp.stack([entry_of(each)(x) for each in (arm, leader)]) for x in after[:2])
        own, leaders = self._posterior(*pair).below(_DOUBT)
        rivals = unfused(jnp.where(arm_numbers(plan.bounds) == leader, 0, plan.bounds).sum())
        rivals = jnp.clip(jnp.where(rivals < 1, rivals, 1), rate / 4, rate * 16)
        guide = _Guide(
            jnp.where(steps & ~(own <= leaders), arm, leader),
            jnp.where(stands & (room > 0), jnp.maximum(jnp.sqrt(rate * rivals), 1e-15), rate),
        )
        return after._replace(guide=guide)

    def _plan(self, run: Run) -> _Plan:
        """Any length and level that follow from the past are right. These balance three rates:
        of the rivals' flags, of the leader's, and of leaps that run out.
        """
        leader, rate = run.guide
        length = jnp.clip(jnp.floor(0.8 / rate), 1, run.t + 1)
        of_leader, pulls = entry_of(leader), jnp.stack([0, length - 1])
        drift, slack = self.law.floor(of_leader)
        sums = of_leader(run.sums) - slack * jnp.sqrt(length - 1) + pulls * drift
        worst = unfused(self._posterior(of_leader(run.counts) + pulls, sums).lowest())
        level = unfused(worst.below(jnp.sqrt(jnp.maximum(-2 * jnp.log(rate), 1))))
        above = self._posterior(run.counts, run.sums).tail(level, 1)
        bounds = jnp.where(arm_numbers(above) == leader, unfused(worst.tail(level, -1)), above)
        return _Plan(length, level, unfused(bounds))

    def _choice(
        self, run: Run, plan: _Plan, is_flagged: Array, noises: list[Stream], ties: Stream
    ) -> Array:
        """The arm of a flagged step, or else of an ordinary one."""
        leader, laws = run.guide.leader, self._posterior(run.counts, run.sums)
        shares = (plan.bounds / unfused(plan.bounds.sum())).astype(jnp.float32)
        flag = unfused(jnp.argmax(clocks(shares, noises[_FLAG].keys())).astype(jnp.int32))
        of_flag, side = entry_of(flag), jnp.where(flag == leader, -1, 1)
        # A point under the tangent exponential, kept with the density over that tangent, has the
        # tail's law. The same uniform thins from the plan's bound to the tangent's mass.
        law = self._posterior(of_flag(run.counts), of_flag(run.sums))
        steepness, depth = -side * law.slope(plan.level), -jnp.log(noises[_DEPTH].as_uniform())
        point = unfused(plan.level + side * depth / steepness)
        mass = law.density(point) / (steepness * noises[_DEPTH].as_uniform())
        stands = noises[_THINNING].as_uniform() * of_flag(plan.bounds) < mass

        draws = laws.draws(noises[_DRAWS], self.given.prior is None)
        draws = jnp.where(is_flagged & (arm_numbers(draws) == flag), point, draws)
        draws = unfused(jnp.where(self._is_opening(run), run.counts == 0, draws))
        best = best_arm(draws, quick_priorities(ties, run.clock, len(draws)))
        is_upset = (best == flag) & (entry_of(leader)(draws) >= plan.level)
        return jnp.where(~is_flagged | (stands & ((flag == leader) | is_upset)), best, leader)

    def _is_opening(self, run: Run) -> Array:
        return self.opens & (run.t < len(run.counts))

    def _posterior(self, counts: Array, sums: Array) -> Tails:
        family, stats = FAMILIES[self.family], from_totals(counts, sums, counts, counts, None)
        assert family.tails is not None
        return family.tails(*family.posterior(stats, self.given))


@dataclasses.dataclass(frozen=True)
class ThompsonLeapingJob(LeaderLeapingJob):
    _first_guide = _Guide(np.int32(0), 1.0)

    @property
    def steps_per_turn(self) -> float:
        n_arms, is_gaussian = self.study.bandit.n_arms, self._model[0] == "gaussian"
        return (15 if is_gaussian else 5) * (n_arms + 15) / (n_arms + 1)

    def _leaper(self, law: Sums) -> Leaper:
        family, given = self._model
        opens = given.prior is None and not FAMILIES[family].proper
        return _ThompsonLeaper(law, family, as_traced(given), opens)

    def _turns(self, means: Floats, noise: Floats) -> Floats:
        """Several for each pull of a rival, and those that the worst rewards cut short."""
        (family, given), horizon = self._model, self.study.horizon
        ranked = np.sort(means, axis=0)
        best, rivals = np.broadcast_arrays(ranked[-1], ranked[:-1])
        kl = np.minimum(
            FAMILIES[family].divergence(rivals, best, best - rivals) / given.sigma**2, 9
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            pulls = (np.log1p(horizon * kl) / kl).sum(axis=0)
            if family == "gaussian":
                return 9 * pulls
            return 5 * pulls + 15 * np.log(horizon) * best[-1] / (best - rivals)[-1]

    @property
    def _model(self) -> tuple[str, Given]:
        posterior = capabilities(self.policy).shortcuts.posterior
        assert posterior is not None
        return posterior[0], Given(*posterior[1:])
