"""One policy on one bandit, as a job for the runner."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit.bandits import Bandit
from jaxbandit.bandits._bandit import Sampler
from jaxbandit.montecarlo import Advance, Chunk, Job
from jaxbandit.policies import Policy
from jaxbandit.policies._scoring import ScoringPolicy
from jaxbandit.regret import _stepping
from jaxbandit.regret._players import Players
from jaxbandit.regret._stepping import SLOTS, STRETCH

_CELLS_IN_CACHE = 4096  # arms × runs


def check_study(bandit: Bandit, policies: Iterable[Policy], horizon: int) -> int:
    """Refuse what cannot be simulated, before compiling. Returns the horizon as an int."""
    if not isinstance(bandit, Bandit):
        raise TypeError(
            f"bandit must come from jaxbandit.bandits, such as Gaussian(means), got {bandit!r}"
        )
    horizon = _checks.horizon(horizon)
    for policy in policies:
        policy._check_study(bandit, horizon)
    return horizon


class Setting(NamedTuple):
    """What all the policies of a study share."""

    sampler: Sampler
    gaps: Floats
    best_mean: float
    horizon: int
    times: NDArray[np.int64]
    dtype: np.dtype

    @classmethod
    def of(cls, bandit: Bandit, horizon: int, times: NDArray[np.int64]) -> "Setting":
        counts_fit = horizon + bandit.n_arms <= 2**24
        dtype = np.dtype("f4" if counts_fit and not bandit._needs_float64(horizon) else "f8")
        return cls(bandit._sampler(dtype), bandit.gaps, bandit.means.max(), horizon, times, dtype)


class _State(NamedTuple):
    inputs: tuple[Any, ...]  # the kernel's unchanging arguments, on the device
    players: Players
    t: int = 0
    last_regret: Any = None
    pulls: Any = None


@dataclasses.dataclass(frozen=True)
class SteppingJob(Job):
    """A unit of effort is a stretch of steps. Whole curves are kept for the first `curves` runs."""

    policy: Policy
    setting: Setting
    curves: int = 0

    @property
    def width(self) -> int:
        fitting = max(_CELLS_IN_CACHE // len(self.setting.gaps), 32)
        return min(256, 1 << (fitting.bit_length() - 1))

    @property
    def bytes_per_run(self) -> int:
        return 160 * len(self.setting.gaps) + 32 * STRETCH + 64 * SLOTS

    @property
    def averaged(self) -> tuple[str, ...]:
        return "regret", "total_reward", "pulls", "best_arm_rate"

    @property
    def kept(self) -> Mapping[str, int | None]:
        return {"final_regret": None, "regret": self.curves}

    def start(self, chunk: Chunk) -> _State:
        setting = self.setting
        # Python numbers are weakly typed: they keep 64 bits, but do not widen a float32 index.
        policy = jax.tree.map(_python_scalar, self.policy)
        shape = len(setting.gaps), chunk.width
        players = _stepping.start(policy, shape, setting.horizon, setting.dtype)
        return _State((policy, setting.sampler, setting.gaps, _stepping.streams(chunk)), players)

    def advance(self, state: _State, effort: int) -> Advance:
        setting = self.setting
        ahead = setting.times[np.searchsorted(setting.times, state.t, side="right") :][:SLOTS]
        until = min(int(ahead[-1]), (state.t // STRETCH + effort) * STRETCH)
        stops = np.zeros(SLOTS, np.int64)
        stops[: len(ahead)] = ahead
        players, records, pulls = _stepping.advance(
            *state.inputs, state.players, state.t, stops, until
        )
        records, pulls = jax.tree.map(_nearest, (records, pulls))
        if not (pulls.sum(axis=0) == until).all():
            raise ValueError(self._invalid_arm_message(until))
        count = int(np.searchsorted(ahead, until, side="right"))
        rows = {name: values[:count] for name, values in records._asdict().items()}
        return Advance(
            _State(state.inputs, players, until, records.regret[count - 1], pulls),
            done=until / setting.horizon,
            spent=-(-(until - state.t) // STRETCH),
            rows=rows if count else {},
        )

    def finish(self, state: _State) -> Mapping[str, Any]:
        most_pulled = state.pulls == state.pulls.max(axis=0)
        is_best = self.setting.gaps[:, None] == 0
        return {
            "final_regret": state.last_regret,
            "pulls": state.pulls,
            # A tie for the most pulls counts as a uniform choice among the tied arms.
            "best_arm_rate": (most_pulled & is_best).sum(axis=0) / most_pulled.sum(axis=0),
        }

    def _invalid_arm_message(self, until: int) -> str:
        last = len(self.setting.gaps) - 1
        if type(self.policy).select is ScoringPolicy.select:
            return (
                f"{self.policy!r} had a NaN index within its first {until:,} steps. "
                "Look for 0/0, or the root or logarithm of a negative number."
            )
        return (
            f"{self.policy!r} selected an arm out of range within its first {until:,} steps. "
            f"Its select must return 0 to {last}; an index policy's returns -1 for a NaN index."
        )


def _python_scalar(leaf: Any) -> Any:
    return leaf.item() if getattr(leaf, "shape", None) == () else leaf


def _nearest(array: Any) -> Any:
    """A CPU's array as NumPy, which costs no copy. An accelerator's stays where it is."""
    return np.asarray(array) if array.device.platform == "cpu" else array
