"""`record=`: curves beside regret."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from jax.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._digests import digest_of_function
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._types import PolicyState
from jaxbandit.step import OwnCurves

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
    *("scale_used", "scale_from_data"),
}

_Functions = Mapping[str, Callable[[PolicyState], ArrayLike]]
Record = str | Iterable[str | _Functions] | _Functions


class Curves(NamedTuple):
    built_in: tuple[str, ...] = ()
    own: OwnCurves | None = None

    @classmethod
    def checked(cls, record: Record | None) -> "Curves":
        built_in: set[str] = set()
        own: dict[str, Callable[[PolicyState], ArrayLike]] = {}
        several = isinstance(record, Iterable) and not isinstance(record, str | Mapping)
        for item in () if record is None else record if several else [record]:
            if isinstance(item, Mapping):
                own |= dict(item)
            elif callable(item):
                raise InputTypeError(
                    'record holds a function with no name: write {"name": function}'
                )
            else:
                built_in.add(str(_checks.choice("record", item, BUILT_IN)))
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
    _checks.storable("record", [name])
    is_plain = isinstance(name, str) and name[:1].isalnum() and name.isprintable()
    if not is_plain or "/" in name or name != name.strip():
        raise InputError(f"record has the name {name!r}: begin it with a letter, and use no slash")
    if name in _TAKEN or name.endswith("_se"):
        raise InputError(f"record has the name {name!r}, which a result uses itself: rename it")
