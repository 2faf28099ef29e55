"""Counter-based random numbers: a draw depends on its stream and its address alone.

The generator is Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011), as in JAX.
It is spelt out here because `jax.random` runs it on a CPU as a loop that fuses with nothing,
and because one key per run must be able to sit on the last axis of a block.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtri
from jax.typing import ArrayLike, DTypeLike
from scipy import special

from jaxbandit._core.types import Operand
from jaxbandit._engine.compiling import unfused

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_KEY_PARITY = np.uint32(0x1BD11BDA)
_GOLDEN = np.uint32(0x9E3779B9)
_ROOT_HALF = np.float32(math.sqrt(0.5)).view(np.int32)


class Stream(NamedTuple):
    """A 64-bit key, or an array of them, as two uint32 arrays.

    An address is a `position` below 2**40 on a `channel` below 2**24. Both broadcast against the
    key. Use each address for one purpose only: every method reads the same 64 bits there.
    """

    high: Array
    low: Array

    @classmethod
    def from_key(cls, key: Array) -> "Stream":
        """A stream drawn from any key of `jax.random`."""
        return cls(*jax.random.bits(key, (2,), jnp.uint32))

    @classmethod
    def of(cls, keys: Array) -> "Stream":
        """The keys' own bits, which costs nothing. It is the reverse of `keys`."""
        words = jax.random.key_data(keys)
        return cls(words[..., 0], words[..., -1])

    def keys(self) -> Array:
        """The same streams as keys for `jax.random`."""
        return jax.random.wrap_key_data(jnp.stack(self, axis=-1), impl="threefry2x32")

    def as_uint64(self) -> Array:
        return (self.high.astype(jnp.uint64) << 32) | self.low.astype(jnp.uint64)

    def as_uniform(self) -> Array:
        """The key's own bits, as a float64 on (0, 1)."""
        return uniform_from(self.high, jnp.float64, self.low)

    def at(self, position: ArrayLike, channel: ArrayLike = 0) -> "Stream":
        """The 64 bits at an address, which can serve as an independent stream."""
        position = jnp.asarray(position)
        second = jnp.asarray(channel).astype(jnp.uint32) << 8
        if position.dtype.itemsize == 8:
            second = second | (position >> 32).astype(jnp.uint32)
        # The key is often a hash itself. On two in one kernel, the vectoriser of JAX 0.11 can take
        # exponential time.
        return Stream(*threefry(*unfused(self), position.astype(jnp.uint32), second))

    def nearby(self, steps: Array) -> "Stream":
        """A key for each step, at no cost. Keys need only differ, as every draw hashes its key."""
        high = (steps.astype(int) >> 16 >> 16).astype(jnp.uint32)
        return Stream(self.high + high, self.low + steps.astype(jnp.uint32))

    def uniform(self, position: ArrayLike, channel: ArrayLike, dtype: DTypeLike) -> Array:
        """Uniform on (0, 1). Values near 0 keep 32 bits in float32, and 64 in float64."""
        high, low = self.at(position, channel)
        return uniform_from(high, dtype, low)

    def normal(self, position: ArrayLike, channel: ArrayLike, dtype: DTypeLike) -> Array:
        """Standard normal, by inversion. The tails reach 6.3 in float32 and 9.1 in float64."""
        high, low = self.at(position, channel)
        return normal_from(high, dtype, low)

    def cheap_bits(self, position: Operand) -> Array:
        """32 hashed bits, for a fifth of the cost of `at`.

        They serve for breaking ties, and for the few draws that one step takes from a fresh key.
        """
        return _mix(scattered(self.high, position) ^ self.low)


BLANK_STREAM = Stream(*np.zeros(2, np.uint32))  # for a trace that is made only for its shapes


def scattered(word: Operand, numbers: Operand) -> Array:
    """A hashed word for each of `numbers`, from one random `word`, in half of `cheap_bits`."""
    return _mix(word + numbers.astype(jnp.uint32) * _GOLDEN)


def uniform_from(word: Array, dtype: DTypeLike, more: Array | None = None) -> Array:
    """Uniform on (0, 1), from 32 random bits and, in float64, from any 32 `more`."""
    return jnp.minimum(_unit(word, dtype, more), 1 - float(jnp.finfo(dtype).epsneg))


def normal_from(word: Array, dtype: DTypeLike, more: Array | None = None) -> Array:
    """Standard normal, from the same bits as `uniform_from`."""
    # Both tails come from uniforms near 0, where floats are dense.
    tail = _unit(word >> 1, dtype, more)
    depth = -ndtri(tail) if dtype == jnp.float64 else float32_depth(tail)
    return jnp.where((word & 1) == 1, -depth, depth)


def normal_pair(word: Array, other: Array) -> tuple[Array, Array]:
    """Two float32 normals, which reach 6.7, for one logarithm (Box and Muller, 1958)."""
    radius = jnp.sqrt(-2 * quick_log(uniform_from(word, jnp.float32)))
    angle = other.astype(jnp.int32).astype(jnp.float32) * (math.pi * 2.0**-32)
    # XLA's own sine and cosine are not vectorised.
    sine, cosine = (
        _polynomial([(-1) ** n / math.factorial(k) for n, k in enumerate(powers)], angle * angle)
        for powers in (range(1, 13, 2), range(0, 13, 2))
    )
    return radius * angle * sine, radius * jnp.where((other & 1) == 1, -cosine, cosine)


def quick_log(x: Array) -> Array:
    """Of a positive, finite float32. XLA's `log` spends half of its time on the other cases."""
    bits = jax.lax.bitcast_convert_type(x, jnp.int32) - _ROOT_HALF
    excess = jax.lax.bitcast_convert_type((bits & (2**23 - 1)) + _ROOT_HALF, jnp.float32) - 1
    exponent = (bits >> 23).astype(jnp.float32)
    return exponent * math.log(2) + excess * _polynomial(_log_polynomial(), excess)


@functools.cache
def _log_polynomial() -> list[float]:
    """For log(1 + x)/x, while 1 + x is within a factor of √2 of 1."""
    ends = [math.sqrt(0.5) - 1, math.sqrt(2) - 1]
    fit = np.polynomial.Chebyshev.interpolate(lambda x: np.log1p(x) / x, 8, ends)
    return fit.convert(kind=np.polynomial.Polynomial).coef.real.tolist()


def float32_depth(tail: Array, sqrt: Callable[[Array], Array] = jnp.sqrt) -> Array:
    """−Φ⁻¹(tail) to float32 precision, for a tail from 2**-33 to 1/2. `ndtri` costs far more."""
    offset, scale, coefficients = _depth_polynomial()
    log = quick_log if tail.dtype == jnp.float32 else jnp.log
    x = offset + scale * sqrt(9 - log(4 * tail * (1 - tail)))
    return (1 - 2 * tail) * _polynomial(coefficients, x)


@functools.cache
def _depth_polynomial() -> tuple[float, float, list[float]]:
    """−Φ⁻¹(u)/(1 − 2u) is smooth in s = √(9 − log(4u(1 − u))), so a polynomial interpolates it."""

    def ratio(s: np.ndarray) -> np.ndarray:
        centred = np.sqrt(-np.expm1(9 - s**2))
        return -special.ndtri(np.exp(9 - s**2) / (2 + 2 * centred)) / centred

    fit = np.polynomial.Chebyshev.interpolate(ratio, 15, [3, math.sqrt(9 + 31 * math.log(2))])
    offset, scale = map(float, fit.mapparms())
    return offset, scale, np.polynomial.chebyshev.cheb2poly(fit.coef).tolist()


def _polynomial(coefficients: Sequence[float], x: Array) -> Array:
    """By Estrin's scheme, whose products do not wait for each other."""
    terms: list[Operand] = list(coefficients)
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms, x = [low + high * x for low, high in pairs] + terms[len(terms) // 2 * 2 :], x * x
    return terms[0]


def _unit(word: Array, dtype: DTypeLike, more: Array | None) -> Array:
    precise = more is not None and dtype == jnp.float64
    rest = (jnp.asarray(more, dtype) + 0.5) * 2.0**-32 if precise else 0.5
    return (word.astype(dtype) + rest) * 2.0**-32


def threefry(key0: Array, key1: Array, x0: Array, x1: Array) -> tuple[Array, Array]:
    """The hash of the words (x0, x1) under a key."""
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
