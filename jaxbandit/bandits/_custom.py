"""A user's own reward law."""

from collections.abc import Callable, Hashable, Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputTypeError, warn
from jaxbandit._engine.compiling import compiled, digest_of_trace, on_host
from jaxbandit._engine.runner import Chunk
from jaxbandit._engine.streams import Stream
from jaxbandit._protocol.bandit import PILOT, SUSPICIOUS, Bandit, Piloted
from jaxbandit._protocol.games import Sampler, Support

_PILOT_DRAWS = 2048
_MOST_DRAWS = 2**20  # in search of a rare reward


class _CustomSampler(Sampler):
    draw: Partial

    def noise(self, stream: Stream, steps: Array) -> Stream:
        return stream.at(steps)

    def reward(self, noise: Stream, arm: Array) -> Array:
        reward = checks.returned("sampler", self.draw(noise.keys(), arm), (), "one number")
        return jnp.asarray(reward, float)


@compiled
def _pilot(sampler: _CustomSampler, chunk: Chunk, arm: Array) -> Array:
    return jax.vmap(sampler.reward, (0, None))(chunk.streams().at(arm), arm.astype(jnp.int32))


class Custom(Piloted):
    """Arm a pays `sampler(key, a)`, a JAX function of a random key and a traced arm number.

    `means`, shape (K,), are the exact means, from which regret is computed. A pilot of 2,048 draws
    an arm warns if they look wrong, or if it misses a rare reward. It also gives `stds`, and the
    range of rewards against which policies' assumptions are checked. A later reward that breaks
    them is an error too.

    >>> import jax, jax.numpy as jnp
    >>> def laplace(key, arm):
    ...     return jnp.array([0.5, 0.0])[arm] + jax.random.laplace(key)
    >>> Custom(laplace, means=[0.5, 0.0]).gaps
    array([0. , 0.5])
    """

    def __init__(
        self,
        sampler: Callable[[Array, Array], ArrayLike],
        means: ArrayLike,
        *,
        names: Iterable[Hashable] | None = None,
    ) -> None:
        if not callable(sampler):
            raise InputTypeError(f"sampler must be a function of (key, arm), got {sampler!r}")
        self._function, self._means, self._names = sampler, checks.vector("means", means), names
        self._run_pilot()

    def _trace_code(self) -> str:
        def probe(word: Array, arm: Array) -> Array:
            return self._game().reward(Stream(word, word), arm)

        with on_host():
            return digest_of_trace(probe, np.uint32(0), np.int32(0))

    def _learn(self) -> None:
        stds, supports, alike = np.zeros(self.n_arms), [], []
        for arm, mean in enumerate(self._means):
            draws = self._draws(arm)
            supports.append(Support.of(draws))
            stds[arm], miss = draws.std(), abs(draws.mean() - mean)
            was_searched = len(draws) > _PILOT_DRAWS
            if was_searched:
                alike.append(arm)
            if was_searched and np.ptp(draws) == 0:
                # The least noise that a reward too rare for the pilot implies.
                stds[arm] = miss * len(draws) ** 0.5
                beyond = np.floor(mean) + 1 if mean > draws[0] else np.ceil(mean) - 1
                supports.append(Support.of(beyond))
            # Draws that are all alike may only have missed a rare reward.
            spread = draws.std() if np.ptp(draws) else abs(mean) ** 0.5
            if miss > SUSPICIOUS * spread / len(draws) ** 0.5 and not _is_near(draws, mean):
                warn(
                    f"means[{arm}] is {mean:g}, but the sampler's draws average {draws.mean():g}. "
                    "Regret is computed from means, so check both."
                )
        if alike:
            warn(
                f"The first {_PILOT_DRAWS:,} draws of sampler(key, {alike[0]}) were all the same, "
                f"but means[{alike[0]}] differs from them. If its reward is rare, `stds` and the "
                "range of rewards are rough: set the policies' sigma or bound yourself. If not, "
                "draw with jax.random and the key that it is given."
            )
        lows, highs, whole = zip(*supports, strict=True)
        support = Support(min(lows), max(highs), all(whole))
        # A pilot cannot tell what precision its rewards need.
        Bandit.__init__(
            self, self._means, stds, self._names, support, is_estimated=True, prefers_float64=True
        )

    def _draws(self, arm: int) -> Floats:
        """More of them if they are all alike, and the arm's mean says that they need not be."""

        def block(first: int) -> Floats:
            draws = _pilot(self._game(), Chunk(PILOT, first, _PILOT_DRAWS), arm)
            return checks.array(f"The draws of sampler(key, {arm})", draws)

        draws = block(0)
        if np.ptp(draws) or _is_near(draws, self._means[arm]):
            return draws
        most = max(_MOST_DRAWS // max(self.n_arms // 16, 1), 2 * _PILOT_DRAWS)
        return np.concatenate([block(first) for first in range(0, most, _PILOT_DRAWS)])

    def _arguments(self) -> dict[str, object]:
        return {"sampler": self._function, "means": self.means.tolist()}

    def _game(self, dtype: np.dtype | None = None) -> _CustomSampler:
        return _CustomSampler(Partial(self._function))


def _is_near(draws: Floats, mean: float) -> bool:
    """But for the rounding of a float32."""
    return bool(np.isclose(draws, mean, rtol=1e-6, atol=0).all())
