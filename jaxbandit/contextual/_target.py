"""A fixed policy, as its probability of each arm in each row of a log."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._parameters import Parameters
from jaxbandit.contextual._rows import Rows
from jaxbandit.tables import Codes, labels_of, plain

Given: TypeAlias = str | int | ArrayLike | Mapping[Any, float] | pd.Series | pd.DataFrame

_ROUNDING = 1e-4  # of a row's sum


class Target(NamedTuple):
    """The `chosen` arm of each record, or `chances`, of shape (records, K) or (1, K)."""

    chosen: Codes | None = None
    chances: Floats | None = None

    def chances_of(self, arms: Codes) -> Floats:
        """Of one arm in each row."""
        if self.chances is None:
            return np.array(self.chosen == arms, float)
        return at_arms(self.chances, arms)

    def expected(self, table: Floats) -> Floats:
        """Σₐ π(a) table[row, a], for a table of shape (rows, K) or (1, K)."""
        if self.chances is None:
            assert self.chosen is not None
            return at_arms(table, self.chosen)
        return np.einsum("...k,...k->...", self.chances, table)


def at_arms(table: Floats, arms: Codes) -> Floats:
    return table[np.arange(len(table)), arms]


def as_target(name: str, given: Any, rows: Rows) -> Target:
    size, n_arms = len(rows.index), len(rows.arms)
    if isinstance(given, Parameters) or callable(given):
        raise InputTypeError(
            f"{name} must be a fixed rule's arms or probabilities, got {given!r}. For a policy "
            "that learns, use replay."
        )
    if np.ndim(given) == 1 and len(given) != size and any(isinstance(x, str) for x in given):
        raise InputError(f"{name} has {len(given):,} arms: give one for each of the {size:,} rows")
    if given is None or (np.ndim(given) == 0 and not isinstance(given, Mapping)):
        return Target(np.repeat(_places(name, [np.asarray(given).item()], rows), len(rows.origins)))
    is_by_arm = isinstance(given, Mapping) or np.ndim(given) != 1 or len(given) != size
    if not is_by_arm and size == n_arms:
        is_by_arm = np.asarray(given).dtype.kind == "f"
    if not is_by_arm:
        return Target(_places(name, _aligned(name, given, rows), rows)[rows.origins])
    chances = by_arm(name, given, rows, missing=0.0)
    sums = _checks.array(name, chances, least=0).sum(axis=1)
    if (wrong := np.abs(sums - 1) > _ROUNDING).any():
        where = f" for {rows.locate(rows.origins[wrong.argmax()])}" if len(sums) > 1 else ""
        raise InputError(
            f"{name} adds up to {sums[wrong][0]:g}{where}. Give probabilities of the {n_arms:,} "
            f"arms that sum to 1, or an arm for each of the {size:,} rows."
        )
    return Target(chances=chances / sums[:, None])


def by_arm(name: str, given: Any, rows: Rows, missing: float | None = None) -> Floats:
    """Shape (records, K) or (1, K). An arm that named values leave out gets the `missing` one."""
    size, n_arms = len(rows.index), len(rows.arms)
    if isinstance(given, Mapping | pd.Series):
        given = pd.Series(given).to_frame().T
    elif isinstance(given, pd.DataFrame):
        given = _aligned(name, given, rows)
    table = np.atleast_2d(_checks.array(name, given))
    if isinstance(given, pd.DataFrame):
        is_needed = table.any(axis=0) | (missing is None)  # an arm with no chance may be any arm
        table, places = table[:, is_needed], _places(name, given.columns[is_needed], rows)
        if len(set(places)) < len(places):
            raise InputError(f"{name} names an arm twice: give each one once")
        if missing is None and len(places) < n_arms:
            lacking = rows.arms[np.setdiff1d(np.arange(n_arms), places)[0]]
            raise InputError(f"{name} has no value for arm {lacking!r}: add one")
        named, table = table, np.full((len(table), n_arms), missing or 0.0)
        table[:, places] = named
    if table.shape not in ((1, n_arms), (size, n_arms)):
        raise InputError(
            f"{name} has shape {np.shape(given)}, and the log has {size:,} rows and {n_arms:,} "
            f"arms: give shape ({n_arms},) or ({size}, {n_arms}), with the arms as in log.arms"
        )
    return table if len(table) == 1 or rows.columns.trials is None else table[rows.origins]


def _aligned(name: str, given: Any, rows: Rows) -> Any:
    """Rows are paired by position, so a pandas index must not have been reordered."""
    _checks.same_order(**{name: given, "the log": pd.Series(0, rows.index)})
    return given


def _places(name: str, labels: ArrayLike, rows: Rows) -> Codes:
    codes, texts = labels_of(labels)
    known = {str(arm): place for place, arm in enumerate(rows.arms)}
    by_code = [known.get(text, known.get(plain(text), -1)) for text in texts]
    places = np.array(by_code, np.intp)[codes]
    if (places < 0).any():
        row = int((places < 0).argmax())
        where = f" for {rows.locate(row)}" if len(codes) == len(rows.index) else ""
        if not texts[codes[row]]:
            raise InputError(f"{name} has no arm{where}: give one")
        raise InputError(
            f"{name} has the arm {texts[codes[row]]!r}{where}, which the log never chose, and so "
            f"cannot judge. {_checks.alternatives(texts[codes[row]], rows.arms)}"
        )
    return places
