"""The fields of a policy that are being fitted, on a scale where one step size suits them all."""

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import fields_of
from jaxbandit._core.types import PyTree
from jaxbandit._protocol.policy import AnyPolicy
from jaxbandit._results import paired

_HALVINGS = 20
_DIGITS = 6  # far more than a fit can settle, and few enough to read
_LARGEST_LOG = 200.0
_RUNGS = 3.0 ** np.arange(1, 9)  # near enough together not to step over a valley
_NUDGE = 0.01
_LEVEL = 0.99


class Fields(NamedTuple):
    """A field that starts positive moves by its logarithm. Any other moves in its own `units`."""

    policy: AnyPolicy
    names: tuple[str, ...]
    is_log: np.ndarray
    units: Floats

    @classmethod
    def checked(cls, policy: AnyPolicy, parameters: Sequence[str] | None) -> "Fields":
        arguments, fields = (
            {name: getattr(policy, name) for name in fields_of(policy)},
            fields_of(policy),
        )
        numeric = [
            name
            for name, field in fields.items()
            if field.init and not field.metadata.get("static") and _is_float(field, arguments[name])
        ]
        names = list(dict.fromkeys(checks.texts("parameters", parameters)))
        for name in names:
            checks.choice(f"A parameter of {policy!r}", name, fields)
            if arguments[name] is None:
                raise InputError(f"{name} is None in {policy!r}: give it a number to start from")
            if name not in numeric:
                raise InputError(
                    f"{name} is not a float that is traced, but {arguments[name]!r}, so it has no "
                    "gradient: use jb.sweep"
                )
        if not (names := numeric if parameters is None else names):
            raise InputError(
                f"{policy!r} has no float to tune: give a field a number to start from, and name "
                "it in parameters"
            )
        values = np.array([arguments[name] for name in names], float)
        chosen = cls(policy, tuple(names), values > 0, np.maximum(np.abs(values), 1))
        chosen._refuse_derived_values()
        return chosen

    @property
    def first_place(self) -> Floats:
        values = np.array([getattr(self.policy, name) for name in self.names], float)
        return np.where(self.is_log, np.log(np.where(self.is_log, values, 1)), values / self.units)

    def values(self, place: Floats) -> Floats:
        return np.where(
            self.is_log, np.exp(place.clip(-_LARGEST_LOG, _LARGEST_LOG)), place * self.units
        )

    def slopes(self, place: Floats) -> Floats:
        """Of the values, in the place."""
        return np.where(self.is_log, self.values(place), self.units)

    def policy_at(self, place: Floats) -> AnyPolicy:
        rounded = (float(f"{value:.{_DIGITS}g}") for value in self.values(place))
        values = dict(zip(self.names, rounded, strict=True))
        return dataclasses.replace(self.policy, **values)

    def moved(self, place: Floats, change: Floats) -> Floats:
        """As far in each field as the policy's own checks allow."""
        for wanted in np.diag(change):
            trials = (place + wanted / 2**halvings for halvings in range(_HALVINGS))
            place = next(filter(self._allows, trials), place)
        return place

    def distant(self, place: Floats) -> list[Floats]:
        """Places that differ from this one in a single field, by ever larger amounts."""
        places = []
        for is_log, direction in zip(self.is_log, np.eye(len(place)), strict=True):
            sizes = np.log(_RUNGS) if is_log else _RUNGS / _RUNGS[-3]
            places += [place + size * direction for size in (*sizes, *-sizes)]
        return list(filter(self._allows, places))

    def _refuse_derived_values(self) -> None:
        """The gradient varies only the fields, so it would miss what is made of them earlier."""
        place = self.first_place
        before = vars(self.policy_at(place))
        for name, nudge in zip(self.names, _NUDGE * np.eye(len(place)), strict=True):
            for side in (nudge, -nudge):
                after = vars(self.policy_at(self.moved(place, side)))
                for other in before.keys() & after.keys() - {name}:
                    if _differ(before[other], after[other]):
                        raise InputError(
                            f"{self.policy!r} works out {other} from {name} when it is made, where "
                            f"no gradient can follow: make {other} a property, or use jb.sweep"
                        )

    def _allows(self, place: Floats) -> bool:
        try:
            self.policy_at(place)
        except (ValueError, AssertionError):
            return False
        return True


def _is_float(field: dataclasses.Field[Any], value: object) -> bool:
    """The 2 of `c: float = 2` is one too."""
    if type(value) is int:
        return field.type in (float, "float", float | None, "float | None")
    if isinstance(value, np.generic | np.ndarray | jax.Array):
        return value.ndim == 0 and np.issubdtype(value.dtype, np.floating)
    return isinstance(value, float)


def _differ(one: PyTree, other: PyTree) -> bool:
    """In their numbers. Functions that are made afresh cannot be compared."""
    pairs = zip(jax.tree.leaves(one), jax.tree.leaves(other), strict=False)
    return any(a is not b and not callable(a) and not np.array_equal(a, b) for a, b in pairs)


def clearly_better(
    fields: Fields, place: Floats, regrets: Callable[[AnyPolicy], Floats]
) -> Floats | None:
    """The best of the distant places, if it beats this one. `regrets` has the same runs for all."""
    own, found = regrets(fields.policy_at(place)), []
    for distant in fields.distant(place):
        with contextlib.suppress(ValueError):  # so far out, a policy may overflow
            found.append((paired(own - regrets(fields.policy_at(distant)), _LEVEL, 0), distant))
    better = [(gain.difference, distant) for gain, distant in found if gain.low > 0]
    return max(better, key=lambda each: each[0])[1] if better else None
