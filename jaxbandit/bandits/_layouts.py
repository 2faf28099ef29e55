"""The four layouts of a table of rewards. `reading` holds the options of `read_table`."""

import re
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from jaxbandit import tables
from jaxbandit._checks import Floats
from jaxbandit.bandits._bernoulli import Bernoulli
from jaxbandit.bandits._empirical import Empirical
from jaxbandit.bandits._gaussian import Gaussian
from jaxbandit.bandits._observed import Observed
from jaxbandit.bandits._periods import Periods
from jaxbandit.bandits._pooling import PERIOD, Rows, warn_of_changed_split, warn_of_running_totals
from jaxbandit.tables import Source, Table, read_table

_AVERAGE = re.compile(r"(?i)(^|[\W_])(mean|avg|average|rate|ctr|cvr|arpu)($|[\W_])")
_SIZE = re.compile(r"(?i)n|count|visitors|users|sessions|impressions|trials|sample[ _]size")
_FOR_SUMMARIES = (
    "For a summary, use --mean, --sd and --trials, or --successes and --trials (in Python, mean= "
    "and so on)."
)
_FOR_ZEROS = " If an empty cell means 0, use --empty-as 0 (in Python, empty_as=0)."


def from_log(
    source: Source,
    reading: Mapping[str, object],
    empty_as: float | None,
    arm: str,
    reward: str,
    period: str | None = None,
) -> Observed:
    table = read_table(
        source, labels=_named(arm, period), numbers=[reward], others=PERIOD, **reading
    )
    periods = table.others([arm, reward])
    table = tables.without_totals(table, arm, table.numbers(reward)[:, None], periods)
    rewards = _filled(table.numbers(reward), empty_as)
    tables.warn_of_codes(table, reward, rewards, arm)
    arms = table.groups(arm, ~np.isnan(rewards), reward, _advice(rewards))
    rewards, sizes = rewards[arms.rows], np.bincount(arms.codes)
    if len(table.cells) == len(sizes) > 1:
        complaint = (
            f"{table.source} has one value of {reward!r} for each arm, so their noise is unknown. "
            f"A log needs a row for each observation. {_FOR_SUMMARIES}"
        )
        if not np.isin(rewards, (0, 1)).all():
            raise ValueError(complaint)
        warnings.warn(complaint, stacklevel=4)  # 0s and 1s are no averages, only very few
    if _AVERAGE.search(reward) and (size := next(filter(_SIZE.fullmatch, table.columns), None)):
        warnings.warn(
            f"Each row of {table.source} is taken for one pull, but {reward!r} looks like an "
            f"average over {size!r}, which is far less noisy. {_FOR_SUMMARIES}",
            stacklevel=4,
        )
    rows = Rows(table, arms, np.ones(len(rewards)), rewards)
    warn_of_changed_split(rows, [] if period else periods)
    # NumPy sorts small integers in linear time.
    order = np.argsort(arms.codes.astype(np.min_scalar_type(len(sizes))), kind="stable")
    samples = np.split(rewards[order], np.cumsum(sizes)[:-1])
    return _by_period(_resampled(arms.names, samples), rows, period)


def from_counts(
    source: Source,
    reading: Mapping[str, object],
    empty_as: float | None,
    arm: str,
    successes: str,
    trials: str,
    period: str | None = None,
) -> Observed:
    def counts(table: Table) -> tuple[Floats, Floats]:
        wins, tries = _filled(table.counts(successes), empty_as), table.counts(trials)
        table.refuse(wins > tries, successes, f"is more than its {trials!r}. Are the two swapped?")
        return wins, tries

    if empty_as is not None and (empty_as < 0 or not empty_as.is_integer()):
        raise ValueError(f"empty_as must be a count of successes, such as 0, got {empty_as:g}")
    table = read_table(
        source, labels=_named(arm, period), numbers=[successes, trials], others=True, **reading
    )
    table = tables.without_total_counts(table.settled_by(counts), arm, [successes, trials])
    wins, tries = counts(table)
    table.refuse((wins > 0) & np.isnan(tries), trials, "has successes beside it. Fill it in.")
    usable, lacking = ~np.isnan(wins) & (tries > 0), f"{successes} or no {trials}"
    advice = _FOR_ZEROS if (np.isnan(wins) & (tries > 0)).any() else ""
    arms = table.groups(arm, usable, lacking, advice)
    wins, tries = wins[usable], tries[usable]
    rows = Rows(table, arms, tries, wins / tries)
    _warn_of_pooling(rows, arm, [successes, trials], wins, period)
    sizes = np.bincount(arms.codes, tries)
    bandit = Bernoulli(np.bincount(arms.codes, wins) / sizes, names=arms.names)
    return _by_period(Observed(bandit, sizes), rows, period)


def from_summaries(
    source: Source,
    reading: Mapping[str, object],
    arm: str,
    mean: str,
    sd: str,
    trials: str,
    period: str | None = None,
) -> Observed:
    table = read_table(
        source, labels=_named(arm, period), numbers=[mean, sd, trials], others=True, **reading
    )
    table = table.settled_by(lambda each: (each.counts(trials), *map(each.numbers, (mean, sd))))
    table = tables.without_total_counts(table, arm, [trials])
    means, sds, counts = table.numbers(mean), table.numbers(sd), table.counts(trials)
    given = ~np.isnan(means)
    table.refuse(sds < 0, sd, "is negative, so it is no standard deviation.")
    table.refuse(given & np.isnan(counts), trials, "has a mean beside it. Fill it in.")
    table.refuse(given & np.isnan(sds) & (counts > 1), sd, "has a mean beside it. Fill it in.")
    arms = table.groups(arm, given & (counts > 0), f"{mean} or no {trials}")
    means, sds, counts = (column[arms.rows] for column in (means, np.nan_to_num(sds), counts))
    rows = Rows(table, arms, counts, means, sds**2)
    _warn_of_pooling(rows, arm, [mean, sd, trials], counts, period)
    sizes = np.bincount(arms.codes, counts)
    if sizes.min() < 2:
        raise ValueError(
            f"Arm {arms.names[sizes.argmin()]!r} has one trial, so its noise is unknown: delete it"
        )
    # Weights that are exactly 1 leave the figures of an arm with one row as they were written.
    pooled = np.bincount(arms.codes, counts / sizes[arms.codes] * means)
    freedom = sizes[arms.codes] - 1
    shares = (counts - 1) / freedom * sds**2 + counts / freedom * (means - pooled[arms.codes]) ** 2
    stds = np.sqrt(np.bincount(arms.codes, shares))
    return _by_period(Observed(Gaussian(pooled, stds, names=arms.names), sizes), rows, period)


def from_columns(source: Source, reading: Mapping[str, object]) -> Observed:
    table = tables.without_closing_totals(read_table(source, others=True, **reading))
    samples, left_out = {}, []
    for place, name in enumerate(table.columns):
        if tables.is_blank(table.cells[place]).all():
            left_out += [f"{name!r} (empty)"] if name else []
        elif reason := tables.reason_in_name(name) or (PERIOD.fullmatch(name) and "a time"):
            left_out.append(f"{name!r} ({reason})")
        elif (values := tables.numbers_unless_text(table, name)) is None:
            left_out.append(f"{name!r} (text)")
        elif len(values) > 2 and values[0] in (0, 1) and (np.diff(values) == 1).all():
            left_out.append(f"{name!r} (a counter)")
        else:
            tables.warn_of_codes(table, name, values)
            samples[name] = _column_of_rewards(table, name, values)
    if not samples:
        raise ValueError(f"{table.source} has no column of numbers: left out {', '.join(left_out)}")
    if left_out:
        warnings.warn(f"These columns are not arms: {', '.join(left_out)}.", stacklevel=4)
    if max(map(len, samples.values())) == 1:
        raise ValueError(f"{table.source} has one row, so the noise is unknown. {_FOR_SUMMARIES}")
    return _resampled(list(samples), list(samples.values()))


def _column_of_rewards(table: Table, name: str, values: Floats) -> Floats:
    """Columns may differ in length, so only the gaps within one are worth a word."""
    given = pd.notna(values)
    if not given.any():
        raise ValueError(f"{table.source}, column {name!r} has no number: delete it")
    if gaps := int(np.count_nonzero(~given[: np.flatnonzero(given)[-1]])):
        warnings.warn(
            f"Skipped {gaps:,} empty cell{'s' * (gaps > 1)} of column {name!r} in {table.source}. "
            "If an empty cell means 0, fill them in.",
            stacklevel=5,
        )
    return values[given]


def _resampled(names: Sequence[str], samples: Sequence[Floats]) -> Observed:
    sizes = np.array([len(sample) for sample in samples])
    if all(((sample == 0) | (sample == 1)).all() for sample in samples):
        return Observed(Bernoulli([sample.mean() for sample in samples], names=names), sizes)
    return Observed(Empirical(dict(zip(names, samples, strict=True))), sizes)


def _warn_of_pooling(
    rows: Rows, arm: str, figures: list[str], sums: Floats, period: str | None
) -> None:
    others = rows.table.others([arm, *figures])
    if not warn_of_running_totals(rows, sums, figures, others) and period is None:
        warn_of_changed_split(rows, others, or_by_turn=True)


def _named(arm: str, period: str | None) -> list[str]:
    return [arm] if period is None else [arm, period]


def _by_period(observed: Observed, rows: Rows, period: str | None) -> Observed:
    return observed if period is None else observed.by(Periods.of(rows, period))


def _filled(values: Floats, empty_as: float | None) -> Floats:
    return values if empty_as is None else np.where(np.isnan(values), empty_as, values)


def _advice(rewards: Floats) -> str:
    """Programs often leave a reward of 0 empty. Then many cells are, or none holds a 0."""
    share = np.isnan(rewards).mean()
    return _FOR_ZEROS if share > 0.5 or (share > 0.1 and not (rewards == 0).any()) else ""
