"""`run`: one procedure on a user's instrument."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError, InputTypeError, warn
from jaxbandit.clustering import _plots
from jaxbandit.clustering._arms import LARGEST
from jaxbandit.clustering._contract import check_procedure, check_progress, procedure_edition
from jaxbandit.clustering._procedure import COMPLAINTS, Procedure, Status
from jaxbandit.montecarlo import Chunk, compiled, pinned_settings, require_memory, under

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_VALUES = 2**22  # asked of the instrument in one call

_update = compiled(lambda procedure, *arguments: procedure.update(*arguments))
_ask = compiled(lambda procedure, state: (procedure.done(state), procedure.request(state)))
_conclude = compiled(lambda procedure, state: (procedure.labels(state), procedure.status(state)))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What `clustering.run` returns.

    `labels` (n_arms,) are the groups, and `status` is what the procedure says of them. `means`
    (n_arms, dim) are those of the measurements, and `history` (rounds, n_arms) the pulls made.
    """

    labels: NDArray[np.int64]
    status: Status
    means: Floats
    history: NDArray[np.int64]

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
        return _plots.plane(self.means[seen], self.pulls[seen], self.labels[seen], ax)

    def __repr__(self) -> str:
        sizes = np.unique(self.labels, return_counts=True)[1].tolist()
        return f"Run(group sizes {sizes}, {self.pulls_used:,} pulls, status {self.status.name})"


def run(
    procedure: Procedure,
    measure: Callable[[int, int], ArrayLike],
    n_arms: int,
    dim: int,
    seed: int = 0,
) -> Run:
    """Cluster real things: `measure(arm, count)` returns `count` new measurements, (count, dim).

    Arms are numbered from 0. A status other than `OK` also raises a warning.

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
    n_arms, dim = _checks.integer("n_arms", n_arms, least=2), _checks.integer("dim", dim)
    seed = _checks.seed(seed)
    require_memory(96 * n_arms * dim, "The run", "lower n_arms or dim")
    with pinned_settings():
        check_procedure(procedure, n_arms, dim)
    edition = procedure_edition(procedure, n_arms, dim)
    with pinned_settings(), under(edition):
        state = procedure.init(n_arms, dim, Chunk(np.uint64(seed), 0, 1).keys()[0])
    history, totals, spent = [], np.zeros((n_arms, dim)), 0
    while True:
        with pinned_settings(), under(edition):
            done, counts = map(np.asarray, _ask(procedure, state))
        if done:
            break
        history.append(counts)
        spent += int(counts.sum())
        check_progress(procedure, counts, spent, len(history))
        # Outside the pinned settings, since the instrument is the user's own code.
        sums, squares = _measured(measure, counts, dim)
        totals += sums
        with pinned_settings(), under(edition):
            state = _update(procedure, state, sums, squares)
    with pinned_settings(), under(edition):
        labels, code = map(np.asarray, _conclude(procedure, state))
    if status := Status(int(code)):
        warn(f"{procedure!r} {COMPLAINTS[status]}.")
    pulls = np.array(history, np.int64).reshape(-1, n_arms)
    seen = pulls.sum(axis=0)[:, None]
    return Run(labels.astype(np.int64), status, totals / np.where(seen, seen, np.nan), pulls)


def _measured(
    measure: Callable[[int, int], ArrayLike], counts: np.ndarray, dim: int
) -> tuple[Floats, Floats]:
    sums, squares = np.zeros((len(counts), dim)), np.zeros(len(counts))
    most = max(_MOST_VALUES // dim, 1)
    for arm in np.flatnonzero(counts).tolist():
        for made in range(0, counts[arm], most):
            count = min(int(counts[arm]) - made, most)
            call = f"measure({arm}, {count})"
            values = _checks.array(call, measure(arm, count), -LARGEST, LARGEST)
            if values.shape != (count, dim) and not (dim == 1 and values.shape == (count,)):
                raise InputError(
                    f"{call} returned shape {values.shape}: return (count, dim) = {(count, dim)}"
                )
            sums[arm] += values.sum(axis=0)
            squares[arm] += (values**2).sum()
    return sums, squares
