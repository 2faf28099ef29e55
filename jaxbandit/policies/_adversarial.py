"""Policies for rewards that an adversary chooses. They weigh each reward by its pull's chance."""

import abc
import dataclasses
import math
from typing import Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit._core import checks
from jaxbandit._engine.accumulators import WideSum
from jaxbandit._protocol.index import Shortcuts
from jaxbandit._protocol.policy import UNIT_INTERVAL, Assumption
from jaxbandit._protocol.stats import Stats, at_arm
from jaxbandit.policies._forgetting import tuning
from jaxbandit.policies._sampling import SamplingPolicy


class _Adversarial(SamplingPolicy):
    @property
    def assumption(self) -> Assumption:
        return UNIT_INTERVAL

    def note(self, stats: Stats, arm: Array) -> Array | None:
        """The chance with which `arm` was pulled."""
        return at_arm(self.probabilities(stats), arm).sum()

    def _chances_at_pull(self, stats: Stats) -> Array:
        """For the pulled arm. A late reward is weighted by the chance that its pull then had."""
        if stats.note is None:
            return self.probabilities(stats)
        return jnp.full_like(stats.counts, stats.note)


class ImportanceWeightedPolicy(_Adversarial):
    @property
    def shortcuts(self) -> Shortcuts:
        def chances(stats: Stats) -> Array:
            return self.probabilities(
                stats.with_extra(WideSum(stats.extra, jnp.zeros_like(stats.extra)))
            )

        return Shortcuts(chances=chances, weighted=self._estimate)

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


class Exp3(ImportanceWeightedPolicy):
    """Pull arms with probabilities p = (1 − γ) w/Σw + γ/K. Reward x multiplies its arm's weight by
    exp(γx/(Kp)). By default γ = min(1, √(K log K/((e − 1)n))).

    Assumes rewards in [0, 1], which an adversary may choose.

    Auer, Cesa-Bianchi, Freund and Schapire, *The Nonstochastic Multiarmed Bandit Problem* (2002).
    With a learning rate `eta`, it is the Exp3 of Lattimore and Szepesvári, *Bandit Algorithms*
    (2020), chapter 11: the weight is multiplied by exp(−η(1 − x)/p), and γ is 0 unless you give it.
    Their η = √(2 log K/(Kn)) keeps the regret below √(2nK log K).

    >>> Exp3(gamma=0.2), Exp3(eta=0.05)
    (Exp3(gamma=0.2), Exp3(gamma=None, eta=0.05))
    """

    gamma: float | None = None
    eta: float | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.gamma is not None:
            self._require("gamma", checks.share)
        if self.eta is not None:
            self._require("eta", checks.positive)

    def _gamma(self, stats: Stats) -> Array | float:
        if self.gamma is not None or self.eta is not None:
            return 0.0 if self.gamma is None else self.gamma
        n_arms = stats.n_arms
        return jnp.minimum(1, jnp.sqrt(n_arms * math.log(n_arms) / (math.e - 1) / stats.horizon))

    def _weights(self, stats: Stats) -> Array:
        gamma, n_arms = self._gamma(stats), stats.n_arms
        weights = jnp.exp((gamma / n_arms if self.eta is None else self.eta) * self._leads(stats))
        return (1 - gamma) * weights / weights.sum() + gamma / n_arms

    def _estimate(self, stats: Stats, reward: Array, chances: Array) -> Array:
        return (reward if self.eta is None else reward - 1) / chances


class Exp3IX(ImportanceWeightedPolicy):
    """Pull arms with probabilities p proportional to exp(−ηL). Reward x adds (1 − x)/(p + γ) to
    its arm's L. By default η = √(2 log K/(Kn)) and γ = η/2.

    Assumes rewards in [0, 1], which an adversary may choose.

    Neu, *Explore no more: Improved high-probability regret bounds for non-stochastic bandits*
    (2015).

    >>> Exp3IX(eta=0.05)
    Exp3IX(eta=0.05, gamma=None)
    """

    eta: float | None = None
    gamma: float | None = None

    def __post_init__(self) -> None:
        for name in ("eta", "gamma"):
            if getattr(self, name) is not None:
                self._require(name, checks.positive)

    def _eta(self, stats: Stats) -> Array | float:
        n_arms = stats.n_arms
        return (
            jnp.sqrt(2 * math.log(n_arms) / n_arms / stats.horizon)
            if self.eta is None
            else self.eta
        )

    def _weights(self, stats: Stats) -> Array:
        return jnp.exp(self._eta(stats) * self._leads(stats))

    def _estimate(self, stats: Stats, reward: Array, chances: Array) -> Array:
        gamma = self._eta(stats) / 2 if self.gamma is None else self.gamma
        return (reward - 1) / (chances + gamma)


class TsallisINF(ImportanceWeightedPolicy):
    """Pull arms with probabilities p = 4/(η(L − z))², where η = 2/√(t + 1) and z makes them add up
    to 1. Reward x adds (1 − x)/p to its arm's L.

    Assumes rewards in [0, 1], which an adversary may choose.

    Zimmert and Seldin, *Tsallis-INF: An Optimal Algorithm for Stochastic and Adversarial Bandits*
    (2021), with α = 1/2 and importance-weighted losses.

    >>> TsallisINF()
    TsallisINF()
    """

    def _weights(self, stats: Stats) -> Array:
        lags = -self._leads(stats) / jnp.sqrt(stats.t + 1)

        # Newton's method on (Σp)^(−1/2), which is concave and nearly linear in the shift.
        def improve(_: int, shift: Array) -> Array:
            roots = 1 / (shift + lags)
            total = (roots**2).sum()
            return shift + total * (jnp.sqrt(total) - 1) / (roots**3).sum()

        steps = 4 + len(lags).bit_length() // 3
        return (jax.lax.fori_loop(0, steps, improve, jnp.ones((), lags.dtype)) + lags) ** -2

    def _estimate(self, stats: Stats, reward: Array, chances: Array) -> Array:
        return (reward - 1) / chances


class Exp3S(_Adversarial):
    """Pull arms with probabilities p = (1 − γ) w/Σw + γ/K. Reward x multiplies its arm's weight by
    exp(γx/(Kp)), and every weight then gains eα/K times their old sum.

    Assumes rewards in [0, 1], which an adversary may choose.

    Auer, Cesa-Bianchi, Freund and Schapire, *The Nonstochastic Multiarmed Bandit Problem* (2002).

    >>> Exp3S.tuned(horizon=5000, n_changes=4, n_arms=3).alpha
    0.0002
    """

    gamma: float
    alpha: float

    def __post_init__(self) -> None:
        self._require("gamma", checks.share)
        self._require("alpha", checks.real, 0, 1)

    @classmethod
    def tuned(cls, horizon: int, n_changes: int, n_arms: int) -> Self:
        """α = 1/n, and γ = min(1, √(K(Υ log Kn + e)/((e − 1)n))) for Υ changes."""
        n, changes, k = tuning(horizon, n_changes, n_arms)
        return cls(
            min(1, math.sqrt(k * (changes * math.log(k * n) + math.e) / (math.e - 1) / n)), 1 / n
        )

    def init_extra(self, stats: Stats) -> Array:
        return jnp.full_like(stats.counts, 1 / stats.n_arms)  # weights that add up to 1

    def update_extra(self, stats: Stats, arm: Array, reward: Array) -> Array:
        gain = at_arm(reward.astype(stats.extra.dtype) / self._chances_at_pull(stats), arm)
        weights = stats.extra * jnp.exp(self.gamma / stats.n_arms * gain)
        weights += math.e * self.alpha / stats.n_arms
        return weights / weights.sum()

    def _weights(self, stats: Stats) -> Array:
        return (1 - self.gamma) * stats.extra + self.gamma / stats.n_arms
