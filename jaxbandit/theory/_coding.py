"""Entropy, and the shortest binary prefix codes."""

import heapq
import math

from numpy.typing import ArrayLike
from scipy import special

from jaxbandit import _checks
from jaxbandit._errors import InputError
from jaxbandit.theory._arguments import probabilities


def entropy(p: ArrayLike, base: float = math.e) -> float:
    """H = −Σ pᵢ log pᵢ, for a law of shape (N,). It is in nats, or with `base=2` in bits.

    >>> entropy([0.5, 0.25, 0.25, 0.0], base=2)
    1.5
    """
    base = _checks.real("base", base)
    if base <= 1:
        raise InputError(f"base must exceed 1, got {base!r}: give 2 for bits")
    return float(special.entr(probabilities("p", p)).sum() / math.log(base)) + 0.0


def huffman_code(p: ArrayLike) -> list[str]:
    """A word of 0s and 1s for each symbol: none begins another, and their mean length is least.

    `p` has shape (N,). A single symbol gets the empty word.

    >>> huffman_code([0.5, 0.25, 0.25])
    ['0', '10', '11']
    """
    law = probabilities("p", p).tolist()
    words = [""] * len(law)
    # Among equal masses the smaller tree goes first, which keeps the longest word short.
    trees = [(mass, 1, [symbol]) for symbol, mass in enumerate(law)]
    heapq.heapify(trees)
    while len(trees) > 1:
        lighter, heavier = heapq.heappop(trees), heapq.heappop(trees)
        for bit, (_, _, symbols) in (("0", lighter), ("1", heavier)):
            for symbol in symbols:
                words[symbol] = bit + words[symbol]
        joined = lighter[2] + heavier[2]
        heapq.heappush(trees, (lighter[0] + heavier[0], len(joined), joined))
    return words


def huffman_length(p: ArrayLike) -> float:
    """The mean length Σ pᵢ ℓᵢ of `huffman_code(p)`, in bits. `p` has shape (N,).

    >>> round(huffman_length([1 / 3, 1 / 3, 1 / 3]), 6)  # less than the 2 of a fixed length
    1.666667
    """
    return float(probabilities("p", p) @ [len(word) for word in huffman_code(p)])


def huffman_length_bounds(p: ArrayLike) -> tuple[float, float]:
    """Theorem 50: the best prefix code has a mean length in [H₂, H₂ + 1], with H₂ in bits.

    `p` has shape (N,).

    >>> huffman_length_bounds([0.5, 0.25, 0.25])
    (1.5, 2.5)
    """
    bits = entropy(p, base=2)
    return bits, bits + 1
