"""`simulate`: check a classification study, run it, and set it beside the exact risks."""

import reprlib
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy import special

from jaxbandit import theory
from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.files import PathLike
from jaxbandit._core.parameters import named
from jaxbandit._core.types import DeviceLike
from jaxbandit._core.users_code import refuse_overrides
from jaxbandit._engine import runner
from jaxbandit._engine.machine import require_memory
from jaxbandit._engine.runner import Plan
from jaxbandit._results import Result, interval, provenance, spread_note, style
from jaxbandit.classification._classifiers import Bayes, Classifier, NearestMean, SymmetricPlugIn
from jaxbandit.classification._draws import Frame
from jaxbandit.classification._job import RiskJob
from jaxbandit.classification._mixture import Mixture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 10**12
_MOST_CLASSES = 200  # a run costs K³, and must end soon enough for Ctrl-C
_FARTHEST = 1e12  # in sigmas: beyond it, float64 no longer resolves the noise


class ClassificationResult(Result):
    """What `classification.simulate` returns. Each field is an `xarray.DataArray`.

    | field | dims | meaning |
    |---|---|---|
    | `risk`, `risk_se` | classifier, n_train | chance of misplacing a new point; standard error |
    | `exact_risk` | classifier, n_train | the same from a formula, or NaN if none is known |
    | `device` | classifier | where it ran: "cpu" or "gpu" |
    | `run_risk` | classifier, n_train, run | an unbiased estimate of the risk of each run's model |

    `run_risk` is the model's very risk for two classes and a rule with a single variance.
    """

    _study = "classification"

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each classifier and `n_train`.

        The columns are `risk`, its `se`, its interval from `low` to `high`, the `exact` value if
        known, and a `note` if the interval is not to be trusted.
        """
        data, (low, high) = self.data, self._interval(level)
        columns = {
            "risk": data.risk,
            "se": data.risk_se,
            "low": low,
            "high": high,
            "exact": data.exact_risk,
        }
        table = xr.Dataset(columns).to_dataframe(["classifier", "n_train"])
        runs = data.run_risk.values.reshape(len(table), -1)
        return table.assign(note=list(map(_note, runs, table["exact"])))

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        level: float = 0.95,
        logy: bool = False,
        colors: style.Colors = None,
    ) -> "Axes":
        """Draw risk against `n_train`, with intervals and exact values, and return the axes."""
        logy, order = checks.flag("logy", logy), np.argsort(self.data["n_train"].values)
        sizes = self.data["n_train"].values[order]
        risk, exact, low, high = (
            field.values[:, order] for field in (self.risk, self.exact_risk, *self._interval(level))
        )
        title = f"Mean of {self.data.sizes['run']:,} runs, with {100 * level:g}% intervals"
        ax = style.axes(ax, "training points", "risk", title)
        looks, handles = style.looks(self.data["classifier"].values, colors), []
        for number, name in enumerate(self.data["classifier"].values):
            handles += ax.plot(sizes, risk[number], label=name, **style.marked(looks[number], "."))
            ax.vlines(sizes, low[number], high[number], color=looks[number]["color"])
        if (known := ~np.isnan(exact)).any():
            x = np.broadcast_to(sizes, exact.shape)[known]
            handles += ax.plot(
                x, exact[known], "o", color=style.ink(), alpha=0.7, fillstyle="none", label="exact"
            )
        style.log_scales(ax, True, logy)
        style.legend(ax, handles)
        return ax

    def _interval(self, level: float) -> tuple[xr.DataArray, xr.DataArray]:
        low, high = interval(self.risk, self.risk_se, self.data.sizes["run"], level)
        is_open = (self.risk_se != 0) | ~np.isclose(self.risk, self.exact_risk, rtol=1e-9, atol=0)
        return low.where(is_open, self.risk), high.where(is_open, self.risk)

    def _subject(self) -> str:
        attrs = self.data.attrs
        return f"Risk on {attrs['n_groups']:,} Gaussian classes in dimension {attrs['dim']:,}"


def _note(values: Floats, exact: float) -> str:
    if np.allclose(values, exact, rtol=1e-9, atol=0):
        return ""  # nothing was left to chance, as for the Bayes rule on two classes
    return spread_note(values, exact)


def exact_risk(
    mixture: Mixture, classifier: Classifier, n_train: tuple[int, ...], balanced: bool
) -> Floats:
    """At each `n_train`, or NaN where no formula is known."""
    n, exact = np.array(n_train), np.full(len(n_train), np.nan)
    sigma, centers, kind = mixture.sigma, mixture.centers, type(classifier)
    if not isinstance(sigma, float):
        return exact
    s = mixture.separation / sigma
    if kind is Bayes:
        exact[:] = _bayes_risk(mixture, s)
    elif kind is SymmetricPlugIn and np.array_equal(centers[0], -centers[1]):
        exact[:] = theory.plug_in_risk(s, n, mixture.dim)
    elif kind is NearestMean and balanced and mixture.n_groups == 2:
        exact[n % 2 == 0] = theory.nearest_mean_risk(s, n[n % 2 == 0], mixture.dim)
    return exact


def _bayes_risk(mixture: Mixture, s: float) -> float:
    weights, distances = mixture.weights, mixture._distances
    if s == 0 and not distances.any():
        return 1 - weights.max()
    if mixture.n_groups == 2:
        shifts = (np.log(weights) - np.log(weights[::-1])) / (2 * s)  # of the boundary
        return weights @ special.ndtr(-s - shifts)
    if np.ptp(weights) == 0 and np.ptp(distances) <= 1e-12 * distances.max():
        return theory.simplex_bayes_risk(s, mixture.n_groups)
    return np.nan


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
    sizes, balanced = _sizes(n_train), checks.flag("balanced", balanced)
    for classifier in chosen.values():
        _check_classifier(classifier, mixture, min(sizes), balanced)
    plan = Plan(runs, seed, workers, device, executor, checkpoint, progress)
    require_memory(
        8 * plan.runs * (2 * len(chosen) * len(sizes) + 1),
        f"The result (runs={plan.runs:,}, {len(sizes):,} values of n_train)",
        "lower runs, or give fewer values of n_train",
    )

    frame = Frame.of(mixture)
    learners = [None if isinstance(each, Bayes) else each for each in chosen.values()]
    outcomes = runner.run([RiskJob(each, frame, sizes, balanced) for each in learners], plan)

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
    if checks.is_single(n_train):
        return (checks.integer("n_train", n_train, most=_MOST_POINTS),)
    sizes = checks.integers("n_train", checks.vector("n_train", n_train), 1, _MOST_POINTS)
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
