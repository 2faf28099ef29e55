"""Functions of one run, of four floats, an index that may be out of range, and a key."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, random

TABLE = np.arange(200.0) ** 2


def reads(x, i, key):
    grid, flags = jnp.outer(x, x[:3]), x > 0
    clipped = x.at[i].get(mode="clip")
    return x[i], clipped, jnp.take(x, i), grid[i], grid[:, i], grid[i, 1], flags[i], x[::-1][1:]


def writes(x, i, key):
    grid, at = jnp.outer(x, x[:3]), x.at[i]
    return (
        *(at.set(9.0), at.add(x[0]), at.multiply(3.0), at.min(0.0), at.max(0.0)),
        *(at.add(1.0, mode="clip"), grid.at[i].set(x[1:]), grid.at[i, i - 1].add(2.0)),
        lax.dynamic_update_index_in_dim(grid, x, i, 1),
    )


def reductions(x, i, key):
    grid, holes = jnp.stack([x, x.round()]), x.at[i].set(jnp.nan)
    return (
        *(grid.sum(0), grid.max(1), grid.T.min(), x.prod(), (x > 0).any(), (grid > -1).all(1)),
        *(grid.argmax(1), holes.argmin(), holes.max(), x.cumsum(), lax.cummax(x, reverse=True)),
        *(jnp.tile(x, 2), *jnp.split(x, 2), jax.nn.softmax(x), jnp.roll(x, 1)),
    )


def draws(x, i, key):
    first, second = random.split(key)
    return (
        *(random.bits(first, (2, 2), "u4"), random.bits(second, (), "u8")),
        *(random.normal(random.fold_in(first, i), (3,)), random.randint(second, (), 0, 7)),
        *(random.key_data(random.split(key, 3)[1:]), random.categorical(key, x)),
    )


def fixed_loop(x, i, key):
    def body(carry, row):
        total, count, key = carry
        key, now = random.split(key)
        return (total / 2 + row + random.uniform(now), count + 1, key), total * count

    (total, count, _), rows = lax.scan(body, (0.0, 0, key), x, reverse=True)
    return total, count + i, rows


def table(x, i, key):
    return jnp.asarray(TABLE)[40 * i] + x


def uneven_loops(x, i, key):
    def count_up(limit):
        return lax.while_loop(lambda s: s[0] < limit, lambda s: (s[0] + 1, s[1] + s[0]), (0, 0.0))

    steps, total = count_up(2 * i)
    more = lax.cond(x[0] > 0, lambda: count_up(total)[1], lambda: -x[1])
    return steps, more, lax.switch(i, [jnp.sin, jnp.cos, jnp.negative], x)


def large_arrays(x, i, key):
    long, grid = jnp.tile(x, 50), jnp.outer(jnp.tile(x, 25), x[:2])
    return (
        *(long.at[60 * i].add(x[0]), long.at[60 * i].set(1.0, mode="clip"), long[30 * i]),
        *(grid.at[30 * i].set(x[2:]), grid.at[20 * i, i].max(0.5)),
    )


def others(x, i, key):
    square = jnp.outer(x, x) + jnp.eye(4)
    return (
        *(jnp.sort(x), x[jnp.argsort(x)], square @ x, jnp.linalg.solve(square, x)),
        *(lax.dynamic_slice_in_dim(x, i, 2), x.at[i].apply(jnp.sin)),
        jax.grad(lambda x: jax.nn.relu(x).sum() * x[i])(x),
    )


ELEMENTWISE = [reads, writes, reductions, draws, fixed_loop, table]
ALL = [*ELEMENTWISE, uneven_loops, large_arrays, others]
