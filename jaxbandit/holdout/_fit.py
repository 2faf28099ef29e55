"""The whole pipeline: split, train a grid of candidates, select, and test the choice."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxbandit import _checks
from jaxbandit._errors import InputError, warn
from jaxbandit.holdout._fitted import Fit, Scaler, feature_matrix
from jaxbandit.holdout._losses import Column, Matrix
from jaxbandit.holdout._predictions import encoded_labels
from jaxbandit.holdout._select import select
from jaxbandit.holdout._training import Layers, logits, trained
from jaxbandit.montecarlo import require_memory

_MODELS = ("logistic", "mlp")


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
    rates = [_checks.positive("learning_rates", r) for r in _grid("learning_rates", learning_rates)]
    settings = [(rate, decay) for rate in rates for decay in _grid("weight_decays", weight_decays)]
    stops = _checks.integers("epochs", _grid("epochs", epochs)).tolist()
    hidden = _checks.integer("hidden", hidden)
    batch_size = _checks.integer("batch_size", batch_size)
    seed = _checks.seed(seed)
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
    return [_checks.choice("models", kind, _MODELS) for kind in dict.fromkeys(given)]


def _grid(name: str, values: ArrayLike) -> list[float]:
    return np.unique(_checks.vector(name, _checks.listed(values), 0, 1e30)).tolist()


def _split(
    n: int, validation: float, test: float, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Not stratified: the bounds need validation examples that are independent draws."""
    held = round(n * _checks.fraction("validation", validation))
    unseen = round(n * _checks.real("test", test, 0, 1))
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
