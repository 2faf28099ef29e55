"""What the adversarial policies share: importance-weighted totals for each arm."""

import abc

from jax import Array

from jaxbandit.policies._assumptions import Assumption, UnitInterval
from jaxbandit.policies._sampling import SamplingPolicy, at_arm
from jaxbandit.policies._stats import Stats, WideSum


class ImportanceWeightedPolicy(SamplingPolicy):
    def init_extra(self, stats: Stats) -> WideSum:
        return WideSum.zeros(stats.counts.shape, stats.t.dtype)

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> WideSum:
        chances = self._chances_at_pull(stats)
        estimate = self._estimate(stats, reward.astype(chances.dtype), chances)
        return stats.extra.plus(at_arm(estimate, arm))

    @abc.abstractmethod
    def _estimate(self, stats: Stats, reward: Array, chances: Array) -> Array:
        """What each arm's total would gain, had it been pulled with its chance."""

    def _leads(self, stats: Stats) -> Array:
        """Each arm's total less the largest. Differences stay accurate when totals are huge."""
        total, recent = stats.extra
        leads = (total - total.max()) + recent
        return leads - leads.max()

    @property
    def _assumption(self) -> Assumption:
        return UnitInterval()
