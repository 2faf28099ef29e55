"""Hold-out selection from a matrix of losses."""

import math
from typing import Any

import numpy as np

from jaxbandit import _checks, theory
from jaxbandit._checks import Floats
from jaxbandit.holdout._losses import Candidates, loss_matrix


class Selection:
    """What `select` returns.

    Attributes:
        best: The candidate of least empirical risk: its column's name, or its place in an array.
            A tie goes to the first.
        index: Its place, in either case.
        risks: The mean losses, shape (N,): a series for named candidates, and otherwise an array.
        n_examples, n_candidates: The shape of the losses.
    """

    def __init__(self, losses: Floats, candidates: Candidates) -> None:
        self.n_examples, self.n_candidates = losses.shape
        risks = losses.mean(axis=0)
        self.index = int(risks.argmin())
        self.best = candidates.name(self.index)
        self.risks = candidates.labelled(risks, "risk")
        self._leads = np.delete(risks - risks[self.index], self.index)
        differences = losses - losses[:, [self.index]]
        self._variances = np.delete(differences.var(axis=0), self.index)

    def excess_bound(self, delta: float = 0.05) -> float:
        """With probability 1 − δ, the choice's true risk is within this of the best candidate's.

        It is 1 ∧ √(2 log((N − 1)/δ)/n), whatever the losses were. The examples must be i.i.d.,
        and unseen by the candidates.
        """
        delta = _checks.fraction("delta", delta)
        if self.n_candidates == 1:
            return 0.0
        return min(theory.holdout_slow_bound(self.n_examples, self.n_candidates, delta=delta), 1.0)

    def paired_excess_bound(self, delta: float = 0.05) -> float:
        """The same promise from the losses seen. It is smaller if rivals agree or are far behind.

        It is the largest √(2Vₖℓ/n) + 14ℓ/(3(n − 1)) − Dₖ over the rivals k, cut to [0, 1]. Dₖ and
        Vₖ are the mean and sample variance of k's loss minus the choice's, and ℓ is
        log(2(N − 1)/δ): Maurer and Pontil's empirical Bernstein bound. If it is 0, the choice is
        the best candidate, at that confidence.
        """
        delta = _checks.fraction("delta", delta)
        if self.n_candidates == 1 or self.n_examples == 1:
            return float(self.n_candidates > 1)
        level = (math.log(2 * (self.n_candidates - 1)) - math.log(delta)) / (self.n_examples - 1)
        bounds = np.sqrt(2 * self._variances * level) + 14 * level / 3 - self._leads
        return float(bounds.max().clip(0, 1))

    def __repr__(self) -> str:
        return (
            f"Selection(best={self.best!r}, risk={self.risks.min():.4g}, "
            f"n_candidates={self.n_candidates}, n_examples={self.n_examples})"
        )


def select(losses: Any) -> Selection:
    """Choose the candidate with the least mean loss on a validation set.

    `losses` has shape (examples, candidates), each in [0, 1]. It is an array, or a data frame,
    a dict or the path of a table, whose columns name the candidates.

    >>> choice = select({"tree": [0, 1, 1, 0], "forest": [0, 0, 1, 0]})
    >>> choice.best, choice.risks.tolist()
    ('forest', [0.5, 0.25])
    """
    return Selection(*loss_matrix(losses))


def validation_size(n_candidates: int, excess: float, delta: float = 0.05) -> int:
    """Examples that put the choice within `excess` of the best candidate, with probability 1 − δ.

    It is the least n whose `excess_bound` is at most ε: ⌈2 log((N − 1)/δ)/ε²⌉, for any losses.

    >>> validation_size(n_candidates=20, excess=0.02, delta=0.05)
    29701
    """
    rivals = _checks.integer("n_candidates", n_candidates) - 1
    excess = _checks.real("excess", _checks.positive("excess", excess), 1e-100, 1)
    delta = _checks.fraction("delta", delta)
    return math.ceil(2 * (math.log(rivals) - math.log(delta)) / excess**2) if rivals else 1
