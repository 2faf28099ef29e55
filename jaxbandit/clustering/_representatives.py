"""Find one arm of each group, then classify: Thuot's Algorithm 5."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxbandit import _checks, theory
from jaxbandit._parameters import static
from jaxbandit.clustering._procedure import Procedure, Status, nearest
from jaxbandit.montecarlo import Stream


class _State(NamedTuple):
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
        self._require("n_groups", _checks.integer, 2)
        self._require("separation", _checks.positive)
        self._require("delta", _checks.fraction)

    def init(self, n_arms: int, dim: int, key: Array) -> _State:
        n_groups = self.n_groups
        draws, pulls, _ = theory.representatives_sizes(n_arms, n_groups, self.delta)
        lots = Stream.from_key(key).uniform(jnp.arange(n_arms, dtype=jnp.uint32), 0, jnp.float32)
        drawn = lax.top_k(-lots, draws)[1]
        return _State(
            round=jnp.int32(0),
            wanted=jnp.zeros(n_arms, int).at[drawn].set(pulls),
            drawn=drawn,
            chosen=jnp.zeros(n_groups, drawn.dtype),
            found=jnp.zeros(n_groups, bool),
            leftover=jnp.asarray(False),
            centers=jnp.zeros((n_groups, dim)),
            labels=jnp.zeros(n_arms, jnp.int32),
        )

    def request(self, state: _State) -> Array:
        return state.wanted

    @jax.jit
    def update(self, state: _State, sums: ArrayLike, squares: ArrayLike) -> _State:
        steps = self._choose, self._average, self._classify, lambda state, _: state
        after = lax.switch(state.round, steps, state, jnp.asarray(sums, state.centers.dtype))
        return after._replace(round=state.round + 1)

    def done(self, state: _State) -> Array:
        return state.round >= 3

    def labels(self, state: _State) -> Array:
        return state.labels

    def status(self, state: _State) -> Array:
        enough = jnp.where(state.leftover, Status.TOO_MANY_REPRESENTATIVES.value, Status.OK.value)
        return jnp.where(state.found.all(), enough, Status.TOO_FEW_REPRESENTATIVES.value)

    def _choose(self, state: _State, sums: Array) -> _State:
        means = sums[state.drawn] / (len(sums) // len(state.drawn))

        def pick(left: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
            first = left.argmax()
            far = ((means - means[first][None]) ** 2).sum(axis=1) > self.separation**2
            return left & far, (state.drawn[first], left.any())

        left, (chosen, found) = lax.scan(pick, jnp.ones(len(means), bool), length=self.n_groups)
        pulls = jnp.where(found, len(sums) // self.n_groups, 0)
        wanted = jnp.zeros_like(state.wanted).at[chosen].add(pulls)
        return state._replace(wanted=wanted, chosen=chosen, found=found, leftover=left.any())

    def _average(self, state: _State, sums: Array) -> _State:
        centers = sums[state.chosen] / (len(sums) // self.n_groups)
        return state._replace(wanted=jnp.ones_like(state.wanted), centers=centers)

    def _classify(self, state: _State, sums: Array) -> _State:
        labels = nearest(sums, state.centers, state.found)
        return state._replace(wanted=jnp.zeros_like(state.wanted), labels=labels)
