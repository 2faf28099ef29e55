"""Worlds whose mean rewards are linear in the features, or logistic in them."""

import dataclasses
import math
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from numpy.typing import ArrayLike, DTypeLike

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError, InputTypeError, warn
from jaxbandit._types import Operand
from jaxbandit.bandits._internal import PILOT, Piloted, Scene, Support, per_arm
from jaxbandit.contextual._scoring import normals
from jaxbandit.contextual._world import World
from jaxbandit.montecarlo import Chunk, Stream, apart, compiled, edition_of, on_host, require_memory

_PILOT_ROUNDS, _PILOT_CELLS = 4096, 2**22
_CONTEXT_CHANNEL = 1  # the rewards' noise is on channel 0


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _Scenes:
    """`theta` is (d,) or (K, d). `draw` gives contexts of this `shape`, or is None."""

    theta: Operand
    sigma: Operand
    draw: Partial | None
    shape: tuple[int, ...] = dataclasses.field(metadata={"static": True})
    intercept: bool = dataclasses.field(metadata={"static": True})
    is_logistic: bool = dataclasses.field(metadata={"static": True})

    def noise(self, stream: Stream, steps: Array) -> tuple[Stream, Array]:
        luck = stream.uniform if self.is_logistic else stream.normal
        return stream.at(steps, _CONTEXT_CHANNEL), luck(steps, 0, self.theta.dtype)

    def scene(self, noise: tuple[Stream, Array]) -> Scene:
        context = apart(self._context(noise[0]))
        scores = context @ self.theta if self.theta.ndim == 1 else self.theta @ context
        return Scene(context, apart(jax.nn.sigmoid(scores) if self.is_logistic else scores))

    def paid(self, scene: Scene, noise: tuple[Stream, Array], arm: Array) -> Array:
        mean = per_arm(scene.means, arm)
        return noise[1] < mean if self.is_logistic else mean + self.sigma * noise[1]

    def _context(self, stream: Stream) -> Array:
        dtype = self.theta.dtype
        if self.draw is None:
            drawn = normals(stream, self.shape, np.dtype("f4"))
            lengths = apart(jnp.sqrt(jnp.square(drawn) @ jnp.ones(self.shape[-1], "f4")))
            drawn = (drawn / lengths[..., None]).astype(dtype)
        else:
            drawn = jnp.asarray(self.draw(stream.keys()), dtype)
        ones = [jnp.ones((*self.shape[:-1], 1), dtype)] * self.intercept
        return jnp.concatenate([*ones, drawn], axis=-1)


@compiled
def _pilot(scenes: _Scenes, chunk: Chunk) -> Scene:
    return jax.vmap(lambda stream: scenes.scene((stream, jnp.zeros(()))))(chunk.streams())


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
        self._sigma = _checks.real("sigma", sigma, least=0)
        self._family = _checks.choice("family", family, ("gaussian", "logistic"))
        if family == "logistic" and self._sigma != 0.5:
            raise InputError(f"sigma={sigma} would be ignored, as logistic rewards are 0 or 1")
        self._intercept, self._names = _checks.flag("intercept", intercept), names
        if self._theta.shape[-1] == self._intercept:
            raise InputError("With intercept=True, give at least two coefficients")

    @property
    def _error_and_size(self) -> tuple[float, float]:
        squares = self.means**2 + self.stds**2 - self._sigma**2
        return self._sigma, math.sqrt(max(squares.max(), 0))

    def _given_shape(self) -> tuple[int, ...] | None:
        """Of what the user's function returns."""
        if (draw := self._draw) is None:
            return None
        with on_host():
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

    def _current_edition(self) -> str:
        if self._draw is None:
            return ""
        with on_host():
            return edition_of(_one_draw, self._draw, np.uint32(0))

    def _learn(self) -> None:
        rounds = int(np.clip(_PILOT_CELLS // math.prod(self._context_shape), 8, _PILOT_ROUNDS))
        scenes = _pilot(self._sampler(np.float64), Chunk(PILOT, 0, rounds))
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
        self._support = Support(0, 1, whole=True) if is_logistic else Support()
        variances = means * (1 - means) if is_logistic else np.full_like(means, self._sigma**2)
        self._average(means, np.sqrt(variances + means.var(axis=1)[:, None]), None, self._names)

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = {self._function_name: self._draw.func} if self._draw else {}
        options |= {"sigma": self._sigma} if self._family == "gaussian" else {"family": "logistic"}
        return options | ({"intercept": True} if self._intercept else {})

    def _sampler(self, dtype: DTypeLike) -> _Scenes:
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
        self._theta = _checks.vector("theta", theta)
        self._begin(features, sigma, family, intercept, names)
        if n_arms is None:
            shape = self._given_shape() or ()
            n_arms = shape[0] if len(shape) == 2 else 10
        self._finish((_checks.integer("n_arms", n_arms),))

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
        self._theta = _checks.array("thetas", thetas)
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
