"""`run`: one procedure on a user's instrument."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError, warn
from jaxbandit._core.parameters import Textbook, scales_of
from jaxbandit._engine.compiling import compiled, keyed_by, pinned_settings
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import Chunk
from jaxbandit.clustering import _result
from jaxbandit.clustering._arms import LARGEST
from jaxbandit.clustering._procedure import (
    COMPLAINTS,
    Procedure,
    Status,
    check_procedure,
    check_progress,
    procedure_digest,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_VALUES = 2**22  # asked of the instrument in one call

_update = compiled(lambda procedure, *arguments: procedure.update(*arguments))
_ask = compiled(lambda procedure, state: (procedure.done(state), procedure.request(state)))
_conclude = compiled(lambda procedure, state: (procedure.labels(state), procedure.status(state)))


class Batch(NamedTuple):
    arm: int
    size: int
    total: Floats
    squares: float


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What `clustering.run` returns.

    `labels` (n_arms,) are the groups, and `status` is what the procedure says of them. `means`
    (n_arms, dim) are those of the measurements, and `history` (rounds, n_arms) the pulls made.
    `batches` has each call of the instrument: the arm, the count, Σx and Σ‖x‖².
    """

    labels: NDArray[np.int64]
    status: Status
    means: Floats
    history: NDArray[np.int64]
    batches: Sequence[Batch] = ()

    @property
    def pulls(self) -> NDArray[np.int64]:
        """Of each arm."""
        return self.history.sum(axis=0)

    @property
    def pulls_used(self) -> int:
        return int(self.history.sum())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the arms' means by group, with areas in proportion to their pulls."""
        seen = self.pulls > 0
        return _result.plane(self.means[seen], self.pulls[seen], self.labels[seen], ax)

    def __repr__(self) -> str:
        sizes = np.unique(self.labels, return_counts=True)[1].tolist()
        return f"Run(group sizes {sizes}, {self.pulls_used:,} pulls, status {self.status.name})"


def run(
    procedure: Procedure,
    measure: Callable[[int, int], ArrayLike],
    n_arms: int,
    dim: int,
    seed: int = 0,
    *,
    resume: Run | None = None,
) -> Run:
    """Cluster real things: `measure(arm, count)` returns `count` new measurements, (count, dim).

    Arms are numbered from 0. A status other than `OK` also raises a warning. If the run is
    interrupted, or `measure` fails, the exception has the measurements so far as its attribute
    `run`. Pass that as `resume`, with the same procedure and seed, and nothing is measured twice.

    >>> from jaxbandit import clustering
    >>> measure = lambda arm, count: np.full((count, 1), [2.0, -2.0, 2.0][arm])
    >>> clustering.run(clustering.SymmetricPair(), measure, n_arms=3, dim=1).labels
    array([0, 1, 0])
    """
    if not isinstance(procedure, Procedure):
        raise InputTypeError(
            f"procedure must be one such as AdaptiveMargin(...), got {procedure!r}"
        )
    if not callable(measure):
        raise InputTypeError(f"measure must be a function of (arm, count), got {measure!r}")
    if resume is not None and not isinstance(resume, Run):
        raise InputTypeError(f"resume must be a Run, got {type(resume).__name__}")
    for name in scales_of(procedure):
        if isinstance(getattr(procedure, name), Textbook):
            raise InputError(f"{type(procedure).__name__} needs {name}, as it cannot see the noise")
    n_arms, dim = checks.integer("n_arms", n_arms, least=2), checks.integer("dim", dim)
    seed = checks.seed(seed)
    require_memory(96 * n_arms * dim, "The run", "lower n_arms or dim")
    with pinned_settings():
        check_procedure(procedure, n_arms, dim)
    digest = procedure_digest(procedure, n_arms, dim)
    with pinned_settings(), keyed_by(digest):
        state = procedure.init(n_arms, dim, Chunk(np.uint64(seed), 0, 1).keys()[0])
    book = _Book(measure, n_arms, dim, () if resume is None else resume.batches)
    try:
        while True:
            with pinned_settings(), keyed_by(digest):
                done, counts = map(np.asarray, _ask(procedure, state))
            if done:
                break
            check_progress(procedure, counts, book.spent + int(counts.sum()), len(book.rounds) + 1)
            # Outside the pinned settings, since the instrument is the user's own code.
            sums, squares = book.measured(counts)
            with pinned_settings(), keyed_by(digest):
                state = _update(procedure, state, sums, squares)
        with pinned_settings(), keyed_by(digest):
            labels, code = map(np.asarray, _conclude(procedure, state))
    except BaseException as error:
        is_behind = resume is not None and len(resume.batches) > len(book.batches)
        vars(error)["run"] = resume if is_behind else book.run(np.zeros(n_arms), Status.INTERRUPTED)
        error.add_note("The measurements so far are this error's `run`: pass it as `resume`.")
        raise
    if status := Status(int(code)):
        warn(f"{procedure!r} {COMPLAINTS[status]}.")
    return book.run(labels, status)


class _Book:
    """Every measurement of a run. Those that were made `earlier` are read, and not made again."""

    def __init__(
        self,
        measure: Callable[[int, int], ArrayLike],
        n_arms: int,
        dim: int,
        earlier: Sequence[Batch],
    ) -> None:
        self._measure, self._shape, self._earlier = measure, (n_arms, dim), earlier
        self.batches: list[Batch] = []
        self.rounds: list[NDArray[np.int64]] = []
        self.spent = 0

    def measured(self, counts: np.ndarray) -> tuple[Floats, Floats]:
        sums, squares = np.zeros(self._shape), np.zeros(len(counts))
        most = max(_MOST_VALUES // self._shape[1], 1)
        self.rounds.append(np.zeros(len(counts), np.int64))
        for arm in np.flatnonzero(counts).tolist():
            for made in range(0, counts[arm], most):
                self.batches.append(batch := self._batch(arm, min(int(counts[arm]) - made, most)))
                self.rounds[-1][arm] += batch.size
                self.spent += batch.size
                sums[arm] += batch.total
                squares[arm] += batch.squares
        return sums, squares

    def run(self, labels: np.ndarray, status: Status) -> Run:
        history, totals = (
            np.array(self.rounds, np.int64).reshape(-1, self._shape[0]),
            np.zeros(self._shape),
        )
        for batch in self.batches:
            totals[batch.arm] += batch.total
        seen = history.sum(axis=0)[:, None]
        means = totals / np.where(seen, seen, np.nan)
        return Run(labels.astype(np.int64), status, means, history, tuple(self.batches))

    def _batch(self, arm: int, count: int) -> Batch:
        dim = self._shape[1]
        if len(self.batches) < len(self._earlier):
            batch = self._earlier[len(self.batches)]
            if (batch.arm, batch.size, len(batch.total)) != (arm, count, dim):
                raise InputError(
                    f"resume departs from this run after {self.spent:,} pulls: give the procedure, "
                    "n_arms, dim and seed that made it"
                )
            return batch
        call = f"measure({arm}, {count})"
        values = checks.array(call, self._measure(arm, count), -LARGEST, LARGEST)
        if values.shape != (count, dim) and not (dim == 1 and values.shape == (count,)):
            raise InputError(
                f"{call} returned shape {values.shape}: return (count, dim) = {(count, dim)}"
            )
        return Batch(arm, count, values.reshape(count, dim).sum(axis=0), float((values**2).sum()))
