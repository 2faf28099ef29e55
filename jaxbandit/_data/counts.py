"""Tables whose rows hold counts of successes and of trials."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._data.columns import Kind, judged, names_a_group
from jaxbandit._data.header import words_of
from jaxbandit._data.table import Table
from jaxbandit._data.time import is_period
from jaxbandit._data.totals import without_totals

_TRIALS = re.compile(
    r"((n|num|no|number|total|unique)( of)? )?(n|count|total|size|sample size|trials|attempts|obs"
    r"|observations|visitors|visits|users|customers|people|participants|recipients|sessions|reach"
    r"|impressions|imprs?|imps|exposures|exposed|displays|(page ?)?views|shown|sent|sends"
    r"|delivered)"
)


def names_trials(name: str) -> bool:
    return bool(_TRIALS.fullmatch(words_of(name)))


def as_counts(table: Table, key: str, successes: str, trials: str) -> Table:
    """Without its totals, and with the decimal mark under which its counts are possible."""

    def require_possible(table: Table) -> None:
        wins, tries = table.numbers(successes), table.numbers(trials)
        is_code = (wins < 0) | (tries < 0)
        require_successes(table, successes, trials, *np.where(is_code, 0, [wins, tries]))

    return without_totals(
        table.settled_by(require_possible), key, [successes, trials], counted=True
    )


def require_successes(
    table: Table, successes: str, trials: str, wins: Floats, tries: Floats
) -> None:
    table.require_counts(successes, wins)
    table.require_counts(trials, tries)
    table.refuse(wins > tries, successes, f"is more than its {trials!r}. Are the two swapped?")
    table.refuse((wins > 0) & np.isnan(tries), trials, "has successes beside it. Fill it in.")


def column_of_trials(table: Table, key: str, reward: str, read: Callable[..., Table]) -> str | None:
    """If each row's `reward` is no observation, but a count of the successes in that column.

    The rows then come in sets, such as days, with one row for each arm. `read` gives all columns.
    """
    if not any(map(names_trials, table.columns)):
        return None
    rewards = pd.Series(table.numbers(reward)).dropna()
    if not (rewards.min() >= 0 and rewards.max() > 1 and (rewards % 1 == 0).all()):
        return None
    whole = read(labels=[key], others=True)
    whole = whole.only(whole.cells.index.isin(table.cells.index))
    try:
        kinds = {name: judged(whole, name) for name in whole.others([key, reward])}
    except InputError:
        return None
    sets = [
        whole.labels(name)[0]
        for name, (kind, values) in kinds.items()
        if values is None or kind is not Kind.DATA or is_period(name) or names_a_group(name)
        if not names_trials(name)
    ]
    arms = pd.Series(whole.labels(key)[0])
    by_set = arms.groupby(sets or np.zeros(len(arms)))
    if (by_set.size() != by_set.nunique()).any() or by_set.size().median() < 2:
        return None
    for name, (_, values) in kinds.items():
        if names_trials(name) and values is not None and not (whole.numbers(reward) > values).any():
            return name
    return None
