"""Counter-based random numbers: a draw depends on its stream and its address alone.

The generator is Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011), as in JAX.
It is spelt out here because `jax.random` runs it on a CPU as a loop that fuses with nothing,
and because one key per run must be able to sit on the last axis of a block.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtri
from jax.typing import ArrayLike

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_KEY_PARITY = np.uint32(0x1BD11BDA)
_GOLDEN = np.uint32(0x9E3779B9)


class Stream(NamedTuple):
    """A 64-bit key, or an array of them, as two uint32 arrays.

    An address is a `position` below 2**40 on a `channel` below 2**24. Both broadcast against the
    key. Use each address for one purpose only: every method reads the same 64 bits there.
    """

    high: Array
    low: Array

    @classmethod
    def from_key(cls, key: Array) -> "Stream":
        return cls(*jax.random.bits(key, (2,), jnp.uint32))

    def keys(self) -> Array:
        """The same streams as keys for `jax.random`."""
        return jax.random.wrap_key_data(jnp.stack(self, axis=-1), impl="threefry2x32")

    def at(self, position: ArrayLike, channel: ArrayLike = 0) -> "Stream":
        """The 64 bits at an address, which can serve as an independent stream."""
        position = jnp.asarray(position)
        second = jnp.asarray(channel).astype(jnp.uint32) << 8
        if position.dtype.itemsize == 8:
            second = second | (position >> 32).astype(jnp.uint32)
        return Stream(*_threefry(self.high, self.low, position.astype(jnp.uint32), second))

    def uniform(self, position: ArrayLike, channel: ArrayLike, dtype: Any) -> Array:
        """Uniform on (0, 1). Values near 0 keep 32 bits in float32, and 64 in float64."""
        bits = self.at(position, channel)
        below_one = 1 - float(jnp.finfo(dtype).epsneg)
        return jnp.minimum(_unit(bits.high, bits.low, dtype), below_one)

    def normal(self, position: ArrayLike, channel: ArrayLike, dtype: Any) -> Array:
        """Standard normal, by inversion. The tails reach 6.3 in float32 and 9.1 in float64."""
        bits = self.at(position, channel)
        # Both tails come from uniforms near 0, where floats are dense.
        depth = ndtri(_unit(bits.high >> 1, bits.low, dtype))
        return jnp.where(bits.high & 1, depth, -depth)

    def cheap_bits(self, position: Array) -> Array:
        """32 well-mixed bits for a tenth of the cost of `at`: enough to break ties."""
        return _mix(_mix(self.high + position.astype(jnp.uint32) * _GOLDEN) ^ self.low)


def _unit(high: Array, low: Array, dtype: Any) -> Array:
    rest = (low.astype(dtype) + 0.5) * 2.0**-32 if dtype == jnp.float64 else 0.5
    return (high.astype(dtype) + rest) * 2.0**-32


def _threefry(key0: Array, key1: Array, x0: Array, x1: Array) -> tuple[Array, Array]:
    schedule = (key0, key1, key0 ^ key1 ^ _KEY_PARITY)
    x0, x1 = x0 + key0, x1 + key1
    for group in range(1, 6):
        for shift in _ROTATIONS[(group - 1) % 2]:
            x0 = x0 + x1
            x1 = ((x1 << shift) | (x1 >> (32 - shift))) ^ x0
        x0 = x0 + schedule[group % 3]
        x1 = x1 + schedule[(group + 1) % 3] + group
    return x0, x1


def _mix(x: Array) -> Array:
    """A bijective integer hash, with the constants of MurmurHash3's finaliser."""
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)
