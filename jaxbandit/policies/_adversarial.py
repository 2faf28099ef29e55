"""What the adversarial policies share: importance-weighted totals for each arm."""

import abc

from jax import Array

from jaxbandit.policies._assumptions import UnitRewardPolicy
from jaxbandit.policies._sampling import SamplingPolicy, at_arm
from jaxbandit.policies._stats import Stats, WideSum, observed


class ImportanceWeightedPolicy(UnitRewardPolicy, SamplingPolicy):
    @abc.abstractmethod
    def _estimate(self, stats: Stats, reward: Array, chances: Array) -> Array:
        """What each arm's total would gain, had it been pulled with its chance."""

    def _leads(self, stats: Stats) -> Array:
        """Each arm's total less the largest. Differences stay accurate when totals are huge."""
        total, recent = stats.extra
        leads = (total - total.max(axis=0, keepdims=True)) + recent
        return leads - leads.max(axis=0, keepdims=True)

    def _started(self, stats: Stats) -> Stats:
        return stats.with_extra(WideSum.zeros(stats.counts.shape, stats.t.dtype))

    def _observed(self, stats: Stats, arm: Array, reward: Array) -> Stats:
        chances = self.probabilities(stats)
        estimate = self._estimate(stats, reward[None].astype(chances.dtype), chances)
        return observed(stats, arm, reward).with_extra(stats.extra.plus(at_arm(estimate, arm)))
