"""Selection problems whose true risks are known, so that the cost of choosing can be simulated."""

import abc
import dataclasses
import functools
import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxbandit import theory
from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError
from jaxbandit._core.files import PathLike
from jaxbandit._studies.selection.losses import Matrix, loss_matrix
from jaxbandit.holdout._jobs import ChoiceJob, CountingJob, ResamplingJob, ThresholdJob

_WORK_FOR_EXACT = 1e6  # about a tenth of a second: the exact law must not hold up a simulation
_EXAMPLES_PER_BINOMIAL = 16  # roughly what one costs


class Case(NamedTuple):
    """A problem at one validation size. `excess`, shape (N,), is the risk above `floor`."""

    job: ChoiceJob
    names: list[float | str]
    excess: Floats
    floor: float
    tau: float
    exact: float = np.nan


class Problem(abc.ABC):
    @abc.abstractmethod
    def _case(self, n: int) -> Case: ...

    def _record(self) -> dict[str, object]:
        return {"type": type(self).__name__, "arguments": dict(vars(self))}


@dataclasses.dataclass(frozen=True)
class Thresholds(Problem):
    """The rules 1{x > t}, for increasing `thresholds` t, on a model that is solved exactly.

    X is uniform on [0, 1], and 2 P(Y = 1 | x) − 1 = h sign(2x − 1)|2x − 1|^(1/α − 1), where h is
    `margin`. Both h and α lie in (0, 1]. Ties go to the smallest t. A run costs O(N) for any n.

    >>> Thresholds([0.25, 0.5], margin=0.5).risks
    array([0.375, 0.25 ])
    """

    thresholds: Sequence[float] | Floats
    margin: float
    alpha: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "thresholds", tuple(checks.rising_thresholds(self.thresholds).tolist())
        )
        _check_noise(self)

    @property
    def bayes_risk(self) -> float:
        """(1 − hα)/2, the risk at t = ½."""
        return theory.threshold_bayes_risk(self.margin, self.alpha)

    @property
    def excess_risks(self) -> Floats:
        """(hα/2)|2t − 1|^(1/α), shape (N,)."""
        return theory.threshold_excess_risk(self.thresholds, self.margin, self.alpha)

    @property
    def risks(self) -> Floats:
        """Each candidate's true risk, shape (N,)."""
        return self.bayes_risk + self.excess_risks

    def _case(self, n: int) -> Case:
        t, h, alpha = self.thresholds, self.margin, self.alpha
        try:
            law = theory.threshold_choice_law(t, n, h, alpha, most_work=_WORK_FOR_EXACT)
        except InputError:  # it would take too long
            law = np.full(len(t), np.nan)
        return Case(
            ThresholdJob(n, *theory.threshold_cell_masses(t, h, alpha)),
            list(t),
            self.excess_risks,
            self.bayes_risk,
            theory.holdout_tsybakov_tau(n, alpha, h * alpha),
            float(law @ self.excess_risks),
        )


@dataclasses.dataclass(frozen=True)
class ShrinkingThresholds(Problem):
    """`Thresholds` on the nine points of `theory.shrinking_thresholds`, which close in as n grows.

    Its excess risk falls as n^(−1/(2 − α)), the rate of the Theorem. Candidates are named −4 to 4.

    >>> ShrinkingThresholds(margin=0.5).at(1000).thresholds[-1]
    0.504
    """

    margin: float
    alpha: float = 1.0

    def __post_init__(self) -> None:
        _check_noise(self)

    def at(self, n: int) -> Thresholds:
        """The problem that is posed to n validation examples."""
        grid = theory.shrinking_thresholds(n, self.margin, self.alpha)
        return Thresholds(grid, self.margin, self.alpha)

    def _case(self, n: int) -> Case:
        case = self.at(n)._case(n)
        middle = len(case.names) // 2
        return case._replace(names=[place - middle for place in range(len(case.names))])


def _check_noise(problem: Problem) -> None:
    for name in ("margin", "alpha"):
        object.__setattr__(problem, name, checks.share(name, getattr(problem, name)))


class Resampled(Problem):
    """Your own `losses`, as `select` takes them, treated as the whole population.

    A validation set is n of its rows, drawn with replacement. The Bayes risk is unknown, so the
    excess risk is over the best column. Ties go to the first.

    >>> Resampled([[0, 1], [1, 1], [0, 0], [0, 1]]).excess_risks
    array([0. , 0.5])
    """

    def __init__(self, losses: Matrix | PathLike) -> None:
        values, candidates = loss_matrix(losses)
        self._losses = np.array(values, order="C")
        names = candidates.names
        self._names: list[float | str] = [
            *(range(values.shape[1]) if names is None else map(str, names))
        ]

    @property
    def risks(self) -> Floats:
        """Each candidate's mean loss, shape (N,)."""
        return self._losses.mean(axis=0)

    @property
    def excess_risks(self) -> Floats:
        """The risks, less the least of them."""
        return self.risks - self.risks.min()

    def __repr__(self) -> str:
        return "Resampled({:,} examples, {:,} candidates)".format(*self._losses.shape)

    def _case(self, n: int) -> Case:
        rows, counts = self._distinct
        if n > _EXAMPLES_PER_BINOMIAL * len(rows):
            job: ChoiceJob = CountingJob(n, rows, counts.astype(np.float64))
        else:
            job = ResamplingJob(n, self._losses)
        return Case(job, self._names, self.excess_risks, self.risks.min(), self._tau(n))

    @functools.cached_property
    def _distinct(self) -> tuple[Floats, np.ndarray]:
        # As bytes, rows sort many times faster than with axis=0.
        keys = self._losses.view(np.dtype((np.void, self._losses[0].nbytes))).ravel()
        _, first, counts = np.unique(keys, return_index=True, return_counts=True)
        return self._losses[first], counts

    def _tau(self, n: int) -> float:
        """For the least w that the Theorem allows, with the best column in the place of f*.

        That is w(r)² = maxₖ vₖ (1 ∧ r/eₖ), where vₖ is k's mean squared difference from the best.
        """
        squares = np.mean((self._losses - self._losses[:, [self.risks.argmin()]]) ** 2, axis=0) / n
        scale = np.maximum(self.excess_risks, np.sqrt(squares))
        return float(np.max(squares / np.where(scale > 0, scale, 1)))

    def _record(self) -> dict[str, object]:
        digest = hashlib.sha256(self._losses.tobytes()).hexdigest()
        return {"type": "Resampled", "shape": self._losses.shape, "sha256": digest}
