"""What every bandit has, and the one record of what a study may assume of it."""

import abc
import collections
import copy
import functools
import math
import numbers
import reprlib
from collections.abc import Hashable, Iterable
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.users_code import digest_of_arrays, refuse_overrides
from jaxbandit._engine.batching import PerRun
from jaxbandit._engine.compiling import keyed_by, on_host
from jaxbandit._engine.runner import Chunk
from jaxbandit._protocol.games import BanditGame, Paid, Shuffled, Support, arm_order
from jaxbandit._protocol.games import per_arm as per_arm

# A float32 mean is off by about 1e-7 of its size. Below this ratio of a mean to its standard
# error, that is under 1% of the standard error.
_FLOAT32_RATIO = 5e4
_FLOAT32_RANGE = (1e-12, 1e12)  # squares, and sums of squares, stay far from under- and overflow
_LARGEST_REWARD = 1e100
_ANY_REWARD = Support()
_TEXTBOOK_MEANS = 5  # a model's textbook scale explores too little for larger ones
_PILOT_ERROR = 0.1  # of a deviation
_MOST_ARMS = 2**24  # the channels of a random stream
#: Variables for a result, by name: each one's dims, and its values.
Stored = dict[str, tuple[str | tuple[str, ...], ArrayLike]]
INSTANCE_CHANNEL = 1  # on which a run draws its own means: the kernels' streams are on channel 0
PILOT = np.uint64(0)  # the seed of the trial draws
SUSPICIOUS = 6  # standard errors between their mean and the one that was stated


#: "fixed" arms; a "prior", from which each run draws its own; a "table" of rewards; means that
#: change in "piecewise" fashion, or in any "changing" way; "markov" chains, whose stationary means
#: hide their states; and "contextual" arms.
ArmKind = Literal["fixed", "prior", "table", "piecewise", "changing", "markov", "contextual"]
CHANGING_KINDS = "piecewise", "changing", "markov", "contextual"


class Traits(NamedTuple):
    """All that a study may assume of a bandit, beyond its means. See also `Bandit.traits`."""

    kind: ArmKind
    support: Support
    noise: Floats
    #: A σ for which every arm is known to be σ-subgaussian after centring, or infinity.
    subgaussian: float
    #: The longest run that float32, with 32 random bits a reward, would not distort.
    float32_steps: float
    prefers_float64: bool = False
    family: str | None = None
    context: tuple[int, ...] | None = None
    #: Each arm's least and largest reward, where those of `support` are too wide.
    ranges: tuple[Floats, Floats] | None = None
    #: Whether its noise and support are only those that a pilot saw.
    is_estimated: bool = False
    #: The deviation of a reward from its mean in a context, and the size of such means.
    error_and_size: tuple[float, float] | None = None
    #: Of the user's function, when the pilot ran.
    code_digest: str = ""

    @property
    def changes(self) -> bool:
        """Whether the means differ from one step to the next."""
        return self.kind in CHANGING_KINDS

    def stepping_dtype(self, horizon: int) -> np.dtype:
        longest = min(self.float32_steps, 2**24 - len(self.noise))  # beyond which counts stop
        return np.dtype("f8" if self.prefers_float64 or horizon > longest else "f4")

    def held_to(self, limits: Support) -> Support | None:
        """A pilot cannot vouch for the range that an algorithm needs, so each reward is checked."""
        return limits if self.is_estimated and limits != Support() else None


class Instances(NamedTuple):
    """The bandits of a chunk's runs. `means` is (K, 1), or (K, W) if the runs differ.

    Piecewise arms have such means for each of their `segments`. If the runs are shuffled, `order`,
    shape (K, W), has the arm at each place of the game. The means keep the bandit's own order.
    """

    game: BanditGame
    means: Floats
    segments: Floats | None = None
    order: np.ndarray | None = None


class Description(NamedTuple):
    """For a result: its `parameters`, its variables that can be large, and their digests."""

    record: object
    stored: Stored
    digests: dict[str, str]


class Bandit(abc.ABC):
    """The base of the reward laws, for `isinstance` and annotations. It is not for subclassing."""

    def __init__(
        self,
        means: Floats,
        stds: Floats,
        names: Iterable[Hashable] | None,
        support: Support = _ANY_REWARD,
        *,
        kind: ArmKind = "fixed",
        noise: Floats | None = None,
        gaps: Floats | None = None,
        **traits: Any,
    ) -> None:
        """`traits` are any further fields of `Traits`. `gaps` are averages, if the arms vary."""
        noise = stds if noise is None else noise
        if len(means) > _MOST_ARMS:
            raise InputError(f"A bandit has at most {_MOST_ARMS:,} arms, got {len(means):,}")
        require_moderate(means, noise)
        self._means, self._stds = means, stds
        self._gaps = means.max() - means if gaps is None else gaps
        means.flags.writeable = stds.flags.writeable = False
        self._names = None if names is None else _arm_names(names, len(means))
        # The theorems are about fixed arms, and a pilot proves nothing.
        is_proved = kind == "fixed" and not traits.get("is_estimated")
        tails = (support.high - support.low) / 2 if is_proved else math.inf
        usual = Traits(kind, support, noise, tails, float32_steps(means, noise))
        self._traits = usual._replace(**traits)

    @property
    def traits(self) -> Traits:
        """What a policy's `check_study` and `for_study` may want to know.

        `kind` is "fixed", "prior", "table", "piecewise", "changing", "markov" or "contextual".
        `support` has the `low` and `high` ends of the rewards, and whether they are `whole`.
        `noise`, shape (K,), is each arm's typical deviation. `family` names the rewards' law, and
        `context` is the shape of a context. Either may be None.
        """
        return self._traits

    @property
    def means(self) -> Floats:
        """The mean reward μₐ of each arm, shape (K,)."""
        return self._means

    @property
    def stds(self) -> Floats:
        """The standard deviation of each arm's reward, shape (K,)."""
        return self._stds

    @property
    def gaps(self) -> Floats:
        """Δₐ = max μ − μₐ, shape (K,). If the means vary, it is averaged over steps or runs."""
        return self._gaps.copy()

    @property
    def n_arms(self) -> int:
        """The number of arms, K."""
        return len(self._means)

    @property
    def names(self) -> tuple[str, ...] | tuple[int, ...]:
        """The arms' names, which become a result's `arm` coordinate. By default 0, …, K − 1."""
        return self._names or tuple(range(self.n_arms))

    def __repr__(self) -> str:
        shown = (f"{name}={reprlib.repr(value)}" for name, value in self._arguments().items())
        return f"{type(self).__name__}({', '.join(shown)})"

    @abc.abstractmethod
    def _game(self, dtype: np.dtype) -> BanditGame: ...

    def _instances(self, chunk: Chunk, dtype: np.dtype) -> Instances:
        return Instances(game_of(self, dtype), self.means[:, None])

    def _instance(self, key: Array, dtype: np.dtype) -> tuple[BanditGame, Array]:
        """One run's game and gaps. Unlike `_instances`, it works under a trace."""
        return self._game(dtype), jnp.asarray(self.gaps, dtype)

    def _for_horizon(self, horizon: int) -> "Bandit":
        """The bandit that a study of this length meets."""
        return self

    def _trace_code(self) -> str:
        return ""

    def _arguments(self) -> dict[str, object]:
        """The constructor's arguments, but for the names and anything in `_stored`."""
        return {"means": self.means.tolist()}

    def _record(self) -> object:
        return {"type": type(self).__name__, "arguments": self._arguments()}

    def _stored(self) -> Stored:
        return {}


class Piloted(Bandit):
    """It holds a user's function, and learns what that does from a pilot of trial draws."""

    @abc.abstractmethod
    def _learn(self) -> None:
        """Run the pilot, and set every attribute that follows from it."""

    def _run_pilot(self) -> None:
        digest = self._trace_code()
        # The bandit may be met under a trace, as in `rollout`.
        with on_host(), keyed_by(digest), jax.core.eval_context():
            self._learn()
        self._traits = self._traits._replace(code_digest=digest)

    def _for_horizon(self, horizon: int) -> Bandit:
        """A global that the function reads may have changed since the pilot."""
        if self._trace_code() == self.traits.code_digest:
            return self
        return piloted_again(self)


def piloted_again(bandit: Piloted) -> Bandit:
    fresh = copy.copy(bandit)
    fresh._run_pilot()
    return fresh


def for_horizon(bandit: Bandit, horizon: int) -> Bandit:
    reason = "rewards come from the constructor's arguments. For a law of your own, use Custom"
    refuse_overrides(bandit, reason, obeyed=["names"])
    return bandit._for_horizon(horizon)


def instances_of(
    bandit: Bandit,
    chunk: Chunk,
    dtype: np.dtype,
    limits: Support | None = None,
    shuffle: bool = False,
) -> Instances:
    found = bandit._instances(chunk, dtype)
    order = arm_order(chunk, bandit.n_arms) if shuffle else None
    game = found.game if order is None else Shuffled(found.game, PerRun(order))
    return found._replace(game=Paid(game, dtype, limits), order=order)


def instance_of(
    bandit: Bandit, key: Array, dtype: np.dtype, limits: Support | None
) -> tuple[BanditGame, Array]:
    with keyed_by(bandit.traits.code_digest):
        game, gaps = bandit._instance(key, dtype)
    return Paid(game, dtype, limits), gaps


def sampler_of(bandit: Bandit, dtype: np.dtype) -> BanditGame:
    """Of fixed arms. Its arrays are on no device yet."""
    return bandit._game(dtype)


def game_of(bandit: Bandit, dtype: np.dtype) -> BanditGame:
    """A long log of rewards is prepared and copied once, and not for each chunk."""
    return _on_device(bandit, dtype, (jax.default_device.value, jax.enable_x64.value))


@functools.lru_cache(maxsize=8)
def _on_device(bandit: Bandit, dtype: np.dtype, settings: object) -> BanditGame:
    # To the default device. Arrays committed to it would cost a recompilation.
    with jax.core.eval_context():
        return jax.device_put(bandit._game(dtype))


def bandit_digest(bandit: Bandit) -> str:
    """Of any function of the user's, traced now."""
    return bandit._trace_code()


def description_of(bandit: Bandit) -> Description:
    stored = bandit._stored()
    arrays = [values for _, values in stored.values()]
    digests = {"the table of rewards": digest_of_arrays(*arrays)} if arrays else {}
    return Description(bandit._record(), stored, digests)


def units_of(bandit: Bandit) -> dict[str, float]:
    """What a textbook's scales are multiplied by, if the user left them out.

    "noise" is the deviation of the noisiest arm, and "tails" a subgaussian constant if one is
    known. "width" and "top" are of the range. The last two are for models of the rewards, whose
    textbook has a noise of ½, and whose doubt at the start is as large as the means.
    """
    traits = bandit.traits
    support, noise = traits.support, float(traits.noise.max())
    error, size = traits.error_and_size or (noise, float(np.abs(bandit.means).max()))
    if not noise and not traits.changes:
        support, noise = Support.of(bandit.means), float(np.ptp(bandit.means))
    if Support(0, 1).contains(support):
        return collections.defaultdict(lambda: 1.0)
    if not noise or (traits.is_estimated and abs(noise - 1) < _PILOT_ERROR):
        noise = 1.0
    is_known = support.bounded and not traits.is_estimated
    return {
        "noise": noise,
        "tails": traits.subgaussian if 0 < traits.subgaussian < math.inf else noise,
        "width": (support.high - support.low or 1.0) if is_known else 1.0,
        "top": support.high if is_known else 1.0,
        "model": 1.0 if error == 1 and size <= _TEXTBOOK_MEANS else max(2 * error, size) or 1.0,
        "model noise": 1.0 if error == 1 else 2 * error,
    }


def noise_scale(bandit: Bandit) -> float:
    """The largest standard deviation of an arm, to three digits."""
    # Without noise, any σ far below the gaps will do.
    scale = bandit.traits.noise.max() or 1e-3 * bandit.gaps.max() or 1.0
    return float(f"{scale:.3g}")


def family_of(bandit: Bandit) -> str:
    """The exponential family that models the bandit's rewards best."""
    if Support(0, 1, whole=True).contains(bandit.traits.support):
        return "bernoulli"
    return bandit.traits.family or "gaussian"


def float32_steps(means: Floats, noise: Floats) -> float:
    size = np.maximum(np.abs(means), noise)
    is_rounded = (noise != 0) | ~np.isin(means, (-1, 0, 1))
    size, noise = size[is_rounded], noise[is_rounded]
    if not ((size >= _FLOAT32_RANGE[0]) & (size <= _FLOAT32_RANGE[1])).all():
        return 0
    return float((_FLOAT32_RATIO * noise / size).min(initial=math.inf) ** 2)


def require_moderate(means: Floats, noise: Floats) -> None:
    if not (largest := max(np.abs(means).max(), noise.max())) <= _LARGEST_REWARD:
        raise InputError(f"Rewards of size {largest:g} would overflow: use a larger unit")


class Averages(NamedTuple):
    means: Floats
    stds: Floats
    gaps: Floats

    @classmethod
    def of(cls, means: Floats, stds: Floats, weights: np.ndarray | None = None) -> "Averages":
        """Of arms at several times, shape (K, times)."""
        require_moderate(means, stds)
        mean, variance, gap = (
            np.average(x, 1, weights) for x in (means, stds**2, means.max(axis=0) - means)
        )
        return cls(mean, np.sqrt(variance), gap)


def reward_fault(bandit: Bandit, limits: Support | None, steps: int) -> InputError:
    if limits is not None:
        return InputError(
            f"The algorithm needs {limits}, but within the first {steps:,} steps "
            f"{bandit!r} had a reward that is out of that range, or a reward or a mean that is NaN "
            "or infinite: mend it, or use an algorithm that takes a sigma"
        )
    return InputError(
        f"{bandit!r} had a reward or a mean that is NaN, infinite or out of its range within the "
        f"first {steps:,} steps: mend it"
    )


def _arm_names(names: Iterable[Any], n_arms: int) -> Any:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise InputTypeError(f"names must be a list with a name for each arm, got {names!r}")
    given = list(names)
    if len(given) != n_arms:
        raise InputError(f"names has {len(given)} entries for {n_arms} arms: give one for each")
    numbered = all(isinstance(name, numbers.Integral) for name in given)
    result = tuple(int(name) if numbered else str(name) for name in given)
    name, count = collections.Counter(result).most_common(1)[0]
    if count > 1:
        raise InputError(f"names has {name!r} {count} times: give each arm its own name")
    return result
