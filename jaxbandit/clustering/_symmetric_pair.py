"""Two opposite groups: Thuot's Algorithm 4."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbandit import theory
from jaxbandit.clustering._arms import Arms, GaussianArms
from jaxbandit.clustering._procedure import Procedure


class _State(NamedTuple):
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

    def init(self, n_arms: int, dim: int, key: Array) -> _State:
        return _State(jnp.ones(n_arms, int).at[0].add(n_arms), jnp.zeros(n_arms, jnp.int32))

    def request(self, state: _State) -> Array:
        return state.wanted

    def update(self, state: _State, sums: ArrayLike, squares: ArrayLike) -> _State:
        sums = jnp.asarray(sums)
        labels = jnp.where(self.done(state), state.labels, sums @ sums[0] < 0)
        return _State(jnp.zeros_like(state.wanted), labels)

    def done(self, state: _State) -> Array:
        return state.wanted[0] == 0

    def labels(self, state: _State) -> Array:
        return state.labels

    def _exact(self, arms: Arms) -> float:
        opposite = arms.n_groups == 2 and not arms.centers.sum(axis=0).any()
        is_even = isinstance(arms, GaussianArms) and not np.ptp(arms.sigmas)
        if not (is_even and opposite and arms.separation > 0):
            return np.nan
        return float(
            theory.symmetric_pair_error(arms.separation, arms.n_arms, arms.dim, arms.sigma)
        )
