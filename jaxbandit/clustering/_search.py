"""What a given error needs: the least budget, or the least separation."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import fields_of
from jaxbandit.clustering._adaptive_margin import AdaptiveMargin
from jaxbandit.clustering._arms import Arms, GaussianArms
from jaxbandit.clustering._procedure import MAX_BUDGET, Procedure
from jaxbandit.clustering._simulate import checked_arms, simulate

_MOST_PER_ARM = 10_000
_LEAST_SEPARATION, _MOST_SEPARATION = 2**-20, 2**10
_FRESH = 2**63  # turns the seed of the search into that of the last measurement


class Budget(NamedTuple):
    """What `budget_for` returns.

    `budget` counts the pulls of all the arms together. `error`, from `low` to `high`, is the mean
    share of arms misplaced at that budget, on runs that the search did not see.
    """

    budget: int
    error: float
    low: float
    high: float


class Separation(NamedTuple):
    """What `separation_for` returns.

    `separation` is Δ/σ. `error`, from `low` to `high`, is the mean share of arms misplaced there,
    on runs that the search did not see.
    """

    separation: float
    error: float
    low: float
    high: float


class _Goal(NamedTuple):
    error: float
    runs: int
    level: float
    options: dict[str, Any]

    @classmethod
    def checked(cls, error: float, runs: int, level: float, options: dict[str, Any]) -> "_Goal":
        runs = checks.integer("runs", runs, least=2)
        return cls(checks.fraction("error", error), runs, checks.fraction("level", level), options)

    def measured(
        self, arms: Arms, procedure: Procedure, seed: int, where: str
    ) -> tuple[float, float, float]:
        """The mean error, and the ends of its interval."""
        row = simulate(arms, procedure, self.runs, seed, **self.options).summary(self.level).iloc[0]
        # Runs that misplace nothing are doubtful only by the rare arm that a further one might.
        high = row.high if row.error else row.high / arms.n_arms
        if row.error == 0 and high > self.error:
            raise InputError(
                f"No arm was misplaced at {where}, but {self.runs:,} runs cannot show an error as "
                f"low as {self.error:g}: raise runs to {int(1.1 * self.runs * high / self.error):,}"
            )
        return float(row.error), float(row.low), float(high)


def _narrowed(
    is_enough: Callable[[float], bool],
    too_little: float,
    enough: float,
    ratio: float,
    step: float = 0,
) -> float:
    """By halving on a logarithmic scale, to within that `ratio` or that `step`."""
    while enough > max(ratio * too_little, too_little + step):
        middle = math.sqrt(too_little * enough)
        middle = round(middle) if step else middle
        too_little, enough = (too_little, middle) if is_enough(middle) else (middle, enough)
    return enough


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
    arms, goal = checked_arms(arms), _Goal.checked(error, runs, level, options)
    seed, least = checks.seed(seed), 2 * arms.n_arms
    most = _MOST_PER_ARM * arms.n_arms if most is None else most
    most = checks.integer("most", most, least, MAX_BUDGET)
    chosen: Any = AdaptiveMargin(arms.n_groups, least) if procedure is None else procedure
    if not (isinstance(procedure, Procedure | None) and "budget" in fields_of(chosen)):
        raise InputTypeError(
            f"procedure must have a budget, as AdaptiveMargin has, got {procedure!r}"
        )

    def measured(budget: float, seed: int = seed) -> Budget:
        spending, where = dataclasses.replace(chosen, budget=budget), f"a budget of {budget:,}"
        return Budget(int(budget), *goal.measured(arms, spending, seed, where))

    too_few = enough = least
    while (found := measured(enough)).high > goal.error:
        if enough == most:
            raise InputError(
                f"The error is still {found.error:.3g} (up to {found.high:.3g}) at a budget of "
                f"{most:,}. If it is falling, raise most. If not, some arms lie nearer to another "
                "group than to their own, and no budget will reach it."
            )
        too_few, enough = enough, min(4 * enough, most)
    budget = _narrowed(lambda x: measured(x).high <= goal.error, too_few, enough, 1.05, step=1)
    return measured(budget, seed ^ _FRESH)


def separation_for(
    error: float,
    procedure: Procedure,
    n_arms: int,
    n_groups: int,
    dim: int,
    runs: int = 64,
    seed: int = 0,
    *,
    weights: ArrayLike | None = None,
    level: float = 0.95,
    **options: Any,
) -> Separation:
    """The least Δ/σ, to within 1%, at which the mean error's whole interval is below `error`.

    The arms are those of `GaussianArms.simplex`, with σ = 1.

    Args:
        procedure: It keeps its own budget. If it has a field `separation`, it is told each one
            that is tried.
        weights: The groups' shares of the arms. By default they are equal.
        options: Passed to `simulate`, such as `device`.

    >>> from jaxbandit import clustering
    >>> found = separation_for(0.05, clustering.KnownCenters(20), n_arms=20, n_groups=2, dim=5)
    >>> 1.6 < found.separation < 1.9
    True
    """
    goal, seed = _Goal.checked(error, runs, level, options), checks.seed(seed)
    if not isinstance(procedure, Procedure):
        raise InputTypeError(f"procedure must be one such as Supervised(budget), got {procedure!r}")
    if getattr(procedure, "centers", None) is not None:
        raise InputError(f"{procedure!r} has centers, which the search must move: leave them out")

    def measured(separation: float, seed: int = seed) -> Separation:
        arms = GaussianArms.simplex(n_arms, n_groups, dim, separation, weights=weights)
        told: Any = procedure
        if "separation" in fields_of(procedure):
            told = dataclasses.replace(told, separation=separation)
        where = f"a separation of {separation:.3g}"
        return Separation(separation, *goal.measured(arms, told, seed, where))

    def is_enough(separation: float) -> bool:
        return measured(separation).high <= goal.error

    last, falls = 1.0, is_enough(1.0)
    while is_enough(further := last / 2 if falls else 2 * last) == falls:
        if not _LEAST_SEPARATION < (last := further) < _MOST_SEPARATION:
            raise InputError(
                f"The error of {procedure!r} is still {measured(last).error:.3g} at a separation "
                f"of {last:.3g}: "
                + ("lower error, or the budget" if falls else "raise error, or check its n_groups")
            )
    return measured(
        _narrowed(is_enough, min(last, further), max(last, further), 1.01), seed ^ _FRESH
    )
