"""Arms whose means depend on the step alone: they change abruptly, or they drift."""

import copy
from collections.abc import Callable, Hashable, Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from numpy.typing import ArrayLike, NDArray

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import static
from jaxbandit._core.types import AnyArray, Operand, PyTree
from jaxbandit._engine.compiling import compiled, digest_of_trace, on_host
from jaxbandit._engine.runner import Chunk
from jaxbandit._engine.streams import Stream
from jaxbandit._families import Law
from jaxbandit._protocol.bandit import ArmKind, Averages, Bandit, Instances, Piloted, piloted_again
from jaxbandit._protocol.games import BanditGame, per_arm

_BLOCK = 4096  # steps
_MOST_CELLS = 2**20  # steps × arms that are checked before a study


class _ScheduledGame(BanditGame):
    """Rewards of a `law`, for means that are known only in the kernel."""

    law: Law
    dtype: np.dtype = static()

    def noise(self, stream: Stream, steps: Array) -> PyTree:
        return self.law.sampler(jnp.ones(1), self.dtype).noise(stream, steps)

    def reward(self, means: Array, noise: PyTree, arm: Array) -> Array:
        return self.law.sampler(means, self.dtype).reward(noise, arm)


class _Scheduled(Bandit):
    _law: Law

    def _follow(
        self,
        kind: ArmKind,
        means: Floats,
        weights: np.ndarray | None,
        names: Iterable[Hashable] | None,
        what: str,
    ) -> None:
        """Set the attributes from the means at several times, shape (K, times), from `what`."""
        law, stds = self._law, self._law.deviations(means, what)
        mean, std, gaps = Averages.of(means, stds, weights)
        steps = law.float32_steps(means, stds)
        Bandit.__init__(
            self,
            mean,
            std,
            names,
            law.support,
            kind=kind,
            gaps=gaps,
            family=law.family,
            float32_steps=steps,
        )


class _PiecewiseGame(_ScheduledGame):
    """Its world is the number of the segment."""

    table: Operand
    ends: AnyArray

    def init(self, stream: Stream) -> Array:
        return jnp.int32(0)

    def means(self, world: Array, t: Array, noise: PyTree) -> Array:
        return per_arm(self.table, world)

    def play(self, world: Array, arm: Array, t: Array, noise: PyTree) -> tuple[Array, Array]:
        reward = self.reward(self.means(world, t, noise), noise, arm)
        return jnp.where(t + 1 == per_arm(self.ends, world), world + 1, world), reward


class Piecewise(_Scheduled):
    """For `lengths[s]` steps, arm a has the mean `means[s][a]`. `means` is (segments, K).

    Rewards follow `family`: "bernoulli", "gaussian" (with `sigma`), "poisson" or "exponential".
    Regret is dynamic, Σₜ (maxₐ μₐ(t) − μ_{Aₜ}(t)). The horizon is at most the sum of the lengths.
    The attributes `means`, `gaps` and `stds` are averages over the steps.

    >>> bandit = Piecewise([[0.3, 0.9], [0.7, 0.1]], lengths=[1000, 4000])
    >>> bandit.breakpoints.tolist(), bandit.gaps.round(2).tolist()
    ([1000], [0.12, 0.48])
    """

    def __init__(
        self,
        means: ArrayLike,
        lengths: ArrayLike,
        family: str = "bernoulli",
        sigma: ArrayLike = 1.0,
        *,
        names: Iterable[Hashable] | None = None,
    ) -> None:
        table = self._table = checks.array("means", means)
        if table.ndim != 2 or not table.size:
            raise InputError(
                f"means has shape {table.shape}: give a row for each segment, as in "
                "[[0.3, 0.9], [0.7, 0.1]]"
            )
        self._lengths = checks.integers("lengths", lengths, 1, checks.MAX_HORIZON)
        if self._lengths.shape != table.shape[:1]:
            raise InputError(
                f"lengths has {self._lengths.size} entries, and means has {len(table)} segments: "
                "give one length for each row of means"
            )
        self._law = Law.checked(family, sigma)
        names = getattr(means, "columns", None) if names is None else names
        self._follow("piecewise", table.T, self._lengths, names, "means holds")

    @property
    def segment_means(self) -> Floats:
        """Shape (segments, K)."""
        return self._table

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The steps in each segment."""
        return self._lengths.copy()

    @property
    def breakpoints(self) -> NDArray[np.int64]:
        """The number of pulls before each change."""
        return self._lengths.cumsum()[:-1]

    def _for_horizon(self, horizon: int) -> Bandit:
        lengths = self._lengths_within(horizon)
        return Piecewise(
            self._table[: len(lengths)],
            lengths,
            self._law.family,
            self._law.sigma,
            names=self.names,
        )

    def _lengths_within(self, horizon: int) -> NDArray[np.int64]:
        if horizon > (total := int(self._lengths.sum())):
            raise InputError(
                f"horizon is {horizon:,}, but the lengths add up to {total:,}: lower it, or "
                "lengthen the last segment"
            )
        lengths = np.diff(np.minimum(self._lengths.cumsum(), horizon), prepend=0)
        return lengths[lengths > 0]

    def _instances(self, chunk: Chunk, dtype: np.dtype) -> Instances:
        return super()._instances(chunk, dtype)._replace(segments=self._table[..., None])

    def _arguments(self) -> dict[str, object]:
        arguments = {"means": self._table.tolist(), "lengths": self._lengths.tolist()}
        return arguments | {"family": self._law.family, "sigma": self._law.sigma.tolist()}

    def _game(self, dtype: np.dtype) -> _PiecewiseGame:
        return _PiecewiseGame(self._law, dtype, self._table, self._lengths.cumsum())


class _DriftingGame(_ScheduledGame):
    function: Partial
    least: float
    most: float

    def means(self, world: None, t: Array, noise: PyTree) -> Array:
        """NaN out of the family's range, which the study then reports."""
        means = _means_at(self.function, t)
        return jnp.where((means >= self.least) & (means <= self.most), means, jnp.nan)

    def play(self, world: None, arm: Array, t: Array, noise: PyTree) -> tuple[None, Array]:
        return None, self.reward(self.means(world, t, noise), noise, arm)


def _means_at(means: Partial, t: Array) -> Array:
    return checks.returned("means(t)", means(t), (None,), "one mean for each arm").astype(float)


_means_over = compiled(jax.vmap(_means_at, (None, 0), 1))


class Drifting(_Scheduled, Piloted):
    """At step t, counted from 0, the arms have the means `means(t)`, a JAX function of shape (K,).

    Rewards follow `family`, as for `Piecewise`, and regret is dynamic. A mean that leaves the
    family's range is an error. The attributes `means`, `gaps` and `stds` are those of step 0, and a
    result's `arm_mean` is the average over its horizon.

    >>> import jax.numpy as jnp
    >>> Drifting(lambda t: jnp.array([0.8 - t / 1e4, 0.5]), family="gaussian").means
    array([0.8, 0.5])
    """

    def __init__(
        self,
        means: Callable[[Array], ArrayLike],
        family: str = "bernoulli",
        sigma: ArrayLike = 1.0,
        *,
        names: Iterable[Hashable] | None = None,
    ) -> None:
        if not callable(means):
            raise InputTypeError(f"means must be a function of the step t, got {means!r}")
        self._function = means if isinstance(means, Partial) else Partial(means)
        self._law = Law.checked(family, sigma)
        self._names, self._horizon = names, 1
        self._run_pilot()

    def _for_horizon(self, horizon: int) -> Bandit:
        longer = copy.copy(self)
        longer._horizon = horizon
        return piloted_again(longer)

    def _trace_code(self) -> str:
        with on_host():
            return digest_of_trace(_means_at, self._function, np.int64(0))

    def _learn(self) -> None:
        """From every step, or from evenly spaced ones if they are too many."""
        n_arms = jax.eval_shape(_means_at, self._function, np.int64(0)).size
        count = min(self._horizon, max(_MOST_CELLS // n_arms, 2))
        steps = np.linspace(0, self._horizon - 1, count).round().astype(np.int64)
        blocks = np.resize(steps, (-(-count // _BLOCK), _BLOCK))
        means = np.hstack([_means_over(self._function, block) for block in blocks])[:, :count]
        least, most = self._range
        wrong = ~((means >= least) & (means <= most))
        first = int(wrong.any(axis=0).argmax())
        if wrong.any():
            arm = int(wrong[:, first].argmax())
            raise InputError(
                f"means({steps[first]}) gives arm {arm} the mean {means[arm, first]:g}, which the "
                f"{self._law.family} family forbids: clip it, lower the horizon, or change family"
            )
        self._follow("changing", means, None, self._names, "means gave")

    @property
    def _range(self) -> Floats:
        support = self._law.support
        return np.clip([support.low, support.high], -1e100, 1e100)

    def _arguments(self) -> dict[str, object]:
        family, sigma = self._law.family, self._law.sigma
        return {"means": self._function.func, "family": family, "sigma": sigma.tolist()}

    def _game(self, dtype: np.dtype) -> _DriftingGame:
        least, most = self._range
        return _DriftingGame(self._law, dtype, self._function, least, most)
