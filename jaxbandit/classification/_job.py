"""One classifier on one mixture, as a job for the runner."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbandit._errors import InputError
from jaxbandit._types import AnyArray
from jaxbandit.classification import _draws
from jaxbandit.classification._classifiers import Classifier
from jaxbandit.classification._draws import Frame, Noise
from jaxbandit.classification._model import Model, Statistics
from jaxbandit.classification._risk import risk
from jaxbandit.montecarlo import Advance, Chunk, Job, Workload, compiled, width_within

_CELLS_IN_CACHE = 2**17  # classes × axes × runs
_CORE_SECONDS_PER_CELL = 2e-8
_GPU_SECONDS_PER_SIZE = 5e-3


class _State(NamedTuple):
    chunk: Chunk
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
        return width_within(_CELLS_IN_CACHE, self.frame.centers.size, most=4096)

    @property
    def bytes_per_run(self) -> int:
        return 128 * self.frame.centers.size + 16 * len(self.n_train)

    @property
    def workload(self) -> Workload:
        sizes = 1 if self.classifier is None else len(self.n_train)
        cells = sizes * self.frame.centers.size * len(self.frame.centers)
        return Workload(cells * _CORE_SECONDS_PER_CELL, sizes * _GPU_SECONDS_PER_SIZE)

    @property
    def averaged(self) -> tuple[str, ...]:
        return ("risk",)

    @property
    def kept(self) -> Mapping[str, int | None]:
        return {"risk": None}

    def start(self, chunk: Chunk) -> _State:
        return _State(chunk, _draws.draw_noise(chunk, self.frame, self._curved))

    def advance(self, state: _State, effort: int) -> Advance:
        if self.classifier is None:
            risks = [self._risk(state, 0)] * len(self.n_train)
        else:
            risks = [self._risk(state, n) for n in self.n_train[state.sizes_done :][:effort]]
        rows = np.stack(risks)
        if not np.isfinite(rows).all():
            raise InputError("mixture's lengths overflow: bring its centres and sigmas closer")
        done = state.sizes_done + len(rows)
        return Advance(
            state._replace(sizes_done=done), done / len(self.n_train), len(rows), {"risk": rows}
        )

    def finish(self, state: _State) -> Mapping[str, AnyArray]:
        return {}

    @property
    def _curved(self) -> bool:
        """Whether the rule gives the classes different variances."""
        if self.classifier is None:
            return bool(np.ptp(self.frame.sigmas))
        return self.classifier._fits_variances

    def _risk(self, state: _State, n_train: int) -> Array:
        frame, chunk = self.frame, state.chunk
        if self.classifier is None:
            truth = Model(frame.centers, frame.sigmas**2, frame.weights)
            model = jax.tree.map(lambda each: np.repeat(each[..., None], chunk.width, -1), truth)
        else:
            share = _draws.equal_counts if self.balanced else _draws.draw_counts
            counts = share(chunk, frame, n_train)
            scatter = _draws.draw_scatter(chunk, frame, counts) if self._curved else None
            model = _fit(self.classifier, frame, state.noise.errors, counts, scatter)
        return risk(model, frame, state.noise, curved=self._curved)


@compiled
def _fit(
    classifier: Classifier, frame: Frame, errors: Array, counts: Array, scatter: Array | None
) -> Model:
    spreads = frame.sigmas[:, None] / jnp.sqrt(jnp.maximum(counts, 1))
    means = frame.centers[..., None] + spreads[:, None] * errors
    statistics = Statistics(counts, means, scatter, frame.origin, frame.dim)
    estimate = functools.partial(classifier._estimate, xp=jnp)
    return jax.vmap(estimate, (Statistics(-1, -1, -1, None, None),), -1)(statistics)
