"""`tune`: follow the gradient of regret, and then judge the policy on fresh runs."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError, warn
from jaxbandit._core.users_code import overrides
from jaxbandit._engine import runner
from jaxbandit._engine.compiling import on_host
from jaxbandit._engine.runner import Moments, Plan, progress_bar
from jaxbandit._protocol.bandit import for_horizon
from jaxbandit._protocol.environment import as_bandit
from jaxbandit._protocol.feedback import Feedback
from jaxbandit._protocol.policy import AnyPolicy
from jaxbandit._results import Comparison, paired, style
from jaxbandit._studies.regret import RegretResult, simulate
from jaxbandit._studies.tuning.fields import Fields, clearly_better
from jaxbandit._studies.tuning.gradient import TEAM, GradientJob
from jaxbandit.bandits import Bandit, Environment, RewardTable
from jaxbandit.policies import Floored, Thompson

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from optax import GradientTransformation

_USE_SWEEP = "Use jb.sweep, which simulates a grid of values."
_LEARNING_RATE = 0.4  # at first: a step changes a positive field by up to about 40%
_SURVEY_RUNS = 4  # times the runs of a step
_IMPOSSIBLE = 7  # standard errors
_NOTABLE = 0.1  # of the regret, for a step of 1 in a field's logarithm


@dataclasses.dataclass(frozen=True, repr=False)
class Tuned:
    """What `tune` returns.

    `policy` is the tuned policy. `result` is its study on fresh runs, and `before` is that of the
    first policy on the same runs. `history` has a row for each step, with the value of each field,
    the `regret` of that step's runs, and each field's `NAME_gradient` and `NAME_gradient_se`.
    """

    policy: Any  # of the class that was given
    result: RegretResult
    before: RegretResult
    history: pd.DataFrame

    def gain(self, level: float = 0.95) -> Comparison:
        """The regret before less the regret after, paired by run: positive if tuning helped."""
        saved = (self.before.final_regret.values - self.result.final_regret.values)[0]
        return paired(saved, level, float(np.abs(saved).max()))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the regret at each step of the tuning, and return the axes."""
        ax = style.axes(
            ax, "step of the tuning", self.result.regret.long_name, "Regret at the horizon"
        )
        handles = ax.plot(self.history.regret, label="each step's runs", **style.line(0))
        fresh = float(self.result.regret[0, -1])
        handles.append(ax.axhline(fresh, label="the tuned policy, on fresh runs", **style.line(1)))
        style.legend(ax, handles)
        return ax

    def __repr__(self) -> str:
        gain, lines = self.gain(), [f"Regret on {self.result.data.sizes['run']:,} fresh runs:"]
        for study in (self.before, self.result):
            row = study.summary().iloc[0]
            lines.append(f"  {row.regret:.4g} ± {row.se:.2g} for {row.name}")
        lines.append(f"Tuning saved {gain.difference:.4g} ({gain.low:.4g} to {gain.high:.4g}).")
        return "\n".join(lines)


def tune(
    bandit: Bandit | Environment,
    policy: AnyPolicy,
    horizon: int,
    parameters: Sequence[str] | None = None,
    seed: int = 0,
    *,
    steps: int = 80,
    runs_per_step: int = 256,
    runs: int = 1024,
    optimizer: "GradientTransformation | None" = None,
    batch: int = 1,
    delay: ArrayLike = 0,
    workers: int | None = None,
    progress: bool | None = None,
) -> Tuned:
    """Fit a policy's float fields, so that its regret on `bandit` at this horizon is least.

    The policy must have `probabilities(state)`, or `probabilities(state, context)`, from which its
    arms are drawn. The gradient is the score function's, with a baseline: see the manual. After a
    quarter of the steps it tries values far away in each field, and jumps if one is clearly better.
    The minimum may still be a local one. On a `FromPrior` bandit, it fits the policy to the prior.
    It runs on the CPU.

    Args:
        parameters: The fields to fit, by default every float. One that starts positive stays so,
            and moves by its logarithm. None leaves the range that the policy's checks allow.
        steps, runs_per_step: The gradient steps, and the new runs for each.
        runs: The fresh runs that judge the outcome.
        optimizer: An optax optimiser with no line search. By default Adam, with a rate that falls
            from 0.4 to 0.
        seed, batch, delay, workers, progress: As for `simulate`.

    >>> import jaxbandit as jb
    >>> bandit, hot = jb.bandits.Bernoulli([0.8, 0.2]), jb.policies.Softmax(temperature=1.0)
    >>> tuned = jb.tune(bandit, hot, horizon=50, parameters=["temperature"])
    >>> tuned.policy.temperature < 0.5, tuned.result.regret.dims
    (True, ('policy', 't'))
    """
    horizon, steps = checks.horizon(horizon), checks.integer("steps", steps, most=10**6)
    teams = max(2, math.ceil(checks.integer("runs_per_step", runs_per_step) / TEAM))
    arms, feedback = for_horizon(as_bandit(bandit), horizon), Feedback.checked(batch, delay)
    _require_tunable(arms, policy)
    policy = policy.scaled_to(arms)
    fields = Fields.checked(policy, parameters)
    place, rows = fields.first_place, []
    descent = _Descent(optimizer, steps, place)
    options: dict[str, Any] = {"batch": batch, "delay": delay, "workers": workers}

    def study(policy: AnyPolicy) -> RegretResult:
        return simulate(arms, policy, horizon, runs, seed, progress=progress, **options)

    def surveyed(policy: AnyPolicy) -> Floats:
        size = _SURVEY_RUNS * TEAM * teams
        result = simulate(arms, policy, horizon, size, seeds[-1], progress=False, **options)
        return result.final_regret.values[0]

    before = study(policy)
    # Hashed, so that no run of the fitting is one of those that judge it.
    seeds = np.random.SeedSequence(seed).generate_state(steps + 1, np.uint64)
    with progress_bar(progress) as report:
        for number in range(steps):
            current = fields.policy_at(place)
            job = GradientJob(
                arms, current.for_study(arms, horizon), fields.names, horizon, feedback
            )
            plan = Plan(
                runs=teams, seed=seeds[number], workers=workers, device="cpu", progress=False
            )
            found = runner.run([job], plan)[0].moments
            _check_gradient(
                current, fields.names, found, named=parameters is not None and not number
            )
            rows.append(_row(fields.names, fields.values(place), found))
            gradient = found["gradient"].mean * fields.slopes(place)
            place = fields.moved(place, descent.change(gradient, place))
            is_time = number + 1 == steps // 4
            if is_time and (better := clearly_better(fields, place, surveyed)) is not None:
                place, descent = better, _Descent(optimizer, steps - number - 1, better)
            report((number + 1) / steps)
    history = pd.DataFrame(rows).rename_axis("step")
    _warn_if_unsettled(history, fields, place)
    fitted = fields.policy_at(place)
    tuned = Tuned(fitted, study(fitted), before, history)
    if (gain := tuned.gain()).high < 0:
        warn(
            f"Tuning raised the regret by {-gain.difference:.4g}: keep the first policy, or tune "
            "again with a lower learning rate or more runs_per_step."
        )
    return tuned


class _Descent:
    """An optimiser and its memory, for a number of steps from a place."""

    def __init__(self, given: "GradientTransformation | None", steps: int, place: Floats) -> None:
        import optax

        if given is None:
            # Adam's usual ε would outweigh the gradient of rewards in a small unit.
            rate = optax.cosine_decay_schedule(_LEARNING_RATE, steps)
            given = optax.adam(rate, 0.8, 0.99, eps=1e-100)
        self._optimizer = checks.optimizer("optimizer", given)
        with on_host():
            self._memory = self._optimizer.init(place)

    def change(self, gradient: Floats, place: Floats) -> Floats:
        try:
            with on_host():
                change, self._memory = self._optimizer.update(gradient, self._memory, place)
        except TypeError as error:
            raise InputTypeError(
                "optimizer must need only the gradient, as optax.adam(0.1) does, since regret is "
                f"too noisy for a line search: {error}"
            ) from error
        return np.asarray(change)


def _require_tunable(bandit: Bandit, policy: AnyPolicy) -> None:
    if not isinstance(policy, AnyPolicy):
        raise InputTypeError(f"policy must be one policy, such as Softmax(), got {policy!r}")
    if not callable(getattr(policy, "probabilities", None)):
        raise InputError(
            f"{policy!r} has no probabilities method, so its regret has no gradient to follow. "
            f"{_USE_SWEEP}"
        )
    if isinstance(policy, Thompson | Floored) and "probabilities" not in overrides(policy):
        raise InputError(f"{policy!r} has a prior or a floor, which is not fitted. {_USE_SWEEP}")
    if isinstance(bandit, RewardTable):
        raise InputError(f"A RewardTable has no fresh runs on which to judge a fit. {_USE_SWEEP}")


def _check_gradient(
    policy: AnyPolicy, names: Sequence[str], found: Mapping[str, Moments], named: bool
) -> None:
    gradient, surprise = found["gradient"], found["surprise"]
    if not np.isfinite([*gradient.mean, surprise.mean]).all():
        raise InputError(
            f"The gradient for {policy!r} is not finite. Its select must draw from its "
            "probabilities, and they must be smooth: look for a root or a logarithm of 0, even in "
            f"the branch of a `where` that is not taken. {_USE_SWEEP}"
        )
    spread = math.sqrt(found["squared_surprise"].mean / (surprise.runs * TEAM))
    if abs(surprise.mean) > _IMPOSSIBLE * spread + 0.05 * found["regret"].mean + 1e-9:
        raise InputError(
            f"The arms that {policy!r} selects do not follow its probabilities, so the gradient "
            f"would be wrong: make the two agree. {_USE_SWEEP}"
        )
    is_flat = (gradient.mean == 0) & (gradient.squares == 0)
    if named and is_flat.any():
        raise InputError(
            f"The gradient in {names[is_flat.argmax()]} is exactly 0 for {policy!r}: it does not "
            f"move the probabilities smoothly here. Start it elsewhere. {_USE_SWEEP}"
        )


def _row(names: Sequence[str], values: Floats, found: Mapping[str, Moments]) -> dict[str, float]:
    row = dict(zip(names, values, strict=True)) | {"regret": float(found["regret"].mean)}
    gradient = found["gradient"]
    for name, mean, error in zip(names, gradient.mean, gradient.standard_error, strict=True):
        row |= {f"{name}_gradient": mean, f"{name}_gradient_se": error}
    return row


def _warn_if_unsettled(history: pd.DataFrame, fields: Fields, place: Floats) -> None:
    last = history.iloc[-max(len(history) // 4, 1) :]
    for i, name in enumerate(fields.names):
        if not history[f"{name}_gradient"].any():
            warn(
                f"The gradient in {name} was exactly 0 at every step, so it was not fitted: leave "
                f"it out of parameters. {_USE_SWEEP}"
            )
        gradient = last[f"{name}_gradient"].mean()
        error = math.sqrt((last[f"{name}_gradient_se"] ** 2).sum()) / len(last)
        is_steep = abs(gradient) * fields.slopes(place)[i] > _NOTABLE * last.regret.mean()
        onward = -0.01 * np.sign(gradient) * np.eye(len(place))[i]
        is_free = np.array_equal(fields.moved(place, onward), place + onward)
        if len(history) > 1 and abs(gradient) > 4 * error and is_steep and is_free:
            warn(
                f"Regret was still falling with {'lower' if gradient > 0 else 'higher'} {name} "
                "when tuning stopped: tune again from the tuned policy, or raise steps."
            )
