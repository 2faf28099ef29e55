"""Procedures that stop once the evidence allows a chance of error of δ."""

import copy
from typing import Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit._parameters import later, scale
from jaxbandit._users_code import overrides
from jaxbandit.bandits import Bandit
from jaxbandit.bandits._internal import Support
from jaxbandit.identification import _evidence, _thresholds
from jaxbandit.identification._evidence import Arms, Meeting
from jaxbandit.identification._goal import Goal
from jaxbandit.identification._procedure import Procedure
from jaxbandit.identification._ranking import highest
from jaxbandit.montecarlo import apart
from jaxbandit.policies import Stats, argmax
from jaxbandit.policies._internal import arm_numbers

_IN_THE_PROOF = {"stop", "evidence", "required_evidence", "recommend", "goal"}


class FixedConfidence(Procedure):
    """Stops once the `evidence` for the best mean, against every other arm, is enough.

    A subclass needs only `sample`. The proved thresholds keep `delta` whatever it does.

    Args:
        delta: The chance of a wrong answer that is allowed.
        family: "bernoulli" for rewards in [0, 1], or "gaussian" for σ-subgaussian ones.
        sigma: The σ of the Gaussian family. A study takes it from the bandit, and `run` needs it.
        epsilon: An arm within this of the best is a right answer too.
        stopping: The threshold. "mixture" and "kaufmann-koolen" have a proof. "heuristic" has
            none, stops far sooner, and can err more often than `delta`.

    >>> class Leader(FixedConfidence):
    ...     def sample(self, stats, key):
    ...         return argmax(stats.means + 2 / jnp.sqrt(stats.counts), key)
    >>> Leader(delta=0.01)
    Leader(delta=0.01, family='bernoulli', stopping='mixture')
    """

    delta: float = 0.05
    family: str = "bernoulli"
    sigma: float = scale(default=1.0, unit="tails")
    epsilon: float = 0.0
    stopping: str = "mixture"

    def __post_init__(self) -> None:
        self._require("delta", _checks.fraction)
        _checks.choice("family", self.family, ("bernoulli", "gaussian"))
        self._require("sigma", _checks.positive)
        self._require("epsilon", _checks.real, 0)
        _checks.choice("stopping", self.stopping, _thresholds.STOPPINGS)
        if self.family == "gaussian" or _checks.is_traced((self.sigma, self.epsilon)):
            return
        if self.sigma != 1:
            raise InputError(
                f"sigma={self.sigma:g} would be ignored by the bernoulli family: leave it out, or "
                'use family="gaussian"'
            )
        if self.epsilon >= 1:
            raise InputError(f"epsilon must be below 1 for rewards in [0, 1], got {self.epsilon}")

    @property
    def goal(self) -> Goal:
        """An arm within `epsilon` of the best."""
        return Goal(epsilon=self.epsilon)

    def evidence(self, stats: Stats, arm: Array) -> Array:
        """Z(arm, a) for each a, shape (K,): the log-likelihood ratio against μₐ ≥ μ_arm + ε.

        For ε = 0 it is N d(m, u) + Nₐ d(mₐ, u), where d is the family's divergence and u is the
        pooled mean of the two. It is 0 where mₐ ≥ m + ε, and infinite for `arm` itself.
        """
        rivals = Arms.of(stats)
        own = rivals.at(arm)
        found = _evidence.evidence(own, rivals, self._meeting(own, rivals))
        return apart(jnp.where(arm_numbers(found) == arm, jnp.inf, found))

    def required_evidence(self, stats: Stats, counts: Array, others: Array) -> Array:
        """The threshold β for two arms that have `counts` and `others` pulls, which broadcast."""
        constant = vars(self).get("_constant")
        constant = self._constant_for(stats.n_arms) if constant is None else constant
        return _thresholds.threshold(self.stopping, self.family, constant, stats.t, counts, others)

    def stop(self, stats: Stats, key: Array) -> Array:
        """Whether Z(i, j) > β for each arm i of the answer and each arm j outside it."""

        def is_ahead(arm: Array) -> Array:
            required = self.required_evidence(stats, stats.counts[arm], stats.counts)
            return self.evidence(stats, arm) > required

        if self.goal.top == 1:
            return is_ahead(argmax(stats.means, key)).all()
        inside = highest(stats.means, self.goal.top, key)
        return (jax.vmap(is_ahead)(arm_numbers(inside)) | inside | ~inside[:, None]).all()

    def _meeting(self, high: Arms, low: Arms) -> Meeting:
        if self.family == "gaussian":
            return _evidence.gaussian_meeting(high, low, self.epsilon, self.sigma)
        if self._is_exact:
            return _evidence.bernoulli_meeting(high, low)
        return _evidence.tolerant_bernoulli_meeting(high, low, self.epsilon)

    @property
    def _is_exact(self) -> bool:
        """Whether ε is 0. That changes the formulas, so `_facing` settles it before a trace."""
        if "_was_exact" in vars(self):
            return vars(self)["_was_exact"]
        return not _checks.is_traced(self.epsilon) and self.epsilon == 0

    def _constant_for(self, n_arms: int) -> float:
        pairs = self.goal.top * (n_arms - self.goal.top)
        return _thresholds.constant(self.stopping, self.family, float(self.delta), pairs)

    def _facing(self, n_arms: int, cap: int, bandit: Bandit | None) -> Self:
        faced = copy.copy(super()._facing(n_arms, cap, bandit))
        if self.goal.threshold is not None and "stop" not in overrides(self):
            raise InputError(f"{self!r} has a threshold in its goal, so it needs its own stop")
        if self.goal.threshold is None:
            vars(faced)["_constant"] = self._constant_for(n_arms)
        vars(faced)["_was_exact"] = bool(self._is_exact)
        return faced

    def _objection(self, rewards: Support) -> str | None:
        if self.family == "gaussian" or Support(0, 1).contains(rewards):
            return None
        return f'needs {Support(0, 1)}. Use family="gaussian"'

    def _limits(self, seen: Support) -> Support:
        return Support() if self.family == "gaussian" else Support(0, 1)

    def _guarantee(self, bandit: Bandit | None) -> str:
        own = _IN_THE_PROOF.intersection(overrides(self))
        if self.stopping == "heuristic" and not own & {"stop", "required_evidence"}:
            return "heuristic"
        if own:
            return "unproved"
        if self.family == "gaussian" and bandit and bandit._subgaussian_scale > self.sigma:
            return "misspecified"
        return "proved"

    def _scratch(self, n_arms: int) -> int:
        return n_arms if self.goal.top == 1 else n_arms**2

    def _arguments(self) -> dict[str, object]:
        arguments = super()._arguments()
        if self.family != "gaussian":
            del arguments["sigma"]
        if self._is_exact:
            del arguments["epsilon"]
        return arguments


class RoundRobin(FixedConfidence):
    """Pulls the arms in turn: the sequential A/B test. With `top`, it finds that many best arms.

    >>> RoundRobin(delta=0.1).goal
    Goal(top=1, epsilon=0.0, threshold=None)
    """

    top: int = later(default=1, static=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("top", _checks.integer)

    @property
    def goal(self) -> Goal:
        """The `top` best arms, to within `epsilon`."""
        return Goal(self.top, self.epsilon)

    def sample(self, stats: Stats, key: Array) -> Array:
        """Arm t mod K."""
        return in_turn(stats)


def in_turn(stats: Stats) -> Array:
    return stats.t.astype(jnp.int32 if stats.t.dtype == jnp.float32 else int) % stats.n_arms
