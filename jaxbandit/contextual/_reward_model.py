"""A model of the reward, which never scores a row that it was fitted on."""

import copy
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit.contextual._names import Codes
from jaxbandit.contextual._rows import Rows
from jaxbandit.contextual._target import Given, Target, at_arms, by_arm
from jaxbandit.montecarlo import require_memory

_FOLDS = 5
_RIDGE = 1.0  # rows' worth of the overall mean
_BLOCK = 2**22  # numbers


class Regressor(Protocol):
    """In the style of scikit-learn."""

    def fit(self, features: Floats, rewards: Floats, /) -> object: ...

    def predict(self, features: Floats, /) -> Floats: ...


#: A user's `model`: a regressor, predictions for each arm, or None for the default.
GivenModel: TypeAlias = Regressor | Given | None


class Predicted(NamedTuple):
    """For each row: the model's reward for the logged arm, and its mean under the target."""

    logged: Floats
    targeted: Floats


class TableModel(NamedTuple):
    """Predictions of shape (rows, K) or (1, K)."""

    table: Floats

    def predicted(self, target: Target, arms: Codes) -> Predicted:
        targeted = np.broadcast_to(target.expected(self.table), arms.shape)
        return Predicted(at_arms(self.table, arms), targeted)


class LinearModel(NamedTuple):
    """For each fold, a mean and each arm's coefficients, shape (K, d), from the other folds."""

    features: Floats
    folds: Codes
    means: Floats
    coefficients: Floats

    def predicted(self, target: Target, arms: Codes) -> Predicted:
        logged, targeted = np.empty((2, len(arms)))
        for fold, (mean, theta) in enumerate(zip(self.means, self.coefficients, strict=True)):
            members = np.flatnonzero(self.folds == fold)
            for rows in np.array_split(members, 1 + len(members) * theta.shape[1] // _BLOCK):
                x = self.features[rows]
                logged[rows] = mean + (x * theta[arms[rows]]).sum(axis=1)
                targeted[rows] = mean + (x * target.averaged(theta, rows)).sum(axis=1)
        return Predicted(logged, targeted)


RewardModel = TableModel | LinearModel


def reward_model(given: Any, rows: Rows, features: Floats | None) -> RewardModel:
    """From a user's predictions, from a regressor, or by default from ridge regression."""
    is_regressor = hasattr(given, "fit") and hasattr(given, "predict")
    if isinstance(given, type | str) or (callable(given) and not is_regressor):
        raise TypeError(
            f"model must be a regressor with fit and predict, such as Ridge() with its brackets, "
            f"or predictions for each arm, got {given!r}"
        )
    if given is not None and not is_regressor:
        return TableModel(by_arm("model", given, rows))
    # At random, since rows in turn could fall in step with a rota of the arms.
    folds = np.random.default_rng(0).permutation(len(rows.places)) % min(_FOLDS, len(rows.places))
    if given is None:
        return _ridge(rows, np.ones((len(folds), 1)) if features is None else features, folds)
    if features is None:
        raise ValueError("A regressor needs features: give the log its context=[...] columns")
    return _cross_fitted(given, rows, features, folds)


def _ridge(rows: Rows, features: Floats, folds: Codes) -> LinearModel:
    n_folds, dim = folds.max() + 1, features.shape[1]
    require_memory(8 * n_folds * len(rows.arms) * dim, "The reward model", "use fewer features")
    means = _means_without(folds, rows.rewards)
    coefficients = np.empty((n_folds, len(rows.arms), dim))
    for arm, members in enumerate(rows.of_each_arm):
        x, y, own = features[members], rows.rewards[members], folds[members]
        for fold, mean in enumerate(means):
            others = x[own != fold]
            gram = others.T @ others + _RIDGE * np.eye(dim)
            coefficients[fold, arm] = np.linalg.solve(gram, (y[own != fold] - mean) @ others)
    return LinearModel(features, folds, means, coefficients)


def _cross_fitted(regressor: Regressor, rows: Rows, features: Floats, folds: Codes) -> TableModel:
    shape = len(folds), len(rows.arms)
    require_memory(8 * shape[0] * shape[1], "The regressor's predictions", "use fewer rows")
    table = np.empty(shape)
    for fold, mean in enumerate(_means_without(folds, rows.rewards)):
        scored = folds == fold
        for arm, members in enumerate(rows.of_each_arm):
            others = members[~scored[members]]
            rewards = rows.rewards[others]
            if len(set(rewards)) < 2:  # which some learners refuse
                table[scored, arm] = rewards[0] if len(rewards) else mean
                continue
            fitted = copy.deepcopy(regressor)
            fitted.fit(features[others], rewards)
            table[scored, arm] = _predictions(fitted, features[scored])
    return TableModel(_checks.array("The regressor's predictions", table))


def _predictions(fitted: Regressor, features: Floats) -> Floats:
    if hasattr(fitted, "predict_proba") and hasattr(fitted, "classes_"):
        return fitted.predict_proba(features) @ fitted.classes_
    return np.ravel(fitted.predict(features))


def _means_without(folds: Codes, rewards: Floats) -> Floats:
    return np.array([rewards[folds != fold].mean() for fold in range(folds.max() + 1)])
