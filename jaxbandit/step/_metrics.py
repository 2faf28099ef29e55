"""What a run adds up, and what a study reads of it."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._types import Operand, PolicyState
from jaxbandit.policies._internal import WideSum, arm_numbers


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
    """A run's pulls, shape (K,), the sum of its rewards, and a user's `own` curves, in float64."""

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

    @classmethod
    def zero(cls, n_arms: int, dtype: DTypeLike, changing: bool, keeps_latest: bool) -> "Tally":
        dynamic = Dynamic(*[WideSum.zeros((), float)] * 3) if changing else None
        latest = Latest(jnp.int32(0), jnp.zeros((), dtype), *[jnp.zeros(())] * (2 * changing))
        pulls, reward = jnp.zeros(n_arms, dtype), WideSum.zeros((), dtype)
        return cls(pulls, reward, dynamic, latest if keeps_latest else None)

    def plus(self, arm: Array, reward: Array, means: Array | None) -> "Tally":
        """`means` are the arms' at this step, if they change."""
        pulls = self.pulls.at[arm].add(1, mode="drop", wrap_negative_indices=False)
        dynamic, latest = self.dynamic, Latest(arm, reward)
        if dynamic is not None and means is not None:
            best, mean = means.max(), jnp.where(arm_numbers(means) == arm, means, 0).sum()
            terms = best - mean, best, (mean == best).astype(means.dtype)
            dynamic = Dynamic(*map(WideSum.plus, dynamic, terms))
            latest = Latest(arm, reward, mean, best - mean)
        return Tally(pulls, self.reward.plus(reward), dynamic, self.latest and latest)

    @property
    def totals(self) -> Totals:
        dynamic = self.dynamic and Dynamic(*(each.in_float64 for each in self.dynamic))
        return Totals(self.pulls.astype(jnp.float64), self.reward.in_float64, dynamic, self.latest)


class Reading(NamedTuple):
    """All that a record is made from, before it is widened."""

    tally: Tally
    own: Mapping[str, Array] | None

    @property
    def totals(self) -> Totals:
        return self.tally.totals._replace(own=self.own)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class OwnCurves:
    """A user's functions of the policy's state.

    They are compared by name, so that a lambda written afresh does not recompile. The study's
    edition tells their code apart.
    """

    names: tuple[str, ...]
    functions: tuple[Callable[[PolicyState], ArrayLike], ...] = dataclasses.field(compare=False)

    def of(self, state: PolicyState) -> dict[str, Array]:
        values = {}
        for name, function in zip(self.names, self.functions, strict=True):
            try:
                values[name] = jnp.asarray(function(state), float)
            except (AttributeError, TypeError, LookupError, ValueError) as error:
                raise InputTypeError(
                    f"record[{name!r}] fails on a policy's state, of type {type(state).__name__}: "
                    f"{error}. It must be a JAX function that suits every policy of the study."
                ) from error
            if values[name].shape:
                raise InputError(
                    f"record[{name!r}] must return one number, got shape {values[name].shape}: "
                    "give each entry a function of its own"
                )
        return values
