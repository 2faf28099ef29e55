"""Rewards from a table: resampled, fixed in advance as by an adversary, or read from a file."""

import functools
import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.types import AnyArray
from jaxbandit._data import Source
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.bandit import Bandit, Stored, float32_steps, require_moderate
from jaxbandit._protocol.games import Sampler, Support, per_arm

# With 32 random bits, the chances of this many observations are equal to within 1.6e-5.
_MOST_IN_32_BITS = 2**16


class _EmpiricalSampler(Sampler):
    """Arm a's observations are `values[starts[a] : starts[a] + sizes[a]]`."""

    values: AnyArray
    starts: AnyArray
    sizes: AnyArray

    def noise(self, stream: Stream, steps: Array) -> Array:
        if self.values.dtype == jnp.float32:
            return stream.at(steps).high
        return stream.uniform(steps, 0, jnp.float64)

    def reward(self, noise: Array, arm: Array) -> Array:
        sizes = per_arm(self.sizes, arm)
        if self.values.dtype == jnp.float32:
            # floor(noise · size / 2**32), by halves so that it stays within 32 bits
            place = ((noise >> 16) * sizes + (((noise & 0xFFFF) * sizes) >> 16)) >> 16
        else:
            place = jnp.minimum((noise * sizes).astype(jnp.uint32), sizes - 1)
        return per_arm(self.values, per_arm(self.starts, arm) + place)


class Empirical(Bandit):
    """Arm a pays one of its observed rewards, drawn uniformly and with replacement.

    `samples` is a list with an array for each arm, or a dict of them whose keys name the arms.
    Their lengths may differ. The observed means are taken as the true ones.

    >>> Empirical({"early": [3.0, 5.0], "late": [1.0, 2.0, 6.0]}).means
    array([4., 3.])
    """

    def __init__(self, samples: Iterable[ArrayLike] | Mapping[Any, ArrayLike]) -> None:
        if isinstance(samples, str) or not isinstance(samples, Iterable):
            raise InputTypeError(
                f"samples must be a list or dict of arms' rewards, got {samples!r}"
            )
        arms = dict(samples.items() if hasattr(samples, "items") else enumerate(samples))
        if not arms:
            raise InputError("samples is empty: give the observed rewards of at least one arm")
        self._samples = tuple(checks.vector(f"samples[{arm!r}]", arms[arm]) for arm in arms)
        with np.errstate(over="ignore", invalid="ignore"):  # an overflow is reported below
            means, stds = np.array([_mean_and_std(sample) for sample in self._samples]).T
        lows, highs = np.array([(sample.min(), sample.max()) for sample in self._samples]).T
        require_moderate(means, stds)
        is_long = max(map(len, self._samples)) > _MOST_IN_32_BITS
        super().__init__(
            means,
            stds,
            arms,
            Support.of(np.concatenate(self._samples)),
            subgaussian=float((highs - lows).max()) / 2,
            ranges=(lows, highs),
            float32_steps=0 if is_long else float32_steps(means, stds),
        )

    @property
    def samples(self) -> tuple[Floats, ...]:
        """Each arm's observed rewards."""
        return self._samples

    def __repr__(self) -> str:
        return f"Empirical({self.n_arms} arms, {sum(map(len, self._samples)):,} observations)"

    def _arguments(self) -> dict[str, object]:
        return {}

    def _stored(self) -> Stored:
        sizes = [len(sample) for sample in self._samples]
        return {
            "samples": ("observation", np.concatenate(self._samples)),
            "sample_size": ("arm", sizes),
        }

    def _game(self, dtype: np.dtype) -> Sampler:
        sizes = np.array([len(sample) for sample in self._samples], np.uint32)
        # Padded to a power of two, so that logs of about the same size share a compilation.
        values = np.zeros(max(1024, 1 << int(sizes.sum() - 1).bit_length()), dtype)
        values[: sizes.sum()] = np.concatenate(self._samples)
        return _EmpiricalSampler(values, np.cumsum(sizes, dtype=np.uint32) - sizes, sizes)


def _mean_and_std(sample: Floats) -> tuple[float, float]:
    """Rounding must not open a gap between equal arms, whatever their order or length."""
    ordered = np.sort(sample)
    if ordered[0] == ordered[-1]:
        return ordered[0], 0.0
    return ordered.mean(), ordered.std()


class _TableSampler(Sampler):
    table: AnyArray

    def noise(self, stream: Stream, steps: Array) -> Array:
        return steps

    def reward(self, noise: Array, arm: Array) -> Array:
        n_arms = self.table.shape[1]
        return per_arm(self.table.ravel(), noise * n_arms + jnp.clip(arm, 0, n_arms - 1))


class RewardTable(Bandit):
    """At step t, counted from 0, arm a pays rewards[t, a] in every run. `rewards` is (steps, K).

    Regret at t is then against the best arm in hindsight, maxₐ Σ rewards[:t, a] less what the
    policy earned, and it can be negative. The horizon is at most the number of rows. A data frame's
    columns name the arms.

    >>> RewardTable([[1, 0], [0, 1], [0, 1], [0, 1]]).means
    array([0.25, 0.75])
    """

    def __init__(self, rewards: ArrayLike, *, names: Iterable[Hashable] | None = None) -> None:
        table = self._table = checks.array("rewards", rewards)
        if table.ndim != 2 or not table.size:
            raise InputError(f"rewards must have shape (steps, arms), got shape {table.shape}")
        names = getattr(rewards, "columns", None) if names is None else names
        super().__init__(
            table.mean(axis=0),
            table.std(axis=0),
            names,
            Support.of(table),
            kind="table",
            prefers_float64=True,  # regret is a small difference of large sums
            float32_steps=math.inf,  # it has no noise to resolve
        )

    @property
    def rewards(self) -> Floats:
        """The table, shape (steps, K)."""
        return self._table

    def __repr__(self) -> str:
        return f"RewardTable({len(self._table):,} steps, {self.n_arms} arms)"

    @functools.cached_property
    def best_totals(self) -> Floats:
        """The most that one arm has paid after each step, shape (steps,)."""
        return self._table.cumsum(axis=0).max(axis=1)

    def _for_horizon(self, horizon: int) -> Bandit:
        if horizon > len(self._table):
            raise InputError(
                f"horizon is {horizon:,}, but the table has {len(self._table):,} rows: lower it"
            )
        return RewardTable(self._table[:horizon], names=self.names)

    def _arguments(self) -> dict[str, object]:
        return {}

    def _stored(self) -> Stored:
        return {"reward_table": (("step", "arm"), self._table)}

    def _game(self, dtype: np.dtype) -> Sampler:
        return _TableSampler(self._table)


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
    # Imported here, as the reader makes its arms with this package.
    from jaxbandit._studies.observed.observing import Choices, observe

    columns = dict(arm=arm, reward=reward, successes=successes, trials=trials, mean=mean, sd=sd)  # noqa: C408
    reading = {"decimal": decimal, "encoding": encoding, "sheet": sheet}
    choices = Choices(reading, empty_as, pool, cumulative, weighs_evidence=truth != "observed")
    return observe(source, columns | {"period": period}, wide, choices).under(truth)
