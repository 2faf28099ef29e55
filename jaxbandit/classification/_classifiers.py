"""The classifiers. Each is one step from sufficient statistics to a model.

That step serves both a user's arrays and the simulation, so the rule measured is the rule used.
"""

import abc
import dataclasses
from collections.abc import Hashable
from types import ModuleType
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import Parameters, static
from jaxbandit._core.types import AnyArray
from jaxbandit.classification._mixture import Mixture
from jaxbandit.classification._model import Model, Statistics, labels, namespace, points, scores


class Classifier(Parameters):
    """Two pure functions: `model = classifier.fit(x, y)` and `classifier.predict(model, x)`.

    Called directly, they work in NumPy at float64. They also work under `jit` and `vmap`, in the
    precision of the arrays that are traced.
    """

    _fits_variances: ClassVar[bool] = False

    def fit(self, x: ArrayLike, y: ArrayLike, n_groups: int | None = None) -> Model:
        """Learn from the points `x`, of shape (n, d), and their labels `y`, of shape (n,).

        Labels are any numbers or strings. With `n_groups`, which a traced `y` needs, they run from
        0 to `n_groups` − 1, and some classes may have no point.

        >>> NearestMean().fit([[0.0], [2.0], [7.0]], ["low", "low", "high"]).centers.tolist()
        [[7.0], [1.0]]
        """
        checks.same_order(y=y, x=x)
        x = points(x)
        codes, classes = labels(y, len(x), n_groups)
        self._check_shape(len(classes), x.shape[1])
        statistics = Statistics.of(x, codes, len(classes))
        if not checks.is_traced(statistics):
            self._check_sample(statistics, classes)
        model = self._estimate(statistics, namespace(statistics))
        return dataclasses.replace(model, classes=classes)

    def predict(self, model: Model, x: ArrayLike) -> AnyArray:
        """The label of each point. `x` has shape (..., d), and the result has shape (...).

        A tie goes to the first of `model.classes`. Under a trace, the labels must be numbers, and a
        NaN in the point or the model gives −1, or one less than the least label if that is lower.

        >>> classifier = NearestMean()
        >>> model = classifier.fit([[0.0], [2.0], [7.0]], ["low", "low", "high"])
        >>> classifier.predict(model, [[3.0], [5.0]]).tolist()
        ['low', 'high']
        """
        if not isinstance(model, Model):
            raise InputTypeError(f"model must be what fit returned, got a {type(model).__name__}")
        values, _ = scores(model, x)
        xp, best = namespace(values), values.argmax(axis=-1)
        classes = model.classes or tuple(range(values.shape[-1]))
        undecided = ~xp.isfinite(values.max(axis=-1))
        if xp is not np:
            if any(isinstance(label, str) for label in classes):
                raise InputTypeError(f"a trace cannot hold the labels {classes}: fit with numbers")
            return xp.asarray([*classes, min(-1, min(classes) - 1)])[xp.where(undecided, -1, best)]
        if undecided.any():
            raise InputError("model gives no class a finite score: fit it again, on rescaled x")
        return np.asarray(classes, object if len(set(map(type, classes))) > 1 else None)[best]

    @abc.abstractmethod
    def _estimate(self, statistics: Statistics, xp: ModuleType) -> Model:
        """It must commute with rotations, for a simulation draws the statistics on few axes."""

    def _check_shape(self, n_groups: int, dim: int) -> None:
        """Refuse classes that the rule is not defined for."""

    def _check_sample(self, statistics: Statistics, classes: tuple[Hashable, ...]) -> None:
        """Refuse a sample that the rule cannot be estimated from."""

    def _least_points(self, n_groups: int, balanced: bool) -> int:
        """The least `n_train` that can be simulated."""
        return 1


class Bayes(Classifier):
    """Lemmas 28, 35 and 52: the class with the largest πₖ gₖ(x), under the true mixture.

    It learns nothing. `simulate` gives it the study's mixture; elsewhere, give it one. Its labels
    are the mixture's classes, from 0 to K − 1.

    >>> bayes = Bayes(Mixture.symmetric(dim=1, separation=1.0, weights=[0.9, 0.1]))
    >>> bayes.predict(bayes.fit(), [[-1.0], [-1.2]])
    array([0, 1])
    """

    mixture: Mixture | None = static(None)

    def __post_init__(self) -> None:
        if not isinstance(self.mixture, Mixture | None):
            raise InputTypeError(f"mixture must be a Mixture, got {self.mixture!r}")

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, n_groups: int | None = None
    ) -> Model:
        """The true mixture as a model. The sample may be left out: it is only checked."""
        k = self._known().n_groups
        if x is None or y is None:
            return dataclasses.replace(self._known()._model(), classes=tuple(range(k)))
        return super().fit(x, y, k if n_groups is None else n_groups)

    def __repr__(self) -> str:
        return "Bayes()" if self.mixture is None else super().__repr__()

    def _known(self) -> Mixture:
        if self.mixture is None:
            raise InputError("outside simulate, Bayes needs the true law: write Bayes(mixture)")
        return self.mixture

    def _estimate(self, statistics: Statistics, xp: ModuleType) -> Model:
        return self._known()._model()

    def _check_shape(self, n_groups: int, dim: int) -> None:
        if self.mixture is not None and self.mixture.centers.shape != (n_groups, dim):
            raise InputError(
                f"Bayes has a mixture of {self.mixture.n_groups} classes and {self.mixture.dim} "
                f"features, but there are {n_groups} and {dim}: give it the mixture of these points"
            )


class SymmetricPlugIn(Classifier):
    """Lemma 30: sign⟨x, Δ̂⟩ with Δ̂ = Σ Yᵢ Xᵢ/n, where Y is +1 in one class and −1 in the other.

    It is made for two centres ±Δ, on either side of the origin.

    >>> SymmetricPlugIn().fit([[3.0], [-1.0]], [0, 1]).centers.tolist()
    [[2.0], [-2.0]]
    """

    def _estimate(self, statistics: Statistics, xp: ModuleType) -> Model:
        counts, origin = statistics.counts, statistics.origin
        sums = counts[:, None] * (statistics.means - origin)
        direction = (sums[0] - sums[1]) / counts.sum()
        ones = xp.ones_like(counts)
        return Model(xp.stack([origin + direction, origin - direction]), ones, ones / 2)

    def _check_shape(self, n_groups: int, dim: int) -> None:
        if n_groups != 2:
            raise InputError(f"SymmetricPlugIn needs 2 classes, got {n_groups}: use NearestMean")


class NearestMean(Classifier):
    """Theorems 34 and 38: the class whose sample mean is nearest, among those that have a point.

    >>> NearestMean().fit([[0.0, 1.0], [2.0, 1.0], [7.0, 0.0]], [0, 0, 1]).centers.tolist()
    [[1.0, 1.0], [7.0, 0.0]]
    """

    def _estimate(self, statistics: Statistics, xp: ModuleType) -> Model:
        seen = xp.minimum(statistics.counts, 1)
        return Model(statistics.means, xp.ones_like(seen), seen / seen.sum())

    def _least_points(self, n_groups: int, balanced: bool) -> int:
        return n_groups if balanced else 1


class GaussianMLE(Classifier):
    """Lemmas 53 and 54: the class with the largest π̂ₖ ĝₖ(x), at the greatest likelihood.

    With Nₖ points in class k, π̂ₖ = Nₖ/n, θ̂ₖ is their mean, and σ̂ₖ² = Σ ‖Xᵢ − θ̂ₖ‖²/(d Nₖ).
    `fit` refuses a class whose points are all alike, as a single one is. Under a trace and in a
    simulation, such a class gets the weight 0.

    >>> GaussianMLE().fit([[0.0], [2.0], [7.0], [8.0], [9.0]], [0, 0, 1, 1, 1]).weights
    array([0.4, 0.6])
    """

    _fits_variances: ClassVar[bool] = True

    def _estimate(self, statistics: Statistics, xp: ModuleType) -> Model:
        counts, scatter = statistics.counts, statistics.scatter
        variances = scatter / (statistics.dim * xp.maximum(counts, 1))
        weights = xp.where(scatter == 0, 0, counts / counts.sum())
        return Model(statistics.means, xp.where(scatter == 0, 1, variances), weights)

    def _check_sample(self, statistics: Statistics, classes: tuple[Hashable, ...]) -> None:
        for label, count, scatter in zip(
            classes, statistics.counts, statistics.scatter, strict=True
        ):
            if count > 0 and scatter == 0:
                raise InputError(
                    f"class {label!r} of y has no two distinct points, so its variance cannot be "
                    "estimated: add points, or use NearestMean"
                )

    def _least_points(self, n_groups: int, balanced: bool) -> int:
        # Two in each class; or, if chance decides, surely two in one of them.
        return 2 * n_groups if balanced else n_groups + 1
