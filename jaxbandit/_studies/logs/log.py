"""A log of past decisions, and what other policies would have earned in it."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Literal

import numpy as np
import pandas as pd

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, warn
from jaxbandit._core.files import PathLike
from jaxbandit._core.parameters import named
from jaxbandit._core.types import DeviceLike
from jaxbandit._data import Features, Name, Source, are_cumulative
from jaxbandit._engine.runner import Plan
from jaxbandit._protocol.policy import AnyPolicy, ContextualPolicy, Policy
from jaxbandit._results import Comparison
from jaxbandit._studies.logs import plausibility
from jaxbandit._studies.logs.estimates import Weighted
from jaxbandit._studies.logs.models import (
    Given,
    GivenModel,
    Predicted,
    RewardModel,
    as_target,
    reward_model,
)
from jaxbandit._studies.logs.replay import replayed
from jaxbandit._studies.logs.result import ReplayResult
from jaxbandit._studies.logs.rows import Columns, read_rows


class Log:
    """A row for each past decision, from a CSV, .xlsx or Parquet file, or a data frame.

    Args:
        arm, reward: The columns of the arm that was chosen, and of what it paid.
        probability: The column of the chance with which that arm was chosen. Percentages need
            their % sign.
        uniform: True, in place of `probability`, if every arm was always equally likely.
        period: In place of both: a column such as the date. An arm's chance is then its share of
            the decisions in that period and `context`, which is right if nothing else swayed them.
        successes, trials: In place of `reward`, for a table whose rows hold counts of decisions.
        cumulative, pool: Whether those counts are running totals, or add up. By default the table
            must show it.
        context: The columns that were known before the choice. The reward model and contextual
            policies use them, coded and scaled as by `from_table`.
        categories: Those of them whose numbers are only codes.
        empty_as: The value of an empty reward, or "skip" to leave its row out. By default it is an
            error.
        decimal, encoding, sheet: As for `bandits.from_table`.

    >>> import pandas as pd
    >>> rows = pd.DataFrame({"ad": ["a", "b"] * 200, "click": [1, 0, 0, 0] * 100, "p": 0.5})
    >>> log = Log(rows, arm="ad", reward="click", probability="p")
    >>> log.arms, float(log.evaluate("a").loc["ips", "estimate"])
    (('a', 'b'), 0.5)
    """

    def __init__(
        self,
        source: Source,
        arm: str,
        reward: str | None = None,
        probability: str | None = None,
        *,
        uniform: bool = False,
        period: str | None = None,
        successes: str | None = None,
        trials: str | None = None,
        cumulative: bool = False,
        pool: bool = False,
        context: Sequence[str] | None = None,
        categories: Sequence[str] = (),
        empty_as: float | Literal["skip"] | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> None:
        if checks.flag("uniform", uniform) + (probability is not None) + (period is not None) != 1:
            raise InputError(
                "Give either the column of the chance with which each arm was chosen, as "
                "--probability, or --uniform if every arm was always equally likely, or --period "
                "COL if the split was set for each period (in Python, probability=, uniform=True "
                "or period=)"
            )
        paid = successes if reward is None else reward
        if paid is None or (reward is None) != (trials is not None) or (reward and successes):
            raise InputError(
                "Give either --reward, for a row for each decision, or --successes and --trials, "
                "for a table of counts (in Python, reward=, or successes= and trials=)"
            )
        self._categories = checks.texts("categories", categories)
        context = checks.texts("context", context)
        columns = Columns(arm, paid, trials, probability, period)
        options = {"decimal": decimal, "encoding": encoding, "sheet": sheet}
        fill, totals = checks.empty_as(empty_as), are_cumulative(cumulative, pool, reward is None)
        self._rows = rows = read_rows(source, options, columns, fill, context, totals)
        if uniform and (reason := plausibility.unevenness(rows)):
            raise InputError(
                f"{rows.table.source} is not uniform: {reason}. Give its probabilities."
            )
        if probability is not None and (reason := plausibility.contradiction(rows)):
            raise InputError(
                f"The arms in {rows.table.source} contradict column {probability!r}: {reason}. "
                "Give the chances with which the arms were really chosen, and all the rows."
            )
        if probability is not None and (misfit := plausibility.misfit_of_chances(rows)):
            warn(misfit)
        self._features = rows.features(context, self._categories) if context else None

    @property
    def arms(self) -> tuple[Name, ...]:
        """The K arms that were chosen, sorted. An array's axis of arms follows this order."""
        return tuple(self._rows.arms)

    def __len__(self) -> int:
        return len(self._rows.index)

    def __repr__(self) -> str:
        return f"Log({len(self):,} rows, {len(self.arms):,} arms)"

    def summary(self) -> pd.DataFrame:
        """For each arm, its number of `rows`, or of trials, and their plain `mean_reward`."""
        rows = self._rows
        means = np.bincount(rows.places, rows.repeats * rows.rewards) / rows.counts
        index = pd.Index(rows.arms, name="arm")
        return pd.DataFrame({"rows": rows.counts, "mean_reward": means}, index)

    def column(self, name: str) -> np.ndarray:
        """The text of another column, shape (rows,), such as the arms that a new rule chose."""
        codes, texts = self._rows.further([name]).checked_labels(name)
        return np.array(texts, object)[codes]

    def evaluate(
        self, target: Given, model: GivenModel = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Four estimates of the mean reward of a fixed policy π that was not chosen on these rows.

        With weights w = π(a|x)/p and a reward model q, the frame's rows are `ips`, the mean of wr;
        `snips`, Σwr/Σw; `dm`, the mean of Σₐ π(a|x) q(x, a); and `dr`, which adds the mean of
        w(r − q(x, a)) to that. Its columns are the `estimate`, its `se`, its interval from `low` to
        `high`, the effective sample size `ess`, (Σw)²/Σw², and a `note` of any doubt. The error of
        `dm` includes its distance from `dr`, as it has the bias of its model.

        Args:
            target: One arm; an arm for each row; or the arms' probabilities, shape (K,) or
                (rows, K). A dict, a series or a data frame names the arms.
            model: By default, q is a ridge regression for each arm on the `context`, or each arm's
                mean if there is none. It can be a regressor with `fit` and `predict`. Either is
                fitted on four fifths of the rows to score the rest, five times over. It can also
                be predictions that were fitted on other rows, shape (K,) or (rows, K).
        """
        table = estimates_of(self, target, model, checks.fraction("level", level))
        if doubt := table.note["dr"]:
            warn(f"{self._rows.table.source}: {doubt}.")
        return table

    def compare(
        self, a: Given, b: Given | None = None, model: GivenModel = None, level: float = 0.95
    ) -> Comparison:
        """The mean reward of target `a` less that of `b`, or of the policy that made the log.

        It is doubly robust, and paired by row. The arguments are as for `evaluate`.
        """
        level, fitted = checks.fraction("level", level), self._model(model)
        first = self._weighted("Target a", a, fitted)
        second = self._as_logged() if b is None else self._weighted("Target b", b, fitted)
        return first.minus(second, level)

    def replay(
        self,
        policies: AnyPolicy | Iterable[AnyPolicy] | Mapping[str, AnyPolicy],
        runs: int = 100,
        seed: int = 0,
        *,
        horizon: int | None = None,
        shuffle: bool | None = None,
        workers: int | None = None,
        device: DeviceLike = None,
        executor: Executor | None = None,
        checkpoint: PathLike | None = None,
        progress: bool | None = None,
    ) -> ReplayResult:
        """Play policies that learn, on a uniform log (Li, Chu, Langford and Wang, 2011).

        A run goes through the rows once. It keeps a row if the policy picks the logged arm, and
        otherwise changes nothing. About one row in K is kept, and those have the law of a live run.
        Without a `context`, a contextual policy sees all the other columns, which a warning names.

        Args:
            horizon: Stop a run once it has kept this many rows. Without it, a run reads them all,
                and a policy that uses its horizon is told rows/K.
            shuffle: Each run takes the rows in its own order, so that the mean does not rest on the
                luck of one. The interval is then narrower, but any change with time is lost. By
                default the rows keep their order, unless they look sorted.
            runs, seed, workers, device, executor, checkpoint, progress: As for `simulate`.
        """
        chosen: dict[str, AnyPolicy] = named("policies", policies, Policy, ContextualPolicy)
        plan = Plan(
            runs=runs,
            seed=seed,
            workers=workers,
            device=device,
            executor=executor,
            checkpoint=checkpoint,
            progress=progress,
        )
        if self._rows.columns.trials is not None:
            raise InputError("Replay needs a row for each decision, in their order, and no counts")
        if reason := plausibility.unevenness(self._rows):
            raise InputError(
                f"Replay needs a log whose arms were chosen uniformly, and is biased on any other. "
                f"In {self._rows.table.source}, {reason}. For a fixed policy, use evaluate."
            )
        is_shuffled = shuffle is not None and checks.flag("shuffle", shuffle)
        if not is_shuffled and (reason := plausibility.sortedness(self._rows)):
            is_shuffled = shuffle is None
            fix = "They are shuffled, as by" if is_shuffled else "Restore that order, or give"
            warn(
                "Replay is biased unless the rows are in the order of the decisions. In "
                f"{self._rows.table.source}, {reason}. {fix} shuffle=True."
            )
        features = None
        if any(isinstance(policy, ContextualPolicy) for policy in chosen.values()):
            features = (self._features or self._other_columns()).values
        return replayed(self._rows, features, chosen, plan, horizon, is_shuffled)

    def _other_columns(self) -> Features:
        found = self._rows.features(None, self._categories)
        names = [column.name for column in found.columns]
        warn(
            f"The context is taken to be {names}. If any of them was not known before the choice, "
            "give Log its context=[...] columns."
        )
        return found

    def _model(self, given: GivenModel) -> RewardModel:
        if given is None:
            return self._default_model
        return reward_model(given, self._rows, self._features)

    @functools.cached_property
    def _default_model(self) -> RewardModel:
        return reward_model(None, self._rows, self._features)

    def _weighted(self, name: str, given: Given, model: RewardModel) -> Weighted:
        rows = self._rows
        target = as_target(name, given, rows)
        weights = target.chances_of(rows.places) / rows.chances
        if not weights.any():
            raise InputError(
                f"{name} never agrees with the arm that was logged, so the log holds no evidence "
                "about it: log with some chance of every arm"
            )
        segments = [] if self._features is None else self._features.segments
        predicted = model.predicted(target, rows.places)
        return Weighted(rows, weights, predicted, [codes[rows.origins] for codes in segments])

    def _as_logged(self) -> Weighted:
        zeros = np.zeros(len(self._rows.origins))
        return Weighted(self._rows, zeros + 1, Predicted(zeros, zeros))


def estimates_of(log: Log, target: Given, model: GivenModel, level: float) -> pd.DataFrame:
    """The table of `Log.evaluate`, for a caller that shows its notes and needs no warning."""
    return log._weighted("The target", target, log._model(model)).table(level)
