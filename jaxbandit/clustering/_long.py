"""Long tables, which have a row for each value, and a column that names what it measures."""

import dataclasses
import re

import numpy as np
import pandas as pd
from scipy import special

from jaxbandit import tables
from jaxbandit._errors import warn
from jaxbandit.clustering._arms import LARGEST
from jaxbandit.montecarlo import require_memory
from jaxbandit.tables import Table

_VALUE = re.compile(r"(?i)(^|[\W_])(values?|val|result|measure(ment)?|reading|amount)($|[\W_])")
_VARIABLE = re.compile(r"(?i)variable|analyte|feature|metric|parameter|marker|gene|protein|trait")
_MOSTLY, _RARE = 0.5, 1e-3


def widened(table: Table, item: str, variable: str, value: str) -> tuple[Table, pd.DataFrame]:
    """An item's n-th values of its variables make its n-th row."""
    values = table.numbers(value).copy()
    table.refuse(np.abs(values) > LARGEST, value, "is too large. Rescale it.")
    variables = table.groups(variable, np.ones(len(values), bool), variable)
    for rows in pd.Series(values).groupby(variables.codes).indices.values():
        own = dataclasses.replace(table, cells=table.cells.iloc[rows])
        values[rows] = tables.without_codes(own, value, values[rows], item)
        tables.warn_of_stray_values(own, value, values[rows], item)
    items = table.labels(item)[0]
    repeats = pd.Series(values).groupby([items, variables.codes]).cumcount().to_numpy()
    _, firsts, rows = np.unique(
        repeats * len(items) + items, return_index=True, return_inverse=True
    )
    require_memory(32 * len(firsts) * len(variables.names), "The table", f"check {variable!r}")
    wide = np.full((len(firsts), len(variables.names)), np.nan)
    wide[rows, variables.codes] = values
    order = firsts.argsort()
    kept = dataclasses.replace(table, cells=table.cells.iloc[firsts[order]])
    return kept, pd.DataFrame(wide[order], columns=variables.names)


def warn_if_long(table: Table, texts: list[str], values: pd.DataFrame, items: np.ndarray) -> None:
    """Of a column of text that varies within items, and sets what a feature's cell means."""
    deviations = values - values.groupby(items).transform("mean")
    for name in texts:
        codes = table.labels(name)[0]
        kinds = pd.Series(codes).groupby(items).nunique()
        if (kinds > 1).mean() < _MOSTLY or 2 * len(set(codes.tolist())) > len(codes):
            continue
        explained = deviations.groupby(codes).transform("mean").var() / deviations.var()
        levels, freedom = len(set(codes.tolist())) - 1, len(codes) - len(kinds)
        for feature, share in explained.items():
            chance = special.betainc(max(freedom - levels, 1) / 2, levels / 2, max(1 - share, 0))
            is_named_so = _VARIABLE.search(name) and _VALUE.search(feature)
            if is_named_so or (share > _MOSTLY and chance < _RARE):
                warn(
                    f"An item's values of {feature!r} are averaged over different kinds of "
                    f"{name!r}. If each kind is a feature of its own, give --variable {name} "
                    f"--value {feature} (in Python, variable= and value=)."
                )
                return
