"""What a run adds up, and what a study reads of it."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import static
from jaxbandit._core.traced_values import explained
from jaxbandit._core.types import Operand, PyTree
from jaxbandit._engine.accumulators import WideSum
from jaxbandit._engine.argmax import arm_numbers
from jaxbandit._engine.step import Meter, State
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.feedback import policy_state
from jaxbandit._protocol.games import Wrapped
from jaxbandit._protocol.stats import summed


class Dynamic(NamedTuple):
    """On arms that change: the regret, the sum of the best means, and the pulls of a best arm."""

    regret: Operand
    best: Operand
    hits: Operand


class Latest(NamedTuple):
    """The last pull. Its `mean` and `gap` are known here only on arms that change."""

    arm: Array
    reward: Array
    mean: Array | None = None
    gap: Array | None = None


class Totals(NamedTuple):
    """A run's pulls, shape (K,), the sum of its rewards, and a user's `own` curves."""

    pulls: Operand
    reward: Operand
    dynamic: Dynamic | None = None
    latest: Latest | None = None
    own: Mapping[str, Array] | None = None


class Tally(NamedTuple):
    """The metrics. A fault leaves its mark here, so that no step spends anything looking for one:
    an arm out of range is not counted, and a NaN reward or mean stays in its sum.
    """

    pulls: Array
    reward: WideSum
    dynamic: Dynamic | None = None
    latest: Latest | None = None

    def plus(self, arm: Array, reward: Array, means: Array | None) -> "Tally":
        """`means` are the arms' at this step, if they change."""
        pulls = self.pulls.at[arm].add(1, mode="drop", wrap_negative_indices=False)
        dynamic, latest = self.dynamic, Latest(arm, reward)
        if dynamic is not None and means is not None:
            best, mean = means.max(), jnp.where(arm_numbers(means) == arm, means, 0).sum()
            terms = best - mean, best, (mean == best).astype(means.dtype)
            dynamic = Dynamic(*map(WideSum.plus, dynamic, terms))
            latest = Latest(arm, reward, mean.astype(float), (best - mean).astype(float))
        return Tally(pulls, self.reward.plus(reward), dynamic, self.latest and latest)

    @property
    def totals(self) -> Totals:
        dynamic = self.dynamic and Dynamic(*(each.in_float64 for each in self.dynamic))
        return Totals(self.pulls, self.reward.in_float64, dynamic, self.latest)


class TalliedWorld(NamedTuple):
    inner: PyTree
    tally: Tally


class Tallied(Wrapped):
    """A game that keeps a tally: of regret too if its arms change, and perhaps the latest pull."""

    n_arms: int = static()
    dtype: np.dtype = static()
    changes: bool = static()
    keeps_latest: bool = static(default=False)

    def init(self, stream: Stream) -> TalliedWorld:
        dynamic = Dynamic(*[WideSum.zeros((), float)] * 3) if self.changes else None
        reward, moving = WideSum.zeros((), self.dtype), [jnp.zeros(())] * (2 * self.changes)
        latest = Latest(jnp.int32(0), reward.total, *moving) if self.keeps_latest else None
        tally = Tally(jnp.zeros(self.n_arms, self.dtype), reward, dynamic, latest)
        return TalliedWorld(self.game.init(stream), tally)

    def context(self, world: TalliedWorld, t: Array, noise: PyTree) -> PyTree:
        return self.game.context(world.inner, t, noise)

    def means(self, world: TalliedWorld, t: Array, noise: PyTree) -> Array | None:
        return self.game.means(world.inner, t, noise)

    def play(
        self, world: TalliedWorld, arm: Array, t: Array, noise: PyTree
    ) -> tuple[TalliedWorld, Array]:
        means = self.means(world, t, noise)
        inner, reward = self.game.play(world.inner, arm, t, noise)
        return TalliedWorld(inner, world.tally.plus(arm, reward, means)), reward


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class OwnCurves:
    """A user's functions of the policy's state.

    They are compared by name, so that a lambda written afresh does not recompile. The study's
    digest tells their code apart.
    """

    names: tuple[str, ...]
    functions: tuple[Callable[..., object], ...] = dataclasses.field(compare=False)

    def of(self, *states: PyTree) -> dict[str, Array]:
        """A function gets as many of the `states` as it needs, and at least the first."""
        values = {}
        for name, function in zip(self.names, self.functions, strict=True):
            given = states if len(states) > 1 and _needs_two(function) else states[:1]
            try:
                with explained():
                    values[name] = jnp.asarray(function(*given), float)
            except InputError:
                raise
            except (AttributeError, TypeError, LookupError, ValueError) as error:
                raise InputTypeError(
                    f"record[{name!r}] fails on a policy's state, of type "
                    f"{type(states[0]).__name__}: {error}. It must be a JAX function that suits "
                    "every policy of the study, and returns a number or an array."
                ) from error
            checks.returned(f"record[{name!r}]", values[name], values[name].shape, "some numbers")
        return values


def _needs_two(function: Callable[..., object]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return sum(x.default is x.empty and x.kind <= x.POSITIONAL_OR_KEYWORD for x in parameters) > 1


class ByTally(Meter):
    """For a `Tallied` game."""

    curves: OwnCurves | None = None

    def read(self, state: State) -> Totals:
        own = self.curves and self.curves.of(policy_state(state.mind))
        return state.world.tally.totals._replace(own=own)


class ByStatistics(Meter):
    """For a mind that is `Stats` of every pull, which spares the step a tally."""

    def read(self, state: State) -> Totals:
        return Totals(*summed(state.mind))
