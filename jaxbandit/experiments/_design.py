"""A design: when an experiment is looked at, how its traffic is split, and when it stops."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import Parameters, Textbook, derived, static, with_fields

_MOST_ARMS = 1000
_USUAL_FLOOR = Textbook(0.1)


class Look(NamedTuple):
    """What a design knows at a look, in one run. Each field but `number` has shape (K,).

    Args:
        number: The look's own, from 1.
        pulls, means: Each arm's outcomes so far, and their mean.
        is_in: Whether the arm has not been dropped.
        chances: The chance that the arm is the best of those still in.
        lift, low, high: The arm's lift over the control, and its interval.
    """

    number: Array
    pulls: Array
    means: Array
    is_in: Array
    chances: Array
    lift: Array
    low: Array
    high: Array


class Calibration(NamedTuple):
    """The share of fresh `runs` that named a false winner, with its exact 95% interval."""

    false_winner: float
    low: float
    high: float
    runs: int


class Design(Parameters):
    """The plan of an experiment. The split starts even, and can change at each look.

    At a look, q is each arm's chance of being the best, under a Beta(1, 1) prior for rates and a
    normal posterior otherwise. The next shares are proportional to q^`soften`, within the limits.

    Args:
        looks: The outcomes known at each look. The last is the planned size.
        soften: 1 is Thompson sampling, and 0 an even split.
        floor: The least share of each arm. If it is left out, it is at most half an even share.
        control: The place or the name of the arm from which lifts are measured.
        control_share: A share that the control has throughout. It is then never dropped.
        delay: The further pulls that are made while an outcome is awaited.
        stop: With "lift", an arm wins once its interval lies above 0, and the control once all lie
            below 0. With a number, an arm wins once its q exceeds that. Such a rule pools the
            periods, so it names false winners if the rates drift.
        drop: An arm whose q falls below this gets no more traffic.
        alpha: The chance that some arm's interval misses its lift, at some look.

    A subclass may override `weights`, `winner` and `stops`, which are JAX functions of one `Look`.

    >>> design = Design(looks=[100, 200, 300], stop="lift")
    >>> design.size, design.floor
    (300, 0.1)
    """

    looks: Sequence[int] = static()
    soften: float = 1.0
    floor: float = _USUAL_FLOOR
    control: int | str = 0
    control_share: float | None = None
    delay: int = 0
    stop: float | Literal["lift"] | None = None
    drop: float | None = None
    alpha: float = 0.05
    #: Of a design that `calibrate` gave.
    calibration: Calibration | None = derived(default=None, init=False)

    def __post_init__(self) -> None:
        self._require("looks", checks.looks)
        self._require("soften", checks.real, 0)
        self._require("floor", checks.real, 0, 1)
        self._require("delay", checks.integer, 0, checks.MAX_HORIZON)
        self._require("alpha", checks.fraction)
        if not isinstance(self.control, str):
            self._require("control", checks.integer, 0)
        if isinstance(self.stop, str):
            self._require("stop", checks.choice, ["lift"])
        elif self.stop is not None:
            self._require("stop", checks.share)
        if self.control_share is not None:
            self._require("control_share", checks.fraction)
        if self.drop is not None:
            self._require("drop", checks.real, 0, 0.5)
        if self.alpha >= 0.5:
            raise InputError(f"alpha is the chance of a miss, such as 0.05, and not {self.alpha:g}")

    @property
    def size(self) -> int:
        """The planned number of pulls."""
        return self.looks[-1]

    def weights(self, look: Look) -> Array:
        """The proportions of the next split, shape (K,). The design's limits then apply to them."""
        return (look.chances / look.chances.max()) ** self.soften

    def winner(self, look: Look) -> Array:
        """The place of the arm that has won, or −1."""
        if self.stop is None:
            return jnp.array(-1)
        if not isinstance(self.stop, str):
            return jnp.where(look.chances.max() > self.stop, look.chances.argmax(), -1)
        is_better, is_worse = (look.low > 0) & look.is_in, look.high < 0
        otherwise = jnp.where(is_worse.sum() == len(is_worse) - 1, jnp.asarray(self.control), -1)
        best = jnp.where(is_better, look.lift, -jnp.inf).argmax()
        return jnp.where(is_better.any(), best, otherwise)

    def stops(self, look: Look) -> Array:
        """Whether the experiment ends here. By default it does once there is a winner."""
        return self.winner(look) >= 0

    def __str__(self) -> str:
        if self.calibration is None:
            return repr(self)
        rate, low, high, runs = self.calibration
        return (
            f"{self!r}\nIt named a false winner in {rate:.2%} of {runs:,} fresh runs "
            f"(95% interval {low:.2%} to {high:.2%})."
        )


def even_looks(size: int, number: int) -> list[int]:
    """So many looks, evenly spaced, of which the last is at `size`.

    >>> even_looks(1000, 3)
    [333, 666, 1000]
    """
    size = checks.integer("size", size, most=checks.MAX_HORIZON)
    number = checks.integer("The number of looks", number, most=min(size, checks.MAX_LOOKS))
    return [size * look // number for look in range(1, number + 1)]


def for_arms(design: Design, names: Sequence[str | int]) -> Design:
    """With the control's place, and a floor that these arms can all have."""
    n_arms = checks.integer("The number of arms", len(names), most=_MOST_ARMS)
    share = design.control_share
    if isinstance(design.control, str):
        texts = list(map(str, names))
        control = texts.index(checks.choice("control", design.control, texts))
    else:
        control = checks.integer("control", design.control, 0, n_arms - 1)
    floored, room = (n_arms, 1.0) if share is None else (n_arms - 1, 1 - share)
    most, floor = room / max(floored, 1), float(design.floor)
    if isinstance(design.floor, Textbook):
        floor = min(floor, most / 2)
    if floor > most * (1 + 1e-12):
        beside = "" if share is None else f", beside the control's {share:g},"
        raise InputError(
            f"A floor of {floor:g} for each of {floored:,} arms{beside} adds up to more than 1: "
            f"lower it to at most {np.floor(1e4 * most + 1e-9) / 1e4:g}"
        )
    return with_fields(design, control=control, floor=floor)


def period_ends(design: Design) -> NDArray[np.int64]:
    """A period ends at each look, and wherever a look's new shares come into force."""
    return np.union1d(design.looks, np.minimum(np.add(design.looks, design.delay), design.size))
