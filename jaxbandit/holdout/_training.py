"""Train one network at many learning rates and weight decays at once."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._core.types import Operand, PyTree
from jaxbandit._engine.compiling import compiled, pinned_settings

if TYPE_CHECKING:
    from optax import GradientTransformation

Layers = list[tuple[Operand, Operand]]  # weights (inputs, outputs) and biases (outputs,)
_State = tuple[Layers, PyTree]  # with the optimiser's own

_PRODUCTS_PER_CALL = 2**30  # a fraction of a second, so that Ctrl-C gets through


def logits(layers: Layers, features: Operand) -> Operand:
    """For NumPy or JAX arrays. One layer is a multinomial logistic regression."""
    for weights, biases in layers[:-1]:
        features = features @ weights + biases
        features = features * (features > 0)
    weights, biases = layers[-1]
    return features @ weights + biases


def trained(
    features: np.ndarray,
    labels: np.ndarray,
    *,
    widths: Sequence[int],
    settings: np.ndarray,
    stops: Sequence[int],
    batch_size: int,
    rng: np.random.Generator,
) -> Iterator[tuple[int, int, Layers]]:
    """Each row of `settings` (a learning rate and a decay) at each stopping epoch, with its layers.

    They all start from the same weights, and see the same batches.
    """
    first = _initial(widths, rng)
    batch_size = min(batch_size, len(labels))
    steps = -(-len(labels) // batch_size)
    per_step = len(settings) * batch_size * sum(weights.size for weights, _ in first)
    calls = min(-(-steps * per_step // _PRODUCTS_PER_CALL), steps)
    with pinned_settings():
        data = jax.device_put((features, labels.astype(np.int32)))
        state = _start(first, settings)
    for epoch in range(1, max(stops) + 1):
        rows = np.full(steps * batch_size, -1, np.int32)  # −1 pads the last batch
        rows[: len(labels)] = rng.permutation(len(labels))
        with pinned_settings():
            for batches in np.array_split(rows.reshape(steps, batch_size), calls):
                state = jax.block_until_ready(_descend(state, settings, data, batches))
            if epoch not in stops:
                continue
            layers = jax.device_get(state[0])
        for row in range(len(settings)):
            yield row, epoch, [(np.array(w[row]), np.array(b[row])) for w, b in layers]


def _initial(widths: Sequence[int], rng: np.random.Generator) -> Layers:
    """He's scale for a hidden layer. The last starts at 0, which favours no class."""
    layers = []
    for number, (inputs, outputs) in enumerate(itertools.pairwise(widths), start=2):
        scale = np.sqrt(2 / inputs) if number < len(widths) else 0
        weights = rng.normal(0, scale, (inputs, outputs))
        layers.append((weights.astype(np.float32), np.zeros(outputs, np.float32)))
    return layers


def _optimiser(setting: Array) -> "GradientTransformation":
    import optax

    def is_weight(layers: Layers) -> list[tuple[bool, bool]]:
        return [(True, False) for _ in layers]

    return optax.adamw(setting[0], weight_decay=setting[1], mask=is_weight)


def _start_one(layers: Layers, setting: Array) -> _State:
    return layers, _optimiser(setting).init(layers)


def _descend_one(
    state: _State, setting: Array, data: tuple[Array, Array], batches: Array
) -> _State:
    import optax

    def loss(layers: Layers, rows: Array) -> Array:
        features, labels = (each[rows] for each in data)
        scores = logits(layers, features)
        losses = optax.softmax_cross_entropy(
            scores, jax.nn.one_hot(labels, scores.shape[-1], dtype=scores.dtype)
        )
        return jnp.where(rows >= 0, losses, 0).sum() / len(rows)

    def step(state: _State, rows: Array) -> tuple[_State, None]:
        layers, moments = state
        updates, moments = _optimiser(setting).update(jax.grad(loss)(layers, rows), moments, layers)
        return (optax.apply_updates(layers, updates), moments), None

    return jax.lax.scan(step, state, batches)[0]


_start = compiled(jax.vmap(_start_one, (None, 0)))
_descend = compiled(jax.vmap(_descend_one, (0, 0, None, None)))
