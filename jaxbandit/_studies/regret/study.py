"""What all the policies of a regret study share, checked before anything is compiled."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError, warn
from jaxbandit._core.types import PolicyState
from jaxbandit._core.users_code import digest_of_function
from jaxbandit._engine.machine import require_memory
from jaxbandit._families import FAMILIES, Sums
from jaxbandit._protocol.bandit import for_horizon
from jaxbandit._protocol.environment import as_bandit
from jaxbandit._protocol.feedback import Feedback
from jaxbandit._protocol.policy import AnyPolicy
from jaxbandit._protocol.tally import OwnCurves
from jaxbandit.bandits import Bandit, Environment

BUILT_IN = {
    "optimal_rate": "chance of pulling a best arm",
    "mean_reward": "expected reward of the pull",
    "arm_pulls": "mean pulls so far",
}
# The fields, dims and methods of a result, and the names by which a job hands its fields over.
_TAKEN = {
    *("regret", "realised_regret", "final_regret", "pulls", "ranked_pulls", "unseen_regret"),
    *("best_arm_rate", "exact_regret", "total_reward", "arm_mean", "method", "precision", "device"),
    *("driver", "is_random", "regret_quantile", "run_regret", "samples", "sample_size", "step"),
    *("reward_table", "policy", "t", "run", "arm", "arm_rank", "quantile", "observation", "data"),
    *("parameters", "summary", "compare", "plot", "plot_pulls", "plot_distribution", "plot_curve"),
    *("replay", "save", "sel", "to_latex", "to_markdown", "point_record", *BUILT_IN),
    *("scale_used", "scale_from_data", "why_stepped"),
}
_Functions = Mapping[str, Callable[[PolicyState], object]]
_TIMES_PER_SCALE = 128
# The chance that, somewhere in a run, Gaussian rewards fall below the floor that a leap assumed.
_FAILURE_PROBABILITY = 5e-10
_SIGMA_RATIOS = 1 / 3, 5  # UCB1's own σ of 1 is 4.6 times the deviation of a 5% coin
Record = str | Iterable[str | _Functions] | _Functions


class Curves(NamedTuple):
    built_in: tuple[str, ...] = ()
    own: OwnCurves | None = None

    @classmethod
    def checked(cls, record: Record | None) -> "Curves":
        built_in: set[str] = set()
        own: dict[str, Callable[[PolicyState], object]] = {}
        several = isinstance(record, Iterable) and not isinstance(record, str | Mapping)
        for item in () if record is None else record if several else [record]:
            if isinstance(item, Mapping):
                own |= dict(item)
            elif callable(item):
                raise InputTypeError(
                    'record holds a function with no name: write {"name": function}'
                )
            else:
                built_in.add(str(checks.choice("record", item, BUILT_IN)))
        for name, function in own.items():
            _check_name(name)
            if not callable(function):
                raise InputTypeError(
                    f"record[{name!r}] must be a function of the state, got {function!r}"
                )
        functions = OwnCurves(tuple(own), tuple(own.values())) if own else None
        return cls(tuple(sorted(built_in)), functions)

    def digests(self) -> dict[str, str]:
        """Instructions differ between versions of Python, so each version has its own entries."""
        own, python = self.own, "{}.{}".format(*sys.version_info)
        return {
            f"the function recorded as {name!r} (Python {python})": digest_of_function(function)
            for name, function in (zip(own.names, own.functions, strict=True) if own else ())
        }

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.built_in, *(self.own.names if self.own else ()))


def _check_name(name: str) -> None:
    checks.storable("record", [name])
    is_plain = isinstance(name, str) and name[:1].isalnum() and name.isprintable()
    if not is_plain or "/" in name or name != name.strip():
        raise InputError(f"record has the name {name!r}: begin it with a letter, and use no slash")
    if name in _TAKEN or name.endswith("_se"):
        raise InputError(f"record has the name {name!r}, which a result uses itself: rename it")


class Study(NamedTuple):
    """`times` are the steps to record. Whole curves are kept for `curves` runs, or None: all."""

    bandit: Bandit
    horizon: int
    times: NDArray[np.int64]
    curves: int | None = 0
    shuffle: bool = False
    feedback: Feedback | None = None
    record: Curves = Curves()

    @classmethod
    def checked(
        cls,
        bandit: Bandit | Environment,
        policies: Iterable[AnyPolicy],
        horizon: int,
        times: ArrayLike | None,
        shuffle: bool = False,
    ) -> "Study":
        horizon = checks.horizon(horizon)
        bandit = for_horizon(as_bandit(bandit), horizon)
        for policy in policies:
            policy.scaled_to(bandit).check_study(bandit, horizon)
        return cls(
            bandit,
            horizon,
            _recorded_steps(times, horizon),
            shuffle=checks.flag("shuffle", shuffle),
        )

    @property
    def is_classical(self) -> bool:
        """Whether the arms are fixed and feedback is instant, as the theorems assume."""
        return self.feedback is None and not self.bandit.traits.changes

    def sums(self) -> Sums | None:
        """If the sum of many rewards is one draw, and their means are known before the run."""
        bandit, traits = self.bandit, self.bandit.traits
        kind = FAMILIES[traits.family].sums if traits.family else None
        if kind is None or traits.kind not in ("fixed", "prior", "piecewise"):
            return None
        # A walk of m steps ever dips below −reach σ√m with probability at most exp(−reach²/2), by
        # Doob's inequality, and a run makes at most `horizon` leaps.
        reach = math.sqrt(2 * math.log(self.horizon / _FAILURE_PROBABILITY))
        return kind(bandit.means, bandit.stds, np.float64(reach))

    def noise_at(self, means: Floats) -> Floats:
        """The rewards' deviations, if the arms have these means, shape (K, any)."""
        family, stds = self.bandit.traits.family, self.bandit.stds[:, None]
        if family is None or family == "gaussian":
            return np.broadcast_to(stds, means.shape)
        return FAMILIES[family].deviation(means)

    def warn_of_scale(self, policy: AnyPolicy) -> None:
        sigma, noise = policy.assumption.sigma, self.bandit.traits.noise.max()
        if sigma is None or noise == 0 or _SIGMA_RATIOS[0] <= sigma / noise <= _SIGMA_RATIOS[1]:
            return
        warn(
            f"{policy!r} has a sigma far from the bandit's noise, whose deviation is at most "
            f"{noise:.3g}. It will explore too {'much' if sigma > noise else 'little'}: "
            f"try sigma={noise:.3g}, or policies.suited_to(bandit)."
        )


def _recorded_steps(times: ArrayLike | None, horizon: int) -> NDArray[np.int64]:
    if times is None:
        linear = np.linspace(0, horizon, _TIMES_PER_SCALE + 1)[1:]
        decades = 10.0 ** np.arange(len(str(horizon)))
        logarithmic = np.geomspace(1, horizon, _TIMES_PER_SCALE - len(decades))
        times = np.concatenate([linear, logarithmic, decades]).round().clip(1, horizon)
    elif isinstance(times, range):
        require_memory(128 * len(times), f"times={times}", "record fewer times")
    return np.union1d(checks.integers("times", times, 1, horizon), [horizon])
