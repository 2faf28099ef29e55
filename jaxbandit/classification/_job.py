"""One classifier on one mixture, as a job for the runner."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit.classification import _draws
from jaxbandit.classification._classifiers import Classifier, GaussianMLE
from jaxbandit.classification._draws import Frame, Noise
from jaxbandit.classification._model import Model, Statistics
from jaxbandit.classification._risk import risk
from jaxbandit.montecarlo import Advance, Chunk, Job, compiled

_CELLS_IN_CACHE = 2**16  # classes × axes × runs


class _State(NamedTuple):
    frame: Frame
    noise: Noise
    sizes_done: int = 0


@dataclasses.dataclass(frozen=True)
class RiskJob(Job):
    """A unit of effort is one `n_train`. A `classifier` of None is the true mixture's own rule."""

    classifier: Classifier | None
    frame: Frame
    n_train: tuple[int, ...]
    balanced: bool

    @property
    def width(self) -> int:
        fitting = max(_CELLS_IN_CACHE // self.frame.centers.size, 1)
        return min(4096, 1 << (fitting.bit_length() - 1))

    @property
    def bytes_per_run(self) -> int:
        return 128 * self.frame.centers.size + 16 * len(self.n_train)

    @property
    def averaged(self) -> tuple[str, ...]:
        return ("risk",)

    @property
    def kept(self) -> Mapping[str, int | None]:
        return {"risk": None}

    def start(self, chunk: Chunk) -> _State:
        frame = jax.device_put(self.frame)
        return _State(frame, _draws.draw_noise(chunk, frame))

    def advance(self, state: _State, effort: int) -> Advance:
        if self.classifier is None:
            risks = [self._bayes_risk(state)] * len(self.n_train)
        else:
            risks = [self._risk(state, n) for n in self.n_train[state.sizes_done :][:effort]]
        rows = np.stack(risks)
        if not np.isfinite(rows).all():
            raise ValueError("mixture's lengths overflow: bring its centres and sigmas closer")
        done = state.sizes_done + len(rows)
        return Advance(
            state._replace(sizes_done=done), done / len(self.n_train), len(rows), {"risk": rows}
        )

    def finish(self, state: _State) -> Mapping[str, Any]:
        return {}

    def _bayes_risk(self, state: _State) -> Array:
        frame, width = self.frame, len(state.noise.point_square)
        truth = Model(frame.centers, frame.sigmas**2, frame.weights)
        model = jax.tree.map(lambda values: np.repeat(values[..., None], width, axis=-1), truth)
        return risk(model, state.frame, state.noise, curved=bool(np.ptp(frame.sigmas)))

    def _risk(self, state: _State, n_train: int) -> Array:
        frame, noise, _ = state
        if self.balanced:
            counts = _draws.equal_counts(n_train, len(frame.sigmas), len(noise.point_square))
        else:
            counts = _draws.draw_counts(noise.stream, frame, float(n_train))
        curved = isinstance(self.classifier, GaussianMLE)
        scatter = _draws.draw_scatter(noise.stream, frame, counts) if curved else None
        model = _fit(self.classifier, frame, noise.errors, counts, scatter)
        return risk(model, frame, noise, curved=curved)


@compiled
def _fit(classifier: Classifier, frame: Frame, errors: Array, counts: Array, scatter: Any) -> Model:
    spreads = frame.sigmas[:, None] / jnp.sqrt(jnp.maximum(counts, 1))
    means = frame.centers[..., None] + spreads[:, None] * errors
    statistics = Statistics(counts, means, scatter, frame.origin, frame.dim)
    estimate = functools.partial(classifier._estimate, xp=jnp)
    return jax.vmap(estimate, (Statistics(-1, -1, -1, None, None),), -1)(statistics)
