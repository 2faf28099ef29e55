"""A bandit from a user's table: which of the four layouts the arguments ask for."""

from jaxbandit import _checks
from jaxbandit.bandits import _layouts
from jaxbandit.bandits._bandit import Bandit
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
    empty_as: float | None = None,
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

    Arms are named by the text in column `arm`, in order of first appearance. A row whose reward or
    successes are empty is skipped with a warning, unless `empty_as` gives their value.

    With `period`, a column such as the date, the bandit is `Piecewise` instead. Each period lasts
    for its own trials, with its own means. Rewards other than 0 or 1 are then Gaussian.

    Observed means overstate the gaps. With `truth="posterior"`, each run draws its means from a
    posterior that shrinks them towards each other, and the bandit is a `FromPrior`.

    `decimal` ("." or ",") settles a number such as 1,234. `encoding` is for files not in UTF-8.
    `sheet` names a workbook's sheet, by default the first visible one.

    >>> import pandas as pd
    >>> test = pd.DataFrame({"page": ["a", "b"], "sales": [30, 20], "visits": [1000, 500]})
    >>> from_table(test, arm="page", successes="sales", trials="visits").means
    array([0.03, 0.04])
    """
    columns = dict(arm=arm, reward=reward, successes=successes, trials=trials, mean=mean, sd=sd)  # noqa: C408
    observed = observe(
        source,
        columns | {"period": period},
        wide,
        empty_as,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
    )
    return observed.under(truth)


def observe(
    source: Source,
    columns: dict[str, str | None],
    wide: bool,
    empty_as: float | None,
    **reading: str | None,
) -> Observed:
    """`columns` has the column for each role, such as "arm", or None."""
    named = {role: name for role, name in columns.items() if name is not None}
    if empty_as is not None:
        empty_as = _checks.real("empty_as", empty_as)
        if wide or "mean" in named:
            raise ValueError(
                "empty_as is for a column of rewards or successes: fill these cells in the file"
            )
    if _checks.flag("wide", wide):
        if named:
            raise ValueError(f"In a wide table each column is an arm: leave out {', '.join(named)}")
        return _layouts.from_columns(source, reading)
    roles = named.keys() - {"period"}
    if roles == {"arm", "reward"}:
        return _layouts.from_log(source, reading, empty_as=empty_as, **named)
    if roles == {"arm", "successes", "trials"}:
        return _layouts.from_counts(source, reading, empty_as=empty_as, **named)
    if roles == {"arm", "mean", "sd", "trials"}:
        return _layouts.from_summaries(source, reading, **named)
    given = ", ".join(f"{role}={name!r}" for role, name in named.items()) or "none"
    raise ValueError(
        "Name the arm column (--arm), and either the reward column, or the successes and the "
        "trials columns, or the mean, sd and trials columns. For a column per arm, use --wide "
        f"(in Python, wide=True). Got {given}."
    )
