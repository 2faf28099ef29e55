"""The fields of a policy that are being fitted, on a scale where one step size suits them all."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit.policies._internal import AnyPolicy

_HALVINGS = 20
_DIGITS = 6  # far more than a fit can settle, and few enough to read
_LARGEST_LOG = 200.0


class Fields(NamedTuple):
    """A field that starts positive moves by its logarithm. Any other moves in its own `units`."""

    policy: Any
    names: tuple[str, ...]
    is_log: np.ndarray
    units: Floats

    @classmethod
    def checked(cls, policy: AnyPolicy, parameters: Any) -> "Fields":
        arguments, fields = policy._arguments() | vars(policy), policy._fields()
        numeric = [
            name
            for name, field in fields.items()
            if field.init
            and not field.metadata.get("static")
            and (isinstance(arguments[name], float) or _is_whole_float(field, arguments[name]))
        ]
        names = list(dict.fromkeys(_checks.texts("parameters", parameters)))
        for name in names:
            _checks.choice(f"A parameter of {policy!r}", name, fields)
            if arguments[name] is None:
                raise ValueError(f"{name} is None in {policy!r}: give it a number to start from")
            if name not in numeric:
                raise ValueError(f"{name} is not a float, so it has no gradient: use jb.sweep")
        if not (names := numeric if parameters is None else names):
            raise ValueError(
                f"{policy!r} has no float to tune: give a field a number to start from, and name "
                "it in parameters"
            )
        values = np.array([arguments[name] for name in names], float)
        return cls(policy, tuple(names), values > 0, np.maximum(np.abs(values), 1))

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

    def policy_at(self, place: Floats) -> Any:
        rounded = (float(f"{value:.{_DIGITS}g}") for value in self.values(place))
        values = dict(zip(self.names, rounded, strict=True))
        return dataclasses.replace(self.policy, **values)

    def moved(self, place: Floats, change: Floats) -> Floats:
        """As far in each field as the policy's own checks allow."""
        for wanted in np.diag(change):
            trials = (place + wanted / 2**halvings for halvings in range(_HALVINGS))
            place = next(filter(self._allows, trials), place)
        return place

    def _allows(self, place: Floats) -> bool:
        try:
            self.policy_at(place)
        except (ValueError, AssertionError):
            return False
        return True


def _is_whole_float(field: dataclasses.Field[Any], value: Any) -> bool:
    """Such as the 2 of `c: float = 2`."""
    return field.type in (float, "float") and type(value) is int
