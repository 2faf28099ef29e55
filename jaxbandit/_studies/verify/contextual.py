"""Linear bandits and logs: the ellipsoid that OFUL trusts, and what IPS estimates."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array
from jax.typing import ArrayLike
from scipy import special

from jaxbandit import contextual
from jaxbandit._core.types import Operand
from jaxbandit._results import exact_interval
from jaxbandit._studies.regret import simulate
from jaxbandit._studies.verify.rows import MISS, Findings, Measured, at_most, check, equal, mean

_THETA, _SIGMA, _DELTA, _RIDGE, _HORIZON = np.array([0.6, 0.8]), 0.5, 0.2, 0.01, 200


class _Watch(NamedTuple):
    """Beside the policy's own state: V summed plainly, and the worst seen so far of each claim."""

    own: contextual.Ridge
    gram: Array
    has_left: Array
    misfit: Array


class _Watched(contextual.ContextualPolicy):
    policy: contextual.OFUL

    def init(self, n_arms: int, dim: int, horizon: ArrayLike) -> _Watch:
        own = self.policy.init(n_arms, dim, horizon)
        return _Watch(own, _RIDGE * jnp.eye(dim), jnp.array(False), jnp.zeros(()))

    def select(self, state: _Watch, context: ArrayLike, key: Array) -> Array:
        return self.policy.select(state.own, context, key)

    def update(self, state: _Watch, context: Operand, arm: Operand, reward: ArrayLike) -> _Watch:
        own = self.policy.update(state.own, context, arm, reward)
        gram = state.gram + jnp.outer(context[arm], context[arm])
        error, radius = own.theta[0] - _THETA, self.policy.radius(own)[0]
        growth = (gram[0, 0] * gram[1, 1] - gram[0, 1] ** 2) / _RIDGE**2
        stated = _SIGMA * jnp.sqrt(jnp.log(growth / _DELTA**2)) + math.sqrt(_RIDGE)
        has_left = state.has_left | (error @ gram @ error > radius**2)
        return _Watch(own, gram, has_left, jnp.maximum(state.misfit, abs(radius / stated - 1)))


@check(
    "The confidence ellipsoid of a linear bandit",
    f"OFUL for {_HORIZON} rounds on three fresh unit vectors, with θ = (0.6, 0.8), σ = {_SIGMA}, "
    f"λ = {_RIDGE} and δ = {_DELTA} (Abbasi-Yadkori, Pál and Szepesvári, 2011).",
)
def ellipsoid(effort: int) -> Findings:
    policy = _Watched(contextual.OFUL(_SIGMA, _DELTA, 1.0, _RIDGE, shared=True))
    runs, world = 2048 * effort, contextual.Shared(_THETA, 3, _SIGMA)
    record = {"has_left": lambda state: state.has_left, "misfit": lambda state: state.misfit}
    study = simulate(world, policy, _HORIZON, runs, times=[], record=record, progress=False)
    count = round(runs * study.has_left.item())
    left = Measured(count / runs, *exact_interval(count, runs, 1 - MISS))
    text = "P(‖θ̂ − θ‖ > α in the norm of V, at any time) ≤ δ"
    yield at_most("OFUL's ellipsoid", text, left, _DELTA)
    text = "α is σ√(log(det V/λᵈ) + 2 log(1/δ)) + √λ S, to this relative error"
    yield at_most("OFUL's ellipsoid", text, study.misfit.item(), 1e-9)


@check(
    "Inverse propensity scoring",
    "Logs of 400 rows. A context x is uniform on [−1, 1], arm 1 is logged with probability "
    "sigmoid(2x), and the arms pay 1 with probabilities ½ and (1 − x)/2. The target takes arm 1 "
    "where x < 0, so it is worth 5/8.",
)
def propensity_scoring(effort: int) -> Findings:
    rng, rows, estimates = np.random.default_rng(0), 400, []
    for _ in range(40 * effort):
        x = rng.uniform(-1, 1, rows)
        arm = rng.random(rows) < special.expit(2 * x)
        click = rng.random(rows) < np.where(arm, (1 - x) / 2, 0.5)
        chance = special.expit(np.where(arm, 2 * x, -2 * x))
        frame = pd.DataFrame({"arm": 1 * arm, "click": click, "p": chance})
        table = contextual.Log(frame, "arm", "click", "p").evaluate(1 * (x < 0))
        estimates.append([*table.estimate[["ips", "dr"]], rows * table.se["ips"] ** 2])
    ips, robust, variance = np.transpose(estimates)
    yield equal("IPS", "The mean of wr is unbiased for the target's mean reward", mean(ips), 5 / 8)
    # E (wr)² = ½ ∫₀¹ (1 + x/2)(1 + e²ˣ) dx, since either arm has 1/p = 1 + exp(2|x|) there.
    stated = (5 * math.e**2 + 7) / 16 - (5 / 8) ** 2
    yield equal("IPS", "n times its squared error is unbiased for Var(wr)", mean(variance), stated)
    text = "It is unbiased too, with a wrong reward model that was fitted on other rows"
    yield equal("Doubly robust", text, mean(robust), 5 / 8)


CHECKS = (ellipsoid, propensity_scoring)
