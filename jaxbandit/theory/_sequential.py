"""Group-sequential tests with O'Brien and Fleming's boundary."""

import functools
import math
from collections.abc import Callable

import numpy as np
import scipy  # which imports `optimize` and `fft` when they are first used
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError

_FINE, _COARSE = 2048, 512  # steps from 0 to the boundary, for c to within 1e-6 and 2e-5
_REACH = 8  # deviations


def obrien_fleming_constant(looks: ArrayLike, alpha: float = 0.05) -> float:
    """The c for which Brownian motion is beyond ±c at some look with probability `alpha`.

    `looks` is a number of even looks, or the sizes at which they come. The clock ends at 1, at the
    last. As they grow dense, c rises from z(1 − α/2) to about z(1 − α/4). O'Brien and Fleming,
    *A Multiple Testing Procedure for Clinical Trials* (1979).

    >>> [round(obrien_fleming_constant(looks), 3) for looks in (1, 5, [100, 500])]
    [1.96, 2.04, 1.96]
    """
    return _constant(_intervals(looks), checks.fraction("alpha", alpha))


def group_sequential_factor(looks: ArrayLike, alpha: float = 0.05, power: float = 0.8) -> float:
    """The planned size of that test, over the size of a fixed test of the same level and power.

    It is θ²/(z(1 − α/2) + z(power))², where Brownian motion of drift θ crosses +c with that
    `power`.

    >>> round(group_sequential_factor(5), 3)
    1.028
    """
    alpha, power = checks.fraction("alpha", alpha), checks.fraction("power", power)
    if power <= alpha:
        raise InputError(f"power={power:g} must be above alpha={alpha:g}, as in 0.8 and 0.05")
    intervals = _intervals(looks)
    bound, fixed = _constant(intervals, alpha), special.ndtri(power) - special.ndtri(alpha / 2)
    drift = _root(lambda drift: power - _crossing(intervals, bound, drift), fixed, fixed + 1)
    return float(drift / fixed) ** 2


def _intervals(looks: ArrayLike) -> tuple[float, ...]:
    if checks.is_single(looks):
        looks = range(1, checks.integer("looks", looks, most=checks.MAX_LOOKS) + 1)
    sizes = checks.looks("looks", looks)
    return tuple(np.diff(sizes, prepend=0) / sizes[-1])


@functools.lru_cache(maxsize=64)
def _constant(intervals: tuple[float, ...], alpha: float) -> float:
    least, most = -special.ndtri([alpha / 2, alpha / 4])
    if len(intervals) == 1:
        return float(least)
    return _root(lambda bound: math.log(2 * _crossing(intervals, bound, 0) / alpha), least, most)


def _root(falling: Callable[[float], float], low: float, high: float) -> float:
    """It lies between the two, but rounding may put it just beyond either."""
    falling = functools.cache(falling)
    if falling(low) <= 0 or falling(high) >= 0:
        return float(low if falling(low) <= 0 else high)
    return scipy.optimize.brentq(falling, low, high, xtol=1e-7)


def _crossing(intervals: tuple[float, ...], bound: float, drift: float) -> float:
    """The chance of leaving by the top. The law spreads from look to look by Fourier transform."""
    steps = _FINE if len(intervals) <= 100 else _COARSE
    longest, step = max(intervals), bound / steps
    reach = bound + _REACH * math.sqrt(longest) + drift * longest
    size = scipy.fft.next_fast_len(2 * math.ceil(reach / step), real=True)
    places = np.fft.fftfreq(size, 1 / size).round()
    inside = np.clip(steps + 0.5 - np.abs(places), 0, 1)  # a half on the boundary itself
    above, waves = (1 - inside) * (places > 0), 2 * np.pi * np.fft.rfftfreq(size, step)
    spread = functools.cache(lambda time: np.exp(-time * (waves**2 / 2 + 1j * drift * waves)))
    masses, crossed = 1.0 * (places == 0), 0.0
    for interval in intervals:
        masses = scipy.fft.irfft(scipy.fft.rfft(masses) * spread(interval), size)
        masses, crossed = masses * inside, crossed + masses @ above
    return max(crossed, 1e-300)
