"""The whole pipeline: split, train a grid of candidates, select, and test the choice."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, warn
from jaxbandit._engine.machine import require_memory
from jaxbandit._results import exact_interval
from jaxbandit._studies.selection.losses import Column, Matrix, as_numbers, encoded_labels
from jaxbandit._studies.selection.select import Selection, select
from jaxbandit.holdout._training import Layers, logits, trained

_MODELS = ("logistic", "mlp")


def feature_matrix(features: Matrix) -> Floats:
    return checks.array("features", as_numbers("features", features, "feature"))


class Scaler(NamedTuple):
    """Standardises in float64, so that the features' units cost float32 no digits."""

    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, features: Floats) -> "Scaler":
        shifted = features - features[0]  # a constant column becomes exactly 0
        size = np.abs(shifted).max(axis=0)
        unit = shifted / np.where(size > 0, size, 1)
        # A column that training never saw vary tells the model nothing, in any unit.
        scale = np.where(size > 0, size * unit.std(axis=0), np.inf)
        return cls(features[0] + size * unit.mean(axis=0), scale)

    def __call__(self, features: Floats) -> np.ndarray:
        return ((features - self.centre) / self.scale).clip(-1e15, 1e15).astype(np.float32)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """What `fit` returns.

    Attributes:
        selection: The choice on the validation part, with its bounds.
        candidates: A row for each: `model`, `learning_rate`, `weight_decay`, `epochs` and
            `validation_risk`.
        validation_losses: A data frame of 0–1 losses, for `race` or `Resampled`.
        parts: The rows of the data in each of "train", "validation" and "test".
        test_risk: The choice's share of errors on the test part, or NaN if there is none.
    """

    selection: Selection
    candidates: pd.DataFrame
    validation_losses: pd.DataFrame
    parts: dict[str, np.ndarray]
    test_risk: float
    _layers: Layers
    _scaler: Scaler
    _classes: np.ndarray
    _columns: list[Hashable] | None

    @property
    def best(self) -> str:
        """The name of the chosen candidate: its row in `candidates`."""
        return self.selection.best

    def test_interval(self, level: float = 0.95) -> tuple[float, float]:
        """Clopper and Pearson's interval for the choice's true risk, from the test part."""
        n = len(self.parts["test"])
        low, high = exact_interval(round(self.test_risk * n) if n else 0, n, level)
        return float(low), float(high)

    def predict(self, features: Matrix) -> np.ndarray:
        """The chosen model's classes, shape (examples,), for features as `fit` took them."""
        if self._columns is not None and isinstance(features, pd.DataFrame):
            if absent := [name for name in self._columns if name not in features.columns]:
                raise InputError(f"features lacks the column {absent[0]!r}, which fit was given")
            if features.columns.tolist() != self._columns:
                features = features[self._columns]
        values, width = feature_matrix(features), len(self._scaler.centre)
        if values.shape[1] != width:
            raise InputError(f"features has {values.shape[1]} columns: give the {width} of the fit")
        return self._classes[logits(self._layers, self._scaler(values)).argmax(axis=1)]

    def __repr__(self) -> str:
        text = (
            f"Chose {self.best} among {len(self.candidates):,} candidates\nValidation risk "
            f"{self.selection.risks.min():.4f} on {len(self.parts['validation']):,} examples"
        )
        if size := len(self.parts["test"]):
            interval = "95% interval {:.4f} to {:.4f}".format(*self.test_interval())
            text += f"\nTest risk {self.test_risk:.4f} on {size:,} examples, {interval}"
        return text


def fit(
    features: Matrix,
    labels: Column,
    *,
    models: str | Sequence[str] = _MODELS,
    learning_rates: ArrayLike = (1e-3, 1e-2, 1e-1),
    weight_decays: ArrayLike = (0.0, 0.1, 1.0),
    epochs: ArrayLike = (3, 10, 30),
    hidden: int = 64,
    batch_size: int = 64,
    validation: float = 0.2,
    test: float = 0.2,
    seed: int = 0,
) -> Fit:
    """Split the examples at random, train a grid of classifiers with AdamW, and choose one.

    Args:
        features: Numbers, shape (examples, features). They are standardised on the training part.
        labels: Classes, as numbers or text, shape (examples,).
        models: "logistic" for multinomial logistic regression, "mlp" for one layer of `hidden`
            ReLU units, or both.
        learning_rates, weight_decays, epochs: Each model is a candidate at every combination.
        validation, test: The shares of the examples to choose on, and to test the choice on.

    >>> x = np.random.default_rng(0).normal(size=(500, 2))
    >>> fitted = fit(x, np.where(x[:, 0] > 0, "east", "west"), models="logistic")
    >>> fitted.predict([[2.0, 0.0]]).tolist(), fitted.test_risk < 0.1
    (['east'], True)
    """
    values = feature_matrix(features)
    codes, classes = encoded_labels(labels, "features", features)
    _require_classes(classes)
    kinds = _models(models)
    rates = [checks.positive("learning_rates", r) for r in _grid("learning_rates", learning_rates)]
    settings = [(rate, decay) for rate in rates for decay in _grid("weight_decays", weight_decays)]
    stops = checks.integers("epochs", _grid("epochs", epochs)).tolist()
    hidden = checks.integer("hidden", hidden)
    batch_size = checks.integer("batch_size", batch_size)
    seed = checks.seed(seed)
    parts = _split(len(values), validation, test, np.random.default_rng(seed))
    inner = hidden if "mlp" in kinds else len(classes)
    per_setting = (values.shape[1] + len(classes) + min(batch_size, len(values))) * inner
    require_memory(
        len(settings) * (per_setting * (40 + 4 * len(stops)) + 48 * len(stops) * len(values))
        + 16 * len(values) * (inner + len(classes)),
        f"Training {len(settings):,} settings on {len(classes):,} classes",
        "lower hidden or batch_size, or make the grid smaller",
    )

    train, held, unseen = parts.values()
    scaler = Scaler.of(values[train])
    scaled = scaler(values)
    rows, networks, errors = {}, {}, {}
    for kind in kinds:
        for row, epoch, layers in trained(
            scaled[train],
            codes[train],
            widths=[values.shape[1], *[hidden] * (kind == "mlp"), len(classes)],
            settings=np.array(settings, np.float32),
            stops=stops,
            batch_size=batch_size,
            rng=np.random.default_rng([1 + _MODELS.index(kind), seed]),
        ):
            rate, decay = settings[row]
            name = f"{kind}(learning_rate={rate!r}, weight_decay={decay!r}, epochs={epoch})"
            rows[name], networks[name] = (kind, rate, decay, epoch), layers
            errors[name] = _errors(layers, scaled[held], codes[held])
    losses = _without_diverged(errors)

    table = pd.DataFrame(losses, index=held, dtype=np.float64)
    selection = select(table)
    columns = ["model", "learning_rate", "weight_decay", "epochs"]
    candidates = pd.DataFrame([rows[name] for name in losses], list(losses), columns)
    chosen = networks[selection.best]
    wrong = logits(chosen, scaled[unseen]).argmax(axis=1) != codes[unseen]
    return Fit(
        selection=selection,
        candidates=candidates.assign(validation_risk=selection.risks),
        validation_losses=table,
        parts=parts,
        test_risk=float(wrong.mean()) if len(unseen) else np.nan,
        _layers=chosen,
        _scaler=scaler,
        _classes=classes,
        _columns=features.columns.tolist() if isinstance(features, pd.DataFrame) else None,
    )


def _require_classes(classes: np.ndarray) -> None:
    if len(classes) < 2:
        raise InputError(f"labels are all {classes.tolist()[0]!r}: give at least two classes")
    if classes.dtype.kind == "f" and len(classes) > 20 and (classes % 1).any():
        raise InputError(f"labels has {len(classes):,} distinct measurements: give classes")


def _models(models: str | Sequence[str]) -> list[str]:
    given = [models] if isinstance(models, str) else list(models)
    if not given:
        raise InputError('models is empty: give "logistic", "mlp" or both')
    return [checks.choice("models", kind, _MODELS) for kind in dict.fromkeys(given)]


def _grid(name: str, values: ArrayLike) -> list[float]:
    return np.unique(checks.vector(name, checks.listed(values), 0, 1e30)).tolist()


def _split(
    n: int, validation: float, test: float, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Not stratified: the bounds need validation examples that are independent draws."""
    held = round(n * checks.fraction("validation", validation))
    unseen = round(n * checks.real("test", test, 0, 1))
    if held == 0 or held + unseen >= n or (test > 0 and unseen == 0):
        raise InputError(
            f"validation={validation!r} and test={test!r} leave a part of the {n:,} examples "
            "empty: change those shares, or give more examples"
        )
    pieces = np.split(rng.permutation(n), [n - held - unseen, n - unseen])
    return dict(zip(("train", "validation", "test"), map(np.sort, pieces), strict=True))


def _errors(layers: Layers, features: np.ndarray, codes: np.ndarray) -> np.ndarray | None:
    """None if training diverged."""
    with np.errstate(all="ignore"):
        scores = logits(layers, features)
    return scores.argmax(axis=1) != codes if np.isfinite(scores).all() else None


def _without_diverged(losses: Mapping[str, np.ndarray | None]) -> dict[str, np.ndarray]:
    diverged = [name for name, errors in losses.items() if errors is None]
    if len(diverged) == len(losses):
        raise InputError("Every candidate diverged: lower learning_rates or weight_decays")
    if diverged:
        message = f"Left out {len(diverged):,} candidates that diverged, such as {diverged[0]}."
        warn(message)
    return {name: errors for name, errors in losses.items() if errors is not None}
