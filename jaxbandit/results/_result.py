"""What the result of every study has."""

import abc
import functools
import html
import importlib.metadata
import json
import platform
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from jaxbandit._files import PathLike
from jaxbandit._parameters import describe
from jaxbandit._version import __version__
from jaxbandit.montecarlo import Outcome, Plan, backends_of
from jaxbandit.results._file import FORMAT_VERSION, write_dataset

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@functools.cache  # looking a version up takes milliseconds
def _versions() -> str:
    versions = {"jaxbandit": __version__, "python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in ("jax", "jaxlib", "numpy")}
    return json.dumps(versions)


def provenance(
    study: str, plan: Plan, outcomes: Sequence[Outcome], method: str, parameters: Mapping[str, Any]
) -> dict[str, Any]:
    """The attributes that say how a result was made."""
    return {
        "format_version": FORMAT_VERSION,
        "study": study,
        "runs": plan.runs,
        "seed": plan.seed if plan.seed < 2**63 else np.uint64(plan.seed),
        "method": method,
        "backend": backends_of(outcomes),
        "parameters": json.dumps(describe(dict(parameters))),
        "versions": _versions(),
    }


class Result(abc.ABC):
    """The outcome of a study. `data` is an `xarray.Dataset`, and each field is an attribute."""

    _study: ClassVar[str]
    _optional_fields: ClassVar[Mapping[str, str]] = {}  # each with the argument that asks for it

    _kinds: ClassVar[dict[str, type["Result"]]] = {}  # by the name that a file gives its study

    def __init_subclass__(cls) -> None:
        Result._kinds.setdefault(cls._study, cls)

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

    def save(self, path: PathLike) -> None:
        """Write a netCDF file for `jaxbandit.load`. A failure leaves any earlier file as it was."""
        write_dataset(self.data, path)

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
        return f"{self._heading()}\n{as_text(self.summary())}"

    def _repr_html_(self) -> str:
        # The classes keep a notebook from typesetting a $ in a user's label.
        table = self.summary().to_html(float_format=_figure, na_rep="")
        body = f"<p>{html.escape(self._heading())}</p>{table}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    @property
    def _series(self) -> list[str]:
        """The dims that name the algorithms being compared."""
        return [dim for dim in ("policy", "classifier", "procedure") if dim in self.data.dims]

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


def as_text(summary: pd.DataFrame) -> str:
    """A summary for a terminal, with its notes below it so that the table stays narrow."""
    figures = summary.drop(columns="note").dropna(axis=1, how="all")
    table = figures.to_string(
        float_format=_figure, na_rep="", index_names=figures.index.nlevels > 1
    )
    notes = [
        f"Note on {_row_name(name)}: {note}." for name, note in summary["note"].items() if note
    ]
    return "\n".join([table, *notes])


def _row_name(key: Any) -> str:
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
