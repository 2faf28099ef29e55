"""`simulate`: check a classification study, run it, and gather its fields."""

import reprlib
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from jaxbandit import _checks, montecarlo
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit._files import PathLike
from jaxbandit._named import named
from jaxbandit._types import DeviceLike
from jaxbandit._users_code import refuse_overrides
from jaxbandit.classification._classifiers import Bayes, Classifier
from jaxbandit.classification._draws import Frame
from jaxbandit.classification._exact import exact_risk
from jaxbandit.classification._job import RiskJob
from jaxbandit.classification._mixture import Mixture
from jaxbandit.classification._result import ClassificationResult
from jaxbandit.results import provenance

_MOST_POINTS = 10**12
_MOST_CLASSES = 200  # a run costs K³, and must end soon enough for Ctrl-C
_FARTHEST = 1e12  # in sigmas: beyond it, float64 no longer resolves the noise


def simulate(
    mixture: Mixture,
    classifiers: Classifier | Iterable[Classifier] | Mapping[str, Classifier],
    n_train: ArrayLike,
    runs: int = 10_000,
    seed: int = 0,
    *,
    balanced: bool = True,
    workers: int | None = None,
    device: DeviceLike = None,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> ClassificationResult:
    """Estimate each classifier's risk P(prediction ≠ class) after `n_train` points of `mixture`.

    A run draws the sufficient statistics of a sample, fits, and integrates over the new point. Its
    cost depends on the number of classes, but not on `n_train` or the dimension.

    Args:
        classifiers: One classifier, a list (named by their reprs) or a dict.
        n_train: One size or a list of them, each the total over the classes, up to 10¹².
        balanced: The classes share `n_train` equally, whatever their weights, and the first ones
            take any remainder. If False, each point's class is drawn from the weights.
        workers, device, executor, checkpoint, progress: As for `jaxbandit.simulate`.

    >>> from jaxbandit.classification import SymmetricPlugIn
    >>> mixture = Mixture.symmetric(dim=5, separation=1.0)
    >>> result = simulate(mixture, {"plug-in": SymmetricPlugIn()}, n_train=[20, 200])
    >>> result.risk.dims, result.risk.values.round(2).tolist()
    (('classifier', 'n_train'), [[0.18, 0.16]])
    """
    _check_mixture(mixture)
    chosen: dict[str, Classifier] = named("classifiers", classifiers, Classifier)
    sizes, balanced = _sizes(n_train), _checks.flag("balanced", balanced)
    for classifier in chosen.values():
        _check_classifier(classifier, mixture, min(sizes), balanced)
    plan = montecarlo.Plan(runs, seed, workers, device, executor, checkpoint, progress)
    montecarlo.require_memory(
        8 * plan.runs * (2 * len(chosen) * len(sizes) + 1),
        f"The result (runs={plan.runs:,}, {len(sizes):,} values of n_train)",
        "lower runs, or give fewer values of n_train",
    )

    frame = Frame.of(mixture)
    learners = [None if isinstance(each, Bayes) else each for each in chosen.values()]
    outcomes = montecarlo.run([RiskJob(each, frame, sizes, balanced) for each in learners], plan)

    moments = [outcome.moments["risk"] for outcome in outcomes]
    run_risk = np.stack([outcome.kept.pop("risk") for outcome in outcomes])
    exact = [exact_risk(mixture, each, sizes, balanced) for each in chosen.values()]
    curve = "classifier", "n_train"
    data = xr.Dataset(
        {
            "risk": (curve, [each.mean for each in moments], {"long_name": "mean risk"}),
            "risk_se": (curve, [each.standard_error for each in moments]),
            "exact_risk": (curve, exact),
            "device": ("classifier", [outcome.backend for outcome in outcomes]),
            "run_risk": ((*curve, "run"), run_risk),
        },
        {"classifier": list(chosen), "n_train": list(sizes), "run": np.arange(plan.runs)},
    )
    maker, arguments = mixture._recipe()
    parameters = {
        "mixture": {"type": maker, "arguments": arguments},
        "classifiers": chosen,
        "n_train": sizes,
        "balanced": balanced,
    }
    data.attrs = provenance(ClassificationResult._study, plan, outcomes, "statistics", parameters)
    data.attrs |= {"n_groups": mixture.n_groups, "dim": mixture.dim}
    return ClassificationResult(data)


def _check_mixture(mixture: Mixture) -> None:
    if not isinstance(mixture, Mixture):
        raise InputTypeError(
            "mixture must be a Mixture, such as Mixture.symmetric(dim, separation), "
            f"got {reprlib.repr(mixture)}"
        )
    refuse_overrides(mixture, "a simulation draws from the Gaussian law of its arguments")
    if mixture.n_groups > _MOST_CLASSES:
        raise InputError(f"mixture has {mixture.n_groups} classes: give at most {_MOST_CLASSES}")
    span = max(mixture._distances.max(), mixture._sigmas.max()) / mixture._sigmas.min()
    if span > _FARTHEST:
        raise InputError(
            f"mixture spans {span:.3g} times its least sigma, and float64 resolves "
            f"{_FARTHEST:g}: raise sigma, or bring the centres closer"
        )


def _sizes(n_train: ArrayLike) -> tuple[int, ...]:
    """In the order given, each once."""
    if _checks.is_single(n_train):
        return (_checks.integer("n_train", n_train, most=_MOST_POINTS),)
    sizes = _checks.integers("n_train", _checks.vector("n_train", n_train), 1, _MOST_POINTS)
    return tuple(dict.fromkeys(sizes.tolist()))


def _check_classifier(classifier: Classifier, mixture: Mixture, n: int, balanced: bool) -> None:
    reason = "a simulation draws no points, only the statistics of a sample. Call them yourself"
    refuse_overrides(classifier, reason)
    classifier._check_shape(mixture.n_groups, mixture.dim)
    if n < (least := classifier._least_points(mixture.n_groups, balanced)):
        raise InputError(
            f"{classifier!r} needs n_train of at least {least} for {mixture.n_groups} classes, "
            f"got {n}: raise it"
        )
    own = classifier.mixture if isinstance(classifier, Bayes) else None
    if own is not None and not all(
        np.array_equal(getattr(own, name), getattr(mixture, name))
        for name in ("centers", "sigma", "weights")
    ):
        raise InputError("classifiers holds the Bayes rule of another mixture: write Bayes()")
