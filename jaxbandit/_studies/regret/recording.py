"""What a regret study records and keeps, and the fields of its result that come from that."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.users_code import digest_of_function
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import Outcome
from jaxbandit._protocol.tally import OwnCurves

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
_TIMES_PER_SCALE = 128
_QUANTILE_RUNS = 4096
_Functions = Mapping[str, Callable[..., object]]
Record = str | Iterable[str | _Functions] | _Functions
#: The shape of one run's value of each further curve, at one time.
Shapes = Mapping[str, tuple[int, ...]]


class Curves(NamedTuple):
    built_in: tuple[str, ...] = ()
    own: OwnCurves | None = None

    @classmethod
    def checked(cls, record: Record | None) -> "Curves":
        built_in: set[str] = set()
        own: dict[str, Callable[..., object]] = {}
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
        own = self.own
        return {
            in_this_python(f"the function recorded as {name!r}"): digest_of_function(function)
            for name, function in (zip(own.names, own.functions, strict=True) if own else ())
        }

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.built_in, *(self.own.names if self.own else ()))


def in_this_python(code: str) -> str:
    """Instructions differ between versions of Python, so each version has its own digests."""
    return "{} (Python {}.{})".format(code, *sys.version_info)


def _check_name(name: str) -> None:
    checks.storable("record", [name])
    is_plain = isinstance(name, str) and name[:1].isalnum() and name.isprintable()
    if not is_plain or "/" in name or name != name.strip():
        raise InputError(f"record has the name {name!r}: begin it with a letter, and use no slash")
    if name in _TAKEN or name.endswith("_se"):
        raise _taken(name)


def _taken(name: str) -> InputError:
    return InputError(f"record has the name {name!r}, which a result uses itself: rename it")


def recorded_steps(times: ArrayLike | None, horizon: int) -> NDArray[np.int64]:
    if times is None:
        linear = np.linspace(0, horizon, _TIMES_PER_SCALE + 1)[1:]
        decades = 10.0 ** np.arange(len(str(horizon)))
        logarithmic = np.geomspace(1, horizon, _TIMES_PER_SCALE - len(decades))
        times = np.concatenate([linear, logarithmic, decades]).round().clip(1, horizon)
    elif isinstance(times, range):
        require_memory(128 * len(times), f"times={times}", "record fewer times")
    return np.union1d(checks.integers("times", times, 1, horizon), [horizon])


def shared_shapes(shapes: Mapping[str, Shapes]) -> Shapes:
    """Given those of each policy."""
    (first, model), *others = shapes.items()
    for policy, own in others:
        for name in (name for name in model if own[name] != model[name]):
            raise InputError(
                f"record[{name!r}] has shape {model[name]} for {first} and {own[name]} for "
                f"{policy}: simulate them apart"
            )
    return model


def numbers_in(shapes: Shapes) -> int:
    return sum(map(math.prod, shapes.values()))


class Keeping(NamedTuple):
    """What is kept beside the means: the fields of `every_run`, and quantiles at these `levels`."""

    every_run: bool = False
    levels: Floats | None = None

    @classmethod
    def checked(cls, keep_runs: bool, quantiles: ArrayLike | None) -> "Keeping":
        if quantiles is not None:
            quantiles = np.unique(checks.vector("quantiles", checks.listed(quantiles), 0, 1))
        return cls(checks.flag("keep_runs", keep_runs), quantiles)

    @property
    def curves(self) -> int | None:
        """The runs whose curves of regret are needed, or None for all of them."""
        return None if self.every_run else 0 if self.levels is None else _QUANTILE_RUNS

    def check_room(self, policies: int, runs: int, times: int, shapes: Shapes, n_arms: int) -> None:
        """Before the study runs: for the result's memory, and for the names of its fields."""
        further, kept = numbers_in(shapes), min(runs, runs if self.curves is None else self.curves)
        numbers = runs + (kept + 8 + 4 * further) * times
        numbers += self.every_run * runs * (further * times + 2 * n_arms)
        require_memory(
            16 * policies * numbers,
            f"The result (runs={runs:,}, {times:,} times)",
            "lower runs, record fewer times, or leave out keep_runs and quantiles",
        )
        made = {dim for name, shape in shapes.items() for dim in _dims(name, shape, n_arms)}
        made |= {f"run_{name}" for name in (*shapes, "pulls", "arm_mean") if self.every_run}
        for name in made & shapes.keys():
            raise _taken(name)


class Gathered(NamedTuple):
    """The outcome of each policy. What was kept of the runs is handed over once."""

    outcomes: Sequence[Outcome]
    keeping: Keeping

    def mean(self, name: str) -> Floats:
        return np.stack([outcome.moments[name].mean for outcome in self.outcomes])

    def by_run(self, name: str) -> np.ndarray:
        return np.stack([np.moveaxis(each.kept.pop(name), -1, 0) for each in self.outcomes])

    def averaged(self, name: str, dims: tuple[str, ...], meaning: str) -> dict[str, xr.Variable]:
        """The mean, its standard error, and each run's own values if they were kept."""
        errors = np.stack([outcome.moments[name].standard_error for outcome in self.outcomes])
        fields = {
            name: xr.Variable(("policy", *dims), self.mean(name), {"long_name": meaning}),
            f"{name}_se": xr.Variable(("policy", *dims), errors),
        }
        if self.keeping.every_run and name in self.outcomes[0].kept:
            fields[f"run_{name}"] = xr.Variable(("policy", "run", *dims), self.by_run(name))
        return fields

    def regret(self, meaning: str) -> xr.Dataset:
        data = xr.Dataset(self.averaged("regret", ("t",), meaning))
        finals = self.by_run("final_regret")
        data["final_regret"] = ("policy", "run"), finals, {"long_name": f"final {meaning}"}
        if self.keeping.every_run:
            data.run_regret.attrs["long_name"] = meaning
        if (levels := self.keeping.levels) is not None:
            curves = data.run_regret.values if self.keeping.every_run else self.by_run("regret")
            values = np.stack([np.quantile(each, levels, axis=0) for each in curves])
            data["regret_quantile"] = ("policy", "quantile", "t"), values, {"runs": curves.shape[1]}
            data.coords["quantile"] = levels
        return data

    def curves(self, shapes: Shapes, n_arms: int) -> xr.Dataset:
        data = xr.Dataset()
        for name, shape in shapes.items():
            dims = _dims(name, shape, n_arms)
            data.update(self.averaged(name, ("t", *dims), BUILT_IN.get(name, name)))
            data.coords.update({dim: np.arange(data.sizes[dim]) for dim in dims if dim != "arm"})
        return data


def _dims(name: str, shape: tuple[int, ...], n_arms: int) -> list[str]:
    """A first axis with an entry for each arm is taken to be that of the arms."""
    return [
        "arm" if (axis, size) == (0, n_arms) else f"{name}_dim_{axis}"
        for axis, size in enumerate(shape)
    ]
