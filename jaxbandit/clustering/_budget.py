"""`budget_for`: how many measurements does a given error need?"""

import dataclasses
from typing import Any, NamedTuple

from jaxbandit import _checks
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit.clustering._adaptive_margin import AdaptiveMargin
from jaxbandit.clustering._arms import Arms
from jaxbandit.clustering._procedure import MAX_BUDGET, Procedure
from jaxbandit.clustering._simulate import checked_arms, simulate

_MOST_PER_ARM = 10_000
_GROWTH, _PRECISION = 4, 1.05


class Budget(NamedTuple):
    """What `budget_for` returns.

    `budget` counts the pulls of all the arms together. `error`, from `low` to `high`, is the mean
    share of arms misplaced at that budget, on runs that the search did not see.
    """

    budget: int
    error: float
    low: float
    high: float


def budget_for(
    arms: Arms,
    error: float,
    procedure: Procedure | None = None,
    runs: int = 256,
    seed: int = 0,
    *,
    most: int | None = None,
    level: float = 0.95,
    **options: Any,
) -> Budget:
    """The least budget, to within 5%, at which the mean error's whole interval is below `error`.

    Args:
        procedure: One that has a field `budget`, whose value is ignored. By default,
            `AdaptiveMargin` with the arms' own number of groups.
        most: The search starts at two pulls an arm, and gives up at this many in all. By default,
            10,000 for each arm.
        options: Passed to `simulate`, such as `device`.

    >>> from jaxbandit import clustering
    >>> arms = clustering.GaussianArms.symmetric(n_arms=20, dim=5, separation=0.5)
    >>> 200 < budget_for(arms, 0.05, clustering.KnownCenters(budget=1)).budget < 280
    True
    """
    arms = checked_arms(arms)
    error, level = _checks.fraction("error", error), _checks.fraction("level", level)
    runs, least = _checks.integer("runs", runs, least=2), 2 * arms.n_arms
    seed = _checks.seed(seed)
    most = _MOST_PER_ARM * arms.n_arms if most is None else most
    most = _checks.integer("most", most, least, MAX_BUDGET)
    chosen: Any = AdaptiveMargin(arms.n_groups, least) if procedure is None else procedure
    if not (isinstance(procedure, Procedure | None) and "budget" in chosen._fields()):
        raise InputTypeError(
            f"procedure must have a budget, as AdaptiveMargin has, got {procedure!r}"
        )

    def measured(budget: int, seed: int = seed) -> Budget:
        spending = dataclasses.replace(chosen, budget=budget)
        row = simulate(arms, spending, runs, seed, **options).summary(level).iloc[0]
        # Runs that misplace nothing are doubtful only by the rare arm that a further one might.
        high = row.high if row.error else row.high / arms.n_arms
        if row.error == 0 and high > error:
            raise InputError(
                f"No arm was misplaced at a budget of {budget:,}, but {runs:,} runs cannot show an "
                f"error as low as {error:g}: raise runs to {int(1.1 * runs * high / error):,}"
            )
        return Budget(budget, float(row.error), float(row.low), float(high))

    too_few = enough = least
    while (found := measured(enough)).high > error:
        if enough == most:
            raise InputError(
                f"The error is still {found.error:.3g} (up to {found.high:.3g}) at a budget of "
                f"{most:,}. If it is falling, raise most. If not, some arms lie nearer to another "
                "group than to their own, and no budget will reach it."
            )
        too_few, enough = enough, min(_GROWTH * enough, most)
    while enough > max(_PRECISION * too_few, too_few + 1):
        middle = round((too_few * enough) ** 0.5)
        too_few, enough = (middle, enough) if measured(middle).high > error else (too_few, middle)
    return measured(enough, seed ^ 2**63)
