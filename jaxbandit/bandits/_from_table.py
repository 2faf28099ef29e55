"""A bandit from a user's table: which of the four layouts the arguments ask for."""

from typing import Literal

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit.bandits import _layouts
from jaxbandit.bandits._bandit import Bandit
from jaxbandit.bandits._layouts import Choices
from jaxbandit.bandits._observed import Observed
from jaxbandit.tables import Source


def from_table(
    source: Source,
    *,
    arm: str | None = None,
    reward: str | None = None,
    successes: str | None = None,
    trials: str | None = None,
    mean: str | None = None,
    sd: str | None = None,
    period: str | None = None,
    wide: bool = False,
    empty_as: float | Literal["skip"] | None = None,
    pool: bool = False,
    cumulative: bool = False,
    truth: str = "observed",
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Bandit:
    """A bandit whose arms behave as they did in a file (CSV, .xlsx or Parquet) or a data frame.

    | arguments | a row holds | the bandit |
    |---|---|---|
    | `arm`, `reward` | one observation | `Empirical`, or `Bernoulli` if all are 0 or 1 |
    | `arm`, `successes`, `trials` | counts | `Bernoulli`, with means Σ successes / Σ trials |
    | `arm`, `mean`, `sd`, `trials` | a sample's summary | `Gaussian`, with an arm's rows pooled |
    | `wide=True` | one observation of each arm | as for `reward`; the columns name the arms |

    Arms are named by the text in column `arm`, in order of first appearance.

    With `period`, a column such as the date, the bandit is `Piecewise` instead. Each period lasts
    for its own trials, with its own means. Rewards other than 0 or 1 are then Gaussian.

    Observed means overstate the gaps. With `truth="posterior"`, each run draws its means from a
    posterior that shrinks them towards each other, and periods too.

    A table that can be read in two ways is refused if the leading arm depends on the reading, or
    if it decides whether the arms are shown to differ. These arguments settle it:

    - `empty_as` is the value of an empty reward, such as 0, or "skip" to leave its row out.
    - `pool=True` adds up an arm's rows as they are, even if the split of the traffic changed.
    - `cumulative=True` says that the rows hold running totals.

    `decimal` ("." or ",") settles a number such as 1,234. `encoding` is for files not in UTF-8.
    `sheet` names a workbook's sheet, by default the first visible one.

    >>> import pandas as pd
    >>> test = pd.DataFrame({"page": ["a", "b"], "sales": [30, 20], "visits": [1000, 500]})
    >>> from_table(test, arm="page", successes="sales", trials="visits").means
    array([0.03, 0.04])
    """
    columns = dict(arm=arm, reward=reward, successes=successes, trials=trials, mean=mean, sd=sd)  # noqa: C408
    reading = {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    choices = Choices(reading, empty_as, pool, cumulative, weighs_evidence=truth != "observed")
    return observe(source, columns | {"period": period}, wide, choices).under(truth)


def observe(
    source: Source, columns: dict[str, str | None], wide: bool, choices: Choices
) -> Observed:
    """`columns` has the column for each role, such as "arm", or None."""
    named = {role: name for role, name in columns.items() if name is not None}
    choices = choices._replace(empty_as=_checks.empty_as(choices.empty_as))
    if isinstance(choices.empty_as, float) and "mean" in named:
        raise InputError(
            "empty_as is for a column of rewards or successes: fill these cells in the file"
        )
    if _checks.flag("pool", choices.pool) & _checks.flag("cumulative", choices.cumulative):
        raise InputError("pool adds the rows up, and cumulative does not: give only one of them")
    if choices.cumulative and "trials" not in named:
        raise InputError("cumulative is for a table with a column of trials: leave it out")
    if _checks.flag("wide", wide):
        if named:
            raise InputError(f"In a wide table each column is an arm: leave out {', '.join(named)}")
        return _layouts.from_columns(source, choices)
    roles = named.keys() - {"period"}
    if roles == {"arm", "reward"}:
        return _layouts.from_log(source, choices, **named)
    if roles == {"arm", "successes", "trials"}:
        return _layouts.from_counts(source, choices, **named)
    if roles == {"arm", "mean", "sd", "trials"}:
        return _layouts.from_summaries(source, choices, **named)
    given = ", ".join(f"{role}={name!r}" for role, name in named.items()) or "none"
    raise InputError(
        "Name the arm column (--arm), and either the reward column, or the successes and the "
        "trials columns, or the mean, sd and trials columns. For a column per arm, use --wide "
        f"(in Python, wide=True). Got {given}."
    )
