"""Active Clustering with Bandit feedback (Thuot, Carpentier, Giraud and Verzelen, 2024)."""

import dataclasses
import functools
import math
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from scipy import optimize, special

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError
from jaxbandit._core.parameters import scale, static
from jaxbandit._engine.streams import Stream
from jaxbandit.clustering._procedure import MAX_BUDGET, Procedure, Status, nearest, when

_TESTING, _ADMITTING, _LABELLING, _OVER = range(4)


class Sizes(NamedTuple):
    """n_max, n₀, r, U, I and J."""

    longest: int
    shortest: int
    doublings: int
    candidates: int
    of_an_arm: int
    of_a_representative: int


class _State(NamedTuple):
    phase: Array
    candidate: Array
    drawn: Array  # candidates so far
    doubled: Array  # times, in this candidate's test
    found: Array
    chosen: Array  # (K,) arms, of which the first `found` count
    centers: Array
    labels: Array
    stream: Stream


class ACB(Procedure):
    """The published baseline at a fixed confidence, for a known `separation` and `sigma`.

    It follows a second-hand account of the form in the paper's experiments, which has no proof.

    1. Arms are drawn at random. Each is measured for twice as long again and again, and rejected
       once it seems near a representative. One that lasts becomes a representative, until K have.
    2. Every arm is then measured afresh, and joins the nearest representative.

    `smallest_share` is that of the smallest group, by default 1/K. Step 2 has 16z²σ²/Δ² pulls of an
    arm or more, as a union bound needs. The account has 16z, which `squared=False` gives. If step 1
    runs out of candidates, the run ends there with the status `TOO_FEW_REPRESENTATIVES`.

    >>> sizes = ACB(n_groups=10, separation=0.5, delta=0.1).sizes(n_arms=200, dim=1000)
    >>> sizes.longest, sizes.shortest, sizes.of_an_arm, sizes.of_a_representative
    (476, 159, 304, 3500)
    """

    n_groups: int = static()
    separation: float = static()
    delta: float = static(default=0.05)
    sigma: float = scale(default=1.0, static=True)
    smallest_share: float | None = static(default=None, kw_only=True)
    squared: bool = dataclasses.field(default=True, kw_only=True)

    _is_light: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._require("n_groups", checks.integer, 2)
        self._require("separation", checks.positive)
        self._require("delta", checks.fraction)
        self._require("delta", checks.real, 1e-30, 1)
        self._require("sigma", checks.positive)
        self._require("squared", checks.flag)
        if self.smallest_share is not None:
            self._require("smallest_share", checks.real, 1e-6, 1 / self.n_groups + 1e-9)

    def sizes(self, n_arms: int, dim: int) -> Sizes:
        """What it plans for arms of this shape.

        Step 1 has the `longest` and `shortest` tests, the `doublings` between them and the most
        `candidates`. Step 2 has the pulls `of_an_arm` and `of_a_representative`.
        """
        groups, risk = self.n_groups, self.delta / 2
        share, scale = self.smallest_share or 1 / groups, (self.sigma / self.separation) ** 2 / 4
        tail = risk / (4 * groups * max(n_arms - groups, 1))
        floor, alpha = 16 * (-special.ndtri(tail)) ** (1 + self.squared), _quantile(dim, tail)
        of_an_arm, of_a_representative = (
            scale * max(floor, 4 * alpha * math.sqrt(2 * ratio))
            for ratio in (groups / n_arms, n_arms / groups)
        )
        if not of_a_representative * n_arms <= MAX_BUDGET:
            raise InputError(f"{self!r} would need over 10¹² pulls: raise separation")
        longest = max(math.ceil(4 * scale * (special.chdtri(dim, risk / groups) - dim)), 1)
        shortest = min(math.ceil(groups * share * longest / -math.log(risk)), longest)
        return Sizes(
            longest,
            shortest,
            math.ceil(math.log2(longest / shortest)),
            math.ceil(8 / share * math.log(8 * groups / risk)),
            math.ceil(of_an_arm),
            math.ceil(of_a_representative),
        )

    def init(self, n_arms: int, dim: int, key: Array) -> _State:
        self._check_sizes(n_arms, pulls_per_arm=1)
        zero, stream = jnp.int32(0), Stream.from_key(key)
        first = _drawn(stream, zero, n_arms)
        chosen, centers = jnp.zeros(self.n_groups, jnp.int32), jnp.zeros((self.n_groups, dim))
        labels = jnp.zeros(n_arms, jnp.int32)
        phase = jnp.int32(_ADMITTING)
        return _State(phase, first, zero, zero, zero, chosen, centers, labels, stream)

    def request(self, state: _State) -> Array:
        sizes, none = self._sizes_of(state), jnp.zeros(len(state.labels), int)
        of_one = jnp.where(state.phase == _TESTING, self._test_length(state), sizes.longest)
        of_all = (none + sizes.of_an_arm).at[state.chosen].set(sizes.of_a_representative)
        stages = [state.phase < _LABELLING, state.phase == _LABELLING]
        return jnp.select(stages, [none.at[state.candidate].set(of_one), of_all], none)

    @jax.jit
    def update(self, state: _State, sums: ArrayLike, squares: ArrayLike) -> _State:
        sums, pulls = jnp.asarray(sums, state.centers.dtype), jnp.maximum(self.request(state), 1)
        mean = sums[state.candidate] / pulls[state.candidate].astype(sums.dtype)

        def labelled(state: _State) -> _State:
            means = sums / pulls[:, None].astype(sums.dtype)
            labels = nearest(means, means[state.chosen])
            return state._replace(phase=jnp.int32(_OVER), labels=labels)

        was_searching = state.phase < _LABELLING
        state = when(state.phase == _LABELLING, labelled, state)
        return when(was_searching, lambda state: self._searched(state, mean), state)

    def done(self, state: _State) -> Array:
        return state.phase == _OVER

    def labels(self, state: _State) -> Array:
        return state.labels

    def status(self, state: _State) -> Array:
        has_all = state.found == self.n_groups
        return jnp.where(has_all, Status.OK.value, Status.TOO_FEW_REPRESENTATIVES.value)

    @property
    def _risk(self) -> float:
        return self.delta

    def _searched(self, state: _State, mean: Array) -> _State:
        """After a measurement of the candidate, to test it or to admit it."""
        sizes, places = self._sizes_of(state), jnp.arange(self.n_groups)
        noise = len(mean) * self.sigma**2 * (1 / self._test_length(state) + 1 / sizes.longest)
        distances = ((state.centers - mean[None]) ** 2).sum(axis=1)
        is_near = ((distances <= 2 * self.separation**2 + noise) & (places < state.found)).any()
        is_admitted = state.phase == _ADMITTING
        is_settled, slot = is_admitted | is_near, is_admitted & (places == state.found)
        found, drawn = state.found + is_admitted, state.drawn + is_settled
        phase = jnp.select(
            [
                found == self.n_groups,
                drawn > sizes.candidates,
                ~is_settled & (state.doubled == sizes.doublings),
            ],
            [_LABELLING, _OVER, _ADMITTING],
            _TESTING,
        )
        return state._replace(
            phase=phase.astype(jnp.int32),
            candidate=_drawn(state.stream, drawn, len(state.labels)),
            drawn=drawn,
            doubled=jnp.where(is_settled, 0, state.doubled + 1),
            found=found,
            chosen=jnp.where(slot, state.candidate, state.chosen),
            centers=jnp.where(slot[:, None], mean[None], state.centers),
        )

    def _test_length(self, state: _State) -> Array:
        return self._sizes_of(state).shortest << state.doubled.astype(int)

    def _sizes_of(self, state: _State) -> Sizes:
        return self.sizes(len(state.labels), state.centers.shape[1])


def _drawn(stream: Stream, number: Array, n_arms: int) -> Array:
    return (stream.at(number).high % jnp.uint32(n_arms)).astype(jnp.int32)


@functools.lru_cache
def _quantile(dim: int, tail: float) -> float:
    """The value that √χ² × N(0, 1) exceeds with this chance, for `dim` degrees of freedom."""
    radii = np.linspace(max(math.sqrt(dim) - 15, 1e-9), math.sqrt(dim) + 15, 6001)
    log_weights = special.log_softmax((dim - 1) * np.log(radii) - radii**2 / 2)

    def excess(value: float) -> float:
        return special.logsumexp(log_weights + special.log_ndtr(-value / radii)) - math.log(tail)

    return optimize.brentq(excess, 0, 15 * radii[-1])
