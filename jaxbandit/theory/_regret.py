"""The decomposition of regret."""

from numpy.typing import ArrayLike

from jaxbandit.theory._arguments import gaps_of, per_arm


def regret_decomposition(means: ArrayLike, pulls: ArrayLike) -> float:
    """Theorem 4: Rₙ = Σ Δₐ E Tₐ(n), from the means and the expected pulls, both of shape (K,).

    >>> regret_decomposition([1.0, 0.5], pulls=[90, 10])
    5.0
    """
    gaps = gaps_of(means)
    return float(gaps @ per_arm("pulls", pulls, len(gaps)))
