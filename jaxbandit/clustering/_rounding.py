"""Clumps that come from how a feature was written down, and so are no groups."""

import numpy as np

from jaxbandit._checks import Floats

_FEWEST_VALUES = 10  # distinct ones, for a pile at one end to be a limit and no category
_PILE = 3  # times the ties of the values next to it


def unrounded(means: Floats, written: Floats, rng: np.random.Generator) -> Floats:
    """One feature's `means`, each spread over the stretch that its `written` value stands for."""
    grid, shares = np.unique(written), rng.random(len(means))
    if len(grid) < 3 and len(np.unique(means)) < 3:
        return means
    steps = _steps(np.diff(grid))
    places = np.searchsorted((grid[1:] + grid[:-1]) / 2, means)
    spread = means - steps[places] / 2 + shares * (steps[places] + steps[places + 1]) / 2
    for sign in (1, -1):
        spread = sign * _uncensored(sign * means, sign * spread, shares)
    return spread


def _steps(gaps: Floats) -> Floats:
    """Below each value, and above the last. With two digits, it is 0.1 up to 10, and then 1."""
    is_repeated = np.isclose(gaps[1:], gaps[:-1], 1e-6, 0)
    is_regular = np.r_[is_repeated, False] | np.r_[False, is_repeated]
    return np.pad(np.where(is_regular, gaps, np.quantile(gaps, 0.5, method="lower")), 1, "edge")


def _uncensored(values: Floats, spread: Floats, shares: Floats) -> Floats:
    """A pile at the top, with no gap below it, stands for a tail that was cut off."""
    distinct, ties = np.unique(values, return_counts=True)
    if len(distinct) < _FEWEST_VALUES or ties[-1] < _PILE * ties[-4:-1].max():
        return spread
    is_piled = values == distinct[-1]
    rest = np.sort(spread[~is_piled])
    if distinct[-1] - distinct[-2] > rest.std():
        return spread
    near = max(len(rest) // 5, 2)
    density = near / (rest[-1] - rest[-1 - near])
    return np.where(is_piled, rest[-1] - np.log1p(-shares) * ties[-1] / density, spread)
