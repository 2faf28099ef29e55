"""What worlds with a context share, and those whose means are linear or logistic in it."""

import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from numpy.typing import ArrayLike, DTypeLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError, warn
from jaxbandit._core.parameters import static
from jaxbandit._core.traced_values import explained
from jaxbandit._core.types import Operand
from jaxbandit._engine.compiling import compiled, digest_of_trace, on_host, unfused
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import Chunk
from jaxbandit._engine.streams import Stream
from jaxbandit._engine.variates import normals
from jaxbandit._protocol.bandit import PILOT, Averages, Bandit, Piloted
from jaxbandit._protocol.games import Scene, Scenes, Support, per_arm

_MOST_CONDITION = 1e7  # its root multiplies the rounding error, which is 1e-7
_LARGEST = 1e99  # of a feature, so that its square can be summed

_PILOT_ROUNDS, _PILOT_CELLS = 4096, 2**22
_CONTEXT_CHANNEL = 1  # the rewards' noise is on channel 0


class World(Bandit):
    """Regret is against the best arm for each round's context."""

    _context_shape: tuple[int, ...]

    @property
    def dim(self) -> int:
        """The number of features, d."""
        return self._context_shape[-1]

    def _measure(self, contexts: Floats) -> None:
        """From the table or the pilot: the largest |x|², and each feature's mean and deviation."""
        vectors = contexts.reshape(-1, self.dim).clip(-_LARGEST, _LARGEST)
        self._longest_squared = float(np.einsum("ij,ij->i", vectors, vectors).max())
        first = vectors[0].copy()
        vectors -= first  # so that a constant has a deviation of exactly 0
        shifts, squares = vectors.mean(axis=0), np.einsum("ij,ij->j", vectors, vectors)
        self._centres = first + shifts
        self._spreads = np.sqrt(np.maximum(squares / len(vectors) - shifts**2, 0))

    def _describe(self, feature: int) -> str:
        return f"feature {feature} is {self._centres[feature]:.4g} ± {self._spreads[feature]:.2g}"

    def _conclude(
        self,
        averages: Averages,
        names: Iterable[Hashable] | None,
        support: Support,
        error: float,
        size: float,
    ) -> None:
        """`error` is a reward's deviation from its mean in a context, and `size` that of means."""
        Bandit.__init__(
            self,
            averages.means,
            averages.stds,
            names,
            support,
            kind="contextual",
            gaps=averages.gaps,
            context=self._context_shape,
            error_and_size=(error, size),
            prefers_float64=True,  # a policy may then round the contexts to its own precision
            float32_steps=math.inf,  # it says so itself, when that runs out
        )

    def _suits_float32(self, horizon: int, ridge: float) -> bool:
        """Whether float32 keeps a regression's widths, and its predictions, to about 0.1%."""
        condition = 1 + horizon * self._longest_squared / ridge  # of V, at the worst
        size = (np.abs(self.means) + self.stds).max()
        gap = self.gaps[self.gaps > 0].min(initial=size)  # the closest arms must be told apart
        least_gap = math.sqrt(horizon / _MOST_CONDITION)
        is_moderate = all(1e-6 < each < 1e6 for each in (size, ridge, self._longest_squared))
        return is_moderate and condition < _MOST_CONDITION and gap > size * least_gap


class _Scenes(Scenes):
    """`theta` is (d,) or (K, d). `draw` gives contexts of this `shape`, or is None."""

    theta: Operand
    sigma: Operand
    draw: Partial | None
    shape: tuple[int, ...] = static()
    intercept: bool = static()
    is_logistic: bool = static()

    def noise(self, stream: Stream, steps: Array) -> tuple[Stream, Array]:
        luck = stream.uniform if self.is_logistic else stream.normal
        return stream.at(steps, _CONTEXT_CHANNEL), luck(steps, 0, self.theta.dtype)

    def deal(self, noise: tuple[Stream, Array]) -> Scene:
        context = unfused(self._context(noise[0]))
        scores = context @ self.theta if self.theta.ndim == 1 else self.theta @ context
        return Scene(
            context, unfused(jax.nn.sigmoid(scores) if self.is_logistic else scores), noise[1]
        )

    def reward(self, noise: Scene, arm: Array) -> Array:
        mean = per_arm(noise.means, arm)
        return noise.luck < mean if self.is_logistic else mean + self.sigma * noise.luck

    def _context(self, stream: Stream) -> Array:
        dtype = self.theta.dtype
        if self.draw is None:
            drawn = normals(stream, self.shape, np.dtype("f4"))
            lengths = unfused(jnp.sqrt(jnp.square(drawn) @ jnp.ones(self.shape[-1], "f4")))
            drawn = (drawn / lengths[..., None]).astype(dtype)
        else:
            drawn = jnp.asarray(self.draw(stream.keys()), dtype)
        ones = [jnp.ones((*self.shape[:-1], 1), dtype)] * self.intercept
        return jnp.concatenate([*ones, drawn], axis=-1)


@compiled
def _pilot(scenes: _Scenes, chunk: Chunk) -> Scene:
    return jax.vmap(lambda stream: scenes.deal((stream, jnp.zeros(()))))(chunk.streams())


def _one_draw(draw: Partial, word: Array) -> Array:
    return jnp.asarray(draw(Stream(word, word).keys()), float)


class _Linear(World, Piloted):
    _theta: Floats
    _drawn_shape: tuple[int, ...]
    _function_name: str  # of the argument that draws the contexts

    def _begin(
        self,
        draw: Callable[[Array], ArrayLike] | None,
        sigma: float,
        family: str,
        intercept: bool,
        names: Iterable[Any] | None,
    ) -> None:
        if draw is not None and not callable(draw):
            raise InputTypeError(
                f"{self._function_name} must be a function of a key, got {type(draw).__name__}. "
                "To draw rows of an array, write lambda key: jax.random.choice(key, rows)."
            )
        self._draw = draw if draw is None or isinstance(draw, Partial) else Partial(draw)
        self._sigma = checks.real("sigma", sigma, least=0)
        self._family = checks.choice("family", family, ("gaussian", "logistic"))
        if family == "logistic" and self._sigma != 0.5:
            raise InputError(f"sigma={sigma} would be ignored, as logistic rewards are 0 or 1")
        self._intercept, self._names = checks.flag("intercept", intercept), names
        if self._theta.shape[-1] == self._intercept:
            raise InputError("With intercept=True, give at least two coefficients")

    def _given_shape(self) -> tuple[int, ...] | None:
        """Of what the user's function returns."""
        if (draw := self._draw) is None:
            return None
        with on_host(), explained():
            return jax.eval_shape(lambda word: _one_draw(draw, word), np.uint32(0)).shape

    def _finish(self, arms: tuple[int, ...]) -> None:
        """`arms` is the shape of a context before its last axis."""
        self._context_shape = (*arms, self._theta.shape[-1])
        self._drawn_shape = (*arms, self.dim - self._intercept)
        if self._given_shape() not in (None, self._drawn_shape):
            raise InputError(
                f"{self._function_name}(key) has shape {self._given_shape()}, and the coefficients "
                f"have shape {self._theta.shape}: it must return shape {self._drawn_shape}"
            )
        require_memory(512 * math.prod(self._context_shape), "A context", "use fewer features")
        self._run_pilot()

    def _trace_code(self) -> str:
        if self._draw is None:
            return ""
        with on_host():
            return digest_of_trace(_one_draw, self._draw, np.uint32(0))

    def _learn(self) -> None:
        rounds = int(np.clip(_PILOT_CELLS // math.prod(self._context_shape), 8, _PILOT_ROUNDS))
        scenes = _pilot(self._game(np.float64), Chunk(PILOT, 0, rounds))
        contexts, means = np.asarray(scenes.context), np.asarray(scenes.means).T
        if not np.isfinite(contexts).all():
            raise InputError(f"{self._function_name}(key) gave a NaN or an infinity: mend it")
        if not np.ptp(contexts, axis=0).any():
            warn(
                f"{self._function_name}(key) was the same for {rounds:,} keys, so every round has "
                "the same context. If it should vary, draw with jax.random and the key that it is "
                "given: NumPy's generators, or a fixed key, draw only once."
            )
        self._measure(contexts)
        is_logistic = self._family == "logistic"
        support = Support(0, 1, whole=True) if is_logistic else Support()
        variances = means * (1 - means) if is_logistic else np.full_like(means, self._sigma**2)
        averages = Averages.of(means, np.sqrt(variances + means.var(axis=1)[:, None]))
        size = math.sqrt(max((averages.means**2 + averages.stds**2 - self._sigma**2).max(), 0))
        self._conclude(averages, self._names, support, self._sigma, size)

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = {self._function_name: self._draw.func} if self._draw else {}
        options |= {"sigma": self._sigma} if self._family == "gaussian" else {"family": "logistic"}
        return options | ({"intercept": True} if self._intercept else {})

    def _game(self, dtype: DTypeLike) -> _Scenes:
        theta, sigma = self._theta.astype(dtype), np.asarray(self._sigma, dtype)
        is_logistic = self._family == "logistic"
        return _Scenes(theta, sigma, self._draw, self._drawn_shape, self._intercept, is_logistic)


class Shared(_Linear):
    """Each round shows a vector xₐ for each arm, shape (K, d), and arm a pays xₐᵀθ + N(0, σ²).

    `theta` has shape (d,). The vectors are fresh and uniform on the unit sphere, unless
    `features(key)` draws them. `n_arms` is 10 by default, or as many as `features` gives.
    With `family="logistic"`, an arm pays 1 with probability 1/(1 + exp(−xᵀθ)), and otherwise 0.
    `intercept=True` puts a constant 1 before the features that are drawn. The attributes `means`,
    `gaps` and `stds` are averages over a pilot of up to 4,096 rounds.

    >>> world = Shared([0.6, 0.8], n_arms=5)
    >>> world.n_arms, world.dim
    (5, 2)
    """

    _function_name = "features"

    def __init__(
        self,
        theta: ArrayLike,
        n_arms: int | None = None,
        sigma: float = 0.5,
        features: Callable[[Array], ArrayLike] | None = None,
        *,
        family: str = "gaussian",
        intercept: bool = False,
        names: Iterable[Any] | None = None,
    ) -> None:
        self._theta = checks.vector("theta", theta)
        self._begin(features, sigma, family, intercept, names)
        if n_arms is None:
            shape = self._given_shape() or ()
            n_arms = shape[0] if len(shape) == 2 else 10
        self._finish((checks.integer("n_arms", n_arms),))

    @property
    def theta(self) -> Floats:
        """The coefficients θ, shape (d,)."""
        return self._theta

    def _arguments(self) -> dict[str, Any]:
        return {"theta": self._theta.tolist(), "n_arms": self._context_shape[0], **self._options()}


class Disjoint(_Linear):
    """Each round shows one vector x, shape (d,), and arm a pays xᵀθₐ + N(0, σ²).

    `thetas` has shape (K, d). The context is fresh and uniform on the unit sphere, unless
    `context(key)` draws it. `family`, `intercept` and the attributes are as for `Shared`.

    >>> import jax
    >>> world = Disjoint([[1, 0], [0, 1], [0.6, 0.6]], lambda key: jax.random.uniform(key, (2,)))
    >>> world.n_arms, world.dim
    (3, 2)
    """

    _function_name = "context"

    def __init__(
        self,
        thetas: ArrayLike,
        context: Callable[[Array], ArrayLike] | None = None,
        sigma: float = 0.5,
        *,
        family: str = "gaussian",
        intercept: bool = False,
        names: Iterable[Any] | None = None,
    ) -> None:
        self._theta = checks.array("thetas", thetas)
        if self._theta.ndim != 2 or not self._theta.size:
            raise InputError(
                f"thetas must have a row of coefficients for each arm, got shape "
                f"{self._theta.shape}. For one θ that all the arms share, use Shared."
            )
        self._begin(context, sigma, family, intercept, names)
        self._finish(())

    @property
    def thetas(self) -> Floats:
        """Each arm's coefficients θₐ, shape (K, d)."""
        return self._theta

    def _arguments(self) -> dict[str, Any]:
        return {"thetas": self._theta.tolist(), **self._options()}
