"""What the result of every study has."""

import abc
import copy
import functools
import html
import importlib.metadata
import json
import platform
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError, warn
from jaxbandit._core.files import PathLike, replacing
from jaxbandit._core.parameters import Parameters, describe, first_scale
from jaxbandit._engine.runner import Outcome, Plan, backends_of
from jaxbandit._results import joining, style
from jaxbandit._results.file import FORMAT_VERSION, write_dataset
from jaxbandit._results.tables import PaperTable, as_html, as_text, in_notebook
from jaxbandit._version import __version__

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@functools.cache  # looking a version up takes milliseconds
def _versions() -> str:
    versions = {"jaxbandit": __version__, "python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in ("jax", "jaxlib", "numpy")}
    return json.dumps(versions)


def provenance(
    study: str,
    plan: Plan,
    outcomes: Sequence[Outcome],
    method: str,
    parameters: Mapping[str, Any],
    digests: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """The attributes that say how a result was made.

    `digests` are of the data and the functions that it does not hold, and `concat` compares them.
    """
    return ({"digests": json.dumps(digests)} if digests else {}) | {
        "format_version": FORMAT_VERSION,
        "study": study,
        "runs": plan.runs,
        "seed": plan.seed if plan.seed < 2**63 else np.uint64(plan.seed),
        "method": method,
        "backend": backends_of(outcomes),
        "parameters": json.dumps(describe(dict(parameters))),
        "versions": _versions(),
    }


def scale_fields(
    dim: str, given: Mapping[str, Parameters], used: Mapping[str, Parameters]
) -> dict[str, Any]:
    """Each algorithm's scale, or NaN if it has none, and whether the data changed it."""
    before, after = (
        np.array([first_scale(x) for x in each.values()], float) for each in (given, used)
    )
    is_changed = (before != after) & ~np.isnan(after)
    return {"scale_used": (dim, after), "scale_from_data": (dim, is_changed)}


class Result(abc.ABC):
    """The outcome of a study. `data` is an `xarray.Dataset`, and each field is an attribute."""

    _study: ClassVar[str]
    _optional_fields: ClassVar[Mapping[str, str]] = {}  # each with the argument that asks for it

    def __init__(self, data: xr.Dataset) -> None:
        self.data = data

    @property
    def parameters(self) -> dict[str, Any]:
        """The study's parameters, as they were recorded."""
        return json.loads(self.data.attrs["parameters"])

    @abc.abstractmethod
    def summary(self) -> pd.DataFrame:
        """The study's main figure, its `se`, its interval from `low` to `high`, then any others.

        The last column is a `note`, which is empty unless the interval is not to be trusted.
        """

    @abc.abstractmethod
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the main figure on `ax`, or on a new figure, and return the axes."""

    def sel(self, /, *names: str | Iterable[str], **by_dim: str | Iterable[str]) -> Self:
        """The same result with only these algorithms, in this order.

        Write `result.sel("ucb", "etc")`, or `result.sel(policy=["ucb", "etc"])`. The keyword is
        `procedure`, `classifier` or `design` where a study has those.
        """
        dim = self._series_dim()
        given = [*names, *(by_dim[checks.choice("The keyword", key, [dim])] for key in by_dim)]
        known = self.data[dim].values.tolist()
        wanted = [checks.choice(dim, x, known) for each in given for x in checks.texts(dim, each)]
        if not wanted:
            raise InputError(f"sel needs at least one {dim}. {checks.alternatives('', known)}")
        style.slots(known)  # so that each keeps its colour, even if the whole is never drawn
        return self._with_data(joining.chosen(self.data, dim, list(dict.fromkeys(wanted))))

    def to_latex(
        self, path: PathLike | None = None, *, columns: Sequence[str] | None = None, **options: Any
    ) -> str:
        """The summary as a LaTeX `tabular`, which needs the package booktabs.

        The main figure and its interval are rounded to the second digit of its standard error.
        `columns` are the summary's further ones to show, by default all that hold a value, and
        `options` go to `summary`. A row with a note gets a dagger, and the note follows the table.
        Names are escaped. It returns the text, and also writes it to any `path`.
        """
        return self._for_a_paper(PaperTable.as_latex, path, columns, options)

    def to_markdown(
        self, path: PathLike | None = None, *, columns: Sequence[str] | None = None, **options: Any
    ) -> str:
        """The table of `to_latex`, in Markdown."""
        return self._for_a_paper(PaperTable.as_markdown, path, columns, options)

    def _for_a_paper(
        self,
        form: Callable[[PaperTable], str],
        path: PathLike | None,
        columns: Sequence[str] | None,
        options: Mapping[str, Any],
    ) -> str:
        text = form(PaperTable.of(self.summary(**options), columns, options.get("level", 0.95)))
        if path is not None:
            with replacing(path) as scratch:
                scratch.write_text(text, "utf-8")
        return text

    def save(self, path: PathLike, *, raw_data: bool | None = None) -> None:
        """Write a netCDF file for `jaxbandit.load`. A failure leaves any earlier file as it was.

        The observations of an `Empirical` bandit or a `RewardTable` are written only with
        `raw_data=True`. A loaded result needs them only to replay a run, or to draw a theorem.
        If it is saved over its own file, that keeps them unless `raw_data=False`.
        """
        wish = None if raw_data is None else checks.flag("raw_data", raw_data)
        write_dataset(self.data, path, wish)

    @abc.abstractmethod
    def _subject(self) -> str:
        """What was studied, in a line."""

    def __getattr__(self, name: str) -> xr.DataArray:
        data = vars(self).get("data")
        if data is not None and name in data.variables:
            return data[name]
        if name in self._optional_fields:
            raise AttributeError(
                f"{name} was not kept: simulate with {self._optional_fields[name]}"
            )
        raise AttributeError(f"{type(self).__name__} has no field {name!r}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *map(str, self.data.data_vars)]

    def __repr__(self) -> str:
        return "\n".join([self._heading(), as_text(self.summary()), *self._remarks()])

    def _repr_html_(self) -> str:
        table = as_html(self.summary())
        heading, *remarks = (
            f"<p>{html.escape(x)}</p>" for x in (self._heading(), *self._remarks())
        )
        return in_notebook("".join([heading, table, *remarks]))

    def _series_dim(self) -> str:
        if not (series := joining.series_of(self.data)):
            raise InputError(
                f"A {type(self).__name__} has no algorithms to choose among or to join"
            )
        return series[0]

    def _with_data(self, data: xr.Dataset) -> Self:
        changed = copy.copy(self)
        changed.data = data
        return changed

    def _joined(self, others: Sequence[Self]) -> Self:
        dim = self._series_dim()
        datasets = [each.data for each in (self, *others)]
        return self._with_data(joining.joined(datasets, dim, self._optional_fields))

    def _may_differ_from(self, other: Self) -> bool:
        """In a user's function, of which the data hold only the name."""
        setting = json.dumps(joining.setting_of(self.data, self._series_dim()))
        return '"code":' in setting or '"module":' in setting

    def _with_scales(self, summary: pd.DataFrame) -> pd.DataFrame:
        """A name shows the textbook's scale, so one that came from the data gets a column."""
        if self.data.scale_from_data.any():
            summary.insert(len(summary.columns) - 1, "scale_used", self.data.scale_used.values)
        return summary

    def _remarks(self) -> list[str]:
        """Sentences that follow the printed summary."""
        return []

    def _caveats(self) -> dict[str, str]:
        """A word of doubt about some of the algorithms, which any plot of them must show."""
        return {}

    def _heading(self) -> str:
        attrs = self.data.attrs  # a sweep lacks those that vary
        facts = [
            form.format(attrs[name])
            for name, form in (("runs", "{:,} runs"), ("seed", "seed {}"))
            if name in attrs
        ]
        return f"{self._subject()}: {', '.join(facts)}".removesuffix(": ")


_Kind = TypeVar("_Kind", bound=Result)


def caveats_of(result: Result) -> dict[str, str]:
    return result._caveats()


def concat(*results: _Kind | Iterable[_Kind]) -> _Kind:
    """One result with the algorithms of several, which must be of the same study in all else.

    Give a list of results, or each as an argument. Run r depends only on the seed and r, so the
    outcome is that of simulating them together, and `compare` is still paired. A difference in the
    problem, horizon, runs, seed or recorded fields is refused, and so is a name that comes twice.

    >>> import jaxbandit as jb
    >>> bandit = jb.bandits.Gaussian([0.5, 0.0])
    >>> old = jb.simulate(bandit, {"ucb": jb.policies.UCB()}, horizon=1000, runs=100)
    >>> new = jb.simulate(bandit, {"bold": jb.policies.UCB(sigma=0.5)}, horizon=1000, runs=100)
    >>> jb.concat([old, new]).summary().index.tolist()
    ['ucb', 'bold']
    """
    every: list[Any] = []
    for each in results:
        every += each if isinstance(each, Iterable) and not isinstance(each, str) else [each]
    if not every or not all(isinstance(each, Result) for each in every):
        raise InputTypeError("concat takes results, as simulate and load return them: give a list")
    if len(studies := {each._study for each in every}) > 1:
        raise InputError(f"The results are of different kinds: {' and '.join(sorted(studies))}")
    first, *others = every
    joined = first._joined(others)
    if any(map(first._may_differ_from, others)):
        warn(
            "The studies' problem has a function of your own, which a file does not hold, so only "
            "its name and the arms' means were compared. Make sure that it is the same."
        )
    return joined
