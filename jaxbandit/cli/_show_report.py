"""What `jaxbandit show` prints and exports."""

import json
import textwrap

import pandas as pd

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._results import Result
from jaxbandit.cli._output import say


def describe(result: Result) -> None:
    attrs = result.data.attrs
    say(f"{result!r}\n")
    if "comment" in attrs:
        say(attrs["comment"])
    for name, value in result.parameters.items():
        say(textwrap.shorten(f"{name}: {json.dumps(value, ensure_ascii=False)}", 2000))
    for name in ("method", "backend"):
        say(f"{name}: {attrs.get(name, 'varies')}")
    versions = json.loads(attrs.get("versions", "{}"))
    say(f"versions: {', '.join(map(' '.join, versions.items()))}")
    if "experiment" in attrs:
        say(f"\nThe experiment file:\n\n{attrs['experiment']}")


def tidy(result: Result, fields: list[str] | None) -> pd.DataFrame:
    if not fields:
        return result.summary()
    data = result.data[[checks.choice("--field", name, result.data.data_vars) for name in fields]]
    if any(set(each.dims) != set(data.dims) for each in data.values()):
        raise InputError(f"The fields {fields} have different dims: export them one at a time")
    return data.to_dataframe(dim_order=data[fields[0]].dims).dropna(how="all")
