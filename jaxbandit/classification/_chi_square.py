"""Chi-square draws, at a cost that does not grow with the degrees of freedom."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxbandit.montecarlo import Stream

_PENDING = -1.0


def chi_square(stream: Stream, freedom: Array) -> Array:
    """A float64 draw for each key of `stream`, against which the whole numbers `freedom` broadcast.

    It is 0 for no degree of freedom or fewer. The method is Marsaglia and Tsang's (2000).
    """
    freedom = jnp.broadcast_to(freedom, stream.high.shape)
    d = jnp.maximum(freedom, 2) / 2 - 1 / 3
    c = 1 / jnp.sqrt(9 * d)

    def attempt(state: tuple[Array, Array]) -> tuple[Array, Array]:
        number, draws = state
        x = stream.normal(number, 0, jnp.float64)
        e = c * x
        # Their x²/2 + d(1 − v + log v), with v = (1 + e)³, arranged so that a huge d keeps digits.
        log_chance = 3 * d * (jnp.log1p(e) - e + e**2 / 2 - e**3 / 3)
        accepted = jnp.log(stream.uniform(number, 1, jnp.float64)) < log_chance
        draw = jnp.where(freedom == 1, x**2, jnp.where(accepted, 2 * d * (1 + e) ** 3, _PENDING))
        return number + 1, jnp.where(draws < 0, draw, draws)

    start = jnp.uint32(0), jnp.where(freedom > 0, _PENDING, 0.0)
    return jax.lax.while_loop(lambda state: (state[1] < 0).any(), attempt, start)[1]
