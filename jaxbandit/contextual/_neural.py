"""ε-greedy on a small neural network."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, warn
from jaxbandit._core.parameters import scale, static
from jaxbandit._core.types import PolicyState, PyTree
from jaxbandit._engine.argmax import own_clocks
from jaxbandit._engine.compiling import unfused
from jaxbandit._engine.streams import Stream
from jaxbandit._engine.variates import normals
from jaxbandit._protocol.policy import Assumption
from jaxbandit.bandits import Bandit
from jaxbandit.contextual._scoring import Scoring, stream_of
from jaxbandit.contextual._worlds import World

if TYPE_CHECKING:
    from optax import GradientTransformation

_LARGE = 20  # of a feature, where the first weights suit a size of 1


class _Network(NamedTuple):
    inner: Array  # (hidden, d)
    inner_bias: Array
    outer: Array  # (K, hidden)
    outer_bias: Array

    def outputs(self, vectors: Array) -> Array:
        """Shape (K, n), for vectors of shape (d, n). This way round, XLA's products are quick."""
        units = jax.nn.relu(self.inner @ vectors + self.inner_bias[:, None])
        return self.outer @ units + self.outer_bias[:, None]


class _Rounds(NamedTuple):
    vectors: Array
    arms: Array
    rewards: Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _Training:
    network: _Network
    optimizer_state: PyTree
    memory: _Rounds
    t: Array
    stream: Stream

    @property
    def n_arms(self) -> int:
        return len(self.network.outer)

    @property
    def dim(self) -> int:
        return self.network.inner.shape[1]

    @property
    def dtype(self) -> np.dtype:
        return self.network.inner.dtype

    @property
    def is_sound(self) -> Array:
        return jnp.isfinite(self.network.outer).all() & jnp.isfinite(self.network.inner).all()


class Neural(Scoring):
    """With probability ε pull a uniformly random arm, and otherwise the one whose reward a network
    predicts to be the highest. After each reward, take one step on the mean squared error of
    `batch` past rounds, drawn with replacement from the last `memory`.

    Assumes nothing of the rewards, though the features should be of about unit size.

    The network has one layer of `hidden` ReLU units, and an output for each arm. If the context has
    a vector for each arm, the arms share one output. Its first weights are N(0, 1/fan-in), from
    `seeded`, and its biases 0. `optimizer` is any optax optimiser, and each new one recompiles.
    Without one it is Adam, with `learning_rate`. The network learns rewards divided by `unit`.

    >>> import optax
    >>> policy = Neural(optax.rmsprop(0.003), epsilon=0.1)
    >>> state = policy.init(n_arms=2, dim=3, horizon=100)
    >>> sorted(round(p, 2) for p in policy.probabilities(state, [1, 0, 1]).tolist())
    [0.05, 0.95]
    """

    optimizer: Any = None
    epsilon: float = 0.05
    learning_rate: float = 0.01
    hidden: int = static(default=32)
    batch: int = static(default=32)
    memory: int = static(default=4096)
    unit: float = scale(default=1.0, unit="model", kw_only=True)

    def __post_init__(self) -> None:
        self._require("epsilon", checks.real, 0, 1)
        self._require("learning_rate", checks.positive)
        self._require("unit", checks.positive)
        for name in ("hidden", "batch", "memory"):
            self._require(name, checks.integer, 1, 2**24)
        if self.optimizer is not None:
            self._require("optimizer", checks.optimizer)
            if self.learning_rate != 0.01:
                raise InputError("learning_rate would be ignored: give it to the optimizer instead")

    def check_study(self, bandit: Bandit, horizon: int) -> None:
        """Also warns of large features, on which the network may do no better than chance."""
        super().check_study(bandit, horizon)
        if not isinstance(bandit, World):
            return
        if (sizes := np.hypot(bandit._centres, bandit._spreads)).max() > _LARGE:
            warn(
                f"{self!r} learns poorly unless the features are of about unit size, and "
                f"{bandit._describe(int(sizes.argmax()))}. Centre and scale the features."
            )

    def _arguments(self) -> dict[str, Any]:
        unused = "optimizer" if self.optimizer is None else "learning_rate"
        return {name: value for name, value in super()._arguments().items() if name != unused}

    def seeded(self, state: PolicyState, key: Array) -> PolicyState:
        """The first state, with its weights and its draws of past rounds from `key`."""
        stream, (inner, inner_bias, outer, outer_bias) = stream_of(self, key), state.network
        inner = normals(stream.at(0), inner.shape, inner.dtype) / state.dim**0.5
        outer = normals(stream.at(1), outer.shape, outer.dtype) / self.hidden**0.5
        network = _Network(inner, inner_bias, outer, outer_bias)
        return _Training(
            network, self._optimizer.init(network), state.memory, state.t, stream.at(2)
        )

    def predictions(self, state: PolicyState, context: ArrayLike) -> Array:
        """Each arm's estimated mean reward, shape (K,)."""
        network, vectors = state.network, self._context(state, context)
        if vectors.ndim == 2:
            return self.unit * network.outputs(vectors.T)[0]
        return self.unit * network.outputs(vectors[:, None])[:, 0]

    def probabilities(self, state: PolicyState, context: ArrayLike) -> Array:
        """The chance that `select` returns each arm, shape (K,)."""
        predictions = unfused(self.predictions(state, context))
        is_best = (predictions == predictions.max()) & jnp.isfinite(predictions).all()
        return (1 - self.epsilon) * is_best / is_best.sum() + self.epsilon / state.n_arms

    @property
    def assumption(self) -> Assumption:
        advice = "Its network diverged: scale the features and rewards, or lower the learning rate."
        return Assumption(advice=advice)

    @property
    def _optimizer(self) -> "GradientTransformation":
        import optax

        return self.optimizer or optax.adam(self.learning_rate)

    def _blank(self, n_arms: int, dim: int) -> _Training:
        shapes = (self.hidden, dim), (self.hidden,), (n_arms, self.hidden), (n_arms,)
        rows, zeros = self.memory, functools.partial(jnp.zeros, dtype=self._dtype)
        memory = _Rounds(zeros((rows, dim)), jnp.zeros(rows, jnp.int32), zeros(rows))
        zero = jnp.uint32(0)
        network = _Network(*map(zeros, shapes))
        blank = _Training(network, None, memory, jnp.zeros((), int), Stream(zero, zero))
        return Neural.seeded(self, blank, blank.stream.keys())

    def _scores(self, state: _Training, context: Array, key: Array | None) -> Array:
        return own_clocks(self.probabilities(state, context), stream_of(self, key).keys())

    def _learnt(self, state: _Training, context: Array, arm: Array, reward: Array) -> _Training:
        import optax

        reward = (reward / self.unit).astype(state.dtype)
        latest = _Rounds(context, arm, reward)
        if context.ndim == 2:
            latest = _Rounds(context[arm], jnp.int32(0), reward)
        place = state.t % self.memory
        memory = jax.tree.map(lambda rows, new: rows.at[place].set(new), state.memory, latest)
        draws = state.stream.at(state.t).uniform(jnp.arange(self.batch), 0, state.dtype)
        held = jnp.minimum(state.t + 1, self.memory).astype(jnp.int32)
        places = jnp.minimum((draws * held).astype(jnp.int32), held - 1)
        past = unfused(jax.tree.map(lambda rows: rows[places], memory))
        vectors, pulled = unfused(past.vectors.T), jnp.arange(state.n_arms)[:, None] == past.arms

        def loss(network: _Network) -> Array:
            errors = jnp.where(pulled, network.outputs(vectors) - past.rewards, 0)
            return (errors**2).sum() / self.batch

        value, gradient = jax.value_and_grad(loss)(state.network)
        # Line searches and schedules that watch the loss need it. Others ignore it.
        more = {"value": value, "grad": gradient, "value_fn": loss}
        step, after = optax.with_extra_args_support(self._optimizer).update(
            gradient, state.optimizer_state, state.network, **more
        )
        network = optax.apply_updates(state.network, step)
        return _Training(network, after, memory, state.t + 1, state.stream)
