"""Thuot's Algorithms 4 and 5: two opposite groups, and one representative of each group."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit import theory
from jaxbandit._core import checks
from jaxbandit._core.parameters import static
from jaxbandit._engine.streams import Stream
from jaxbandit.clustering._arms import Arms, GaussianArms
from jaxbandit.clustering._procedure import Procedure, Status, nearest


class _PairState(NamedTuple):
    wanted: Array
    labels: Array


class SymmetricPair(Procedure):
    """For n arms with means ±Δ, in 2n pulls (Thuot, Algorithm 4).

    The mean of n + 1 pulls of the first arm estimates Δ. Every other arm is pulled once, and joins
    the first arm if ⟨x, Δ̂⟩ > 0.

    >>> procedure = SymmetricPair()
    >>> procedure.request(procedure.init(4, 2, None)).tolist()
    [5, 1, 1, 1]
    """

    _is_light: ClassVar[bool] = True
    _counts_own_requests: ClassVar[bool] = False

    def init(self, n_arms: int, dim: int, key: Array) -> _PairState:
        return _PairState(jnp.ones(n_arms, int).at[0].add(n_arms), jnp.zeros(n_arms, jnp.int32))

    def request(self, state: _PairState) -> Array:
        return state.wanted

    def update(self, state: _PairState, sums: ArrayLike, squares: ArrayLike) -> _PairState:
        sums = jnp.asarray(sums)
        labels = jnp.where(self.done(state), state.labels, sums @ sums[0] < 0)
        return _PairState(jnp.zeros_like(state.wanted), labels)

    def done(self, state: _PairState) -> Array:
        return state.wanted[0] == 0

    def labels(self, state: _PairState) -> Array:
        return state.labels

    def _exact(self, arms: Arms) -> float:
        opposite = arms.n_groups == 2 and not arms.centers.sum(axis=0).any()
        is_even = isinstance(arms, GaussianArms) and not np.ptp(arms.sigmas)
        if not (is_even and opposite and arms.separation > 0):
            return np.nan
        return float(
            theory.symmetric_pair_error(arms.separation, arms.n_arms, arms.dim, arms.sigma)
        )


class _SearchState(NamedTuple):
    round: Array
    wanted: Array
    drawn: Array  # (N,) arms
    chosen: Array  # (K,) arms, of which only the `found` count
    found: Array
    leftover: Array
    centers: Array
    labels: Array


class Representatives(Procedure):
    """For K groups at least 2Δ apart, Δ = `separation`, in at most 3n pulls (Thuot, Algorithm 5).

    1. Draw N = ⌈(32/9) K log(K/δ)⌉ ≤ n distinct arms, and average ⌊n/N⌋ pulls of each.
    2. At most K times: the first arm left becomes a representative, and those within Δ of it go.
       (The source prints a radius of σΔ/2, which would depend on the unit.)
    3. Average ⌊n/K⌋ fresh pulls of each representative.
    4. Pull every arm once, and give it to the nearest of those averages.

    `status` tells when step 2 ends with too few representatives, or with arms left over.

    >>> procedure = Representatives(n_groups=3, separation=3.2, delta=0.01)
    >>> counts = procedure.request(procedure.init(1200, 10, jax.random.key(0)))
    >>> int((counts > 0).sum()), int(counts.max())
    (61, 19)
    """

    n_groups: int = static()
    separation: float
    delta: float = static(0.05)

    _is_light: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._require("n_groups", checks.integer, 2)
        self._require("separation", checks.positive)
        self._require("delta", checks.fraction)

    def init(self, n_arms: int, dim: int, key: Array) -> _SearchState:
        n_groups = self.n_groups
        draws, pulls, _ = theory.representatives_sizes(n_arms, n_groups, self.delta)
        lots = Stream.from_key(key).uniform(jnp.arange(n_arms, dtype=jnp.uint32), 0, jnp.float32)
        drawn = lax.top_k(-lots, draws)[1]
        return _SearchState(
            round=jnp.int32(0),
            wanted=jnp.zeros(n_arms, int).at[drawn].set(pulls),
            drawn=drawn,
            chosen=jnp.zeros(n_groups, drawn.dtype),
            found=jnp.zeros(n_groups, bool),
            leftover=jnp.asarray(False),
            centers=jnp.zeros((n_groups, dim)),
            labels=jnp.zeros(n_arms, jnp.int32),
        )

    def request(self, state: _SearchState) -> Array:
        return state.wanted

    @jax.jit
    def update(self, state: _SearchState, sums: ArrayLike, squares: ArrayLike) -> _SearchState:
        steps = self._choose, self._average, self._classify, lambda state, _: state
        after = lax.switch(state.round, steps, state, jnp.asarray(sums, state.centers.dtype))
        return after._replace(round=state.round + 1)

    def done(self, state: _SearchState) -> Array:
        return state.round >= 3

    def labels(self, state: _SearchState) -> Array:
        return state.labels

    def status(self, state: _SearchState) -> Array:
        enough = jnp.where(state.leftover, Status.TOO_MANY_REPRESENTATIVES.value, Status.OK.value)
        return jnp.where(state.found.all(), enough, Status.TOO_FEW_REPRESENTATIVES.value)

    def _choose(self, state: _SearchState, sums: Array) -> _SearchState:
        means = sums[state.drawn] / (len(sums) // len(state.drawn))

        def pick(left: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
            first = left.argmax()
            far = ((means - means[first][None]) ** 2).sum(axis=1) > self.separation**2
            return left & far, (state.drawn[first], left.any())

        left, (chosen, found) = lax.scan(pick, jnp.ones(len(means), bool), length=self.n_groups)
        pulls = jnp.where(found, len(sums) // self.n_groups, 0)
        wanted = jnp.zeros_like(state.wanted).at[chosen].add(pulls)
        return state._replace(wanted=wanted, chosen=chosen, found=found, leftover=left.any())

    def _average(self, state: _SearchState, sums: Array) -> _SearchState:
        centers = sums[state.chosen] / (len(sums) // self.n_groups)
        return state._replace(wanted=jnp.ones_like(state.wanted), centers=centers)

    def _classify(self, state: _SearchState, sums: Array) -> _SearchState:
        labels = nearest(sums, state.centers, state.found)
        return state._replace(wanted=jnp.zeros_like(state.wanted), labels=labels)
