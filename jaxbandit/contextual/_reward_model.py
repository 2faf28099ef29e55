"""A model of the reward, which never scores a row that it was fitted on."""

import copy
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from scipy import sparse

from jaxbandit import _checks
from jaxbandit._checks import Floats
from jaxbandit._errors import InputError, InputTypeError
from jaxbandit.contextual._features import Features
from jaxbandit.contextual._rows import Rows
from jaxbandit.contextual._target import Given, Target, at_arms, by_arm
from jaxbandit.montecarlo import require_memory
from jaxbandit.tables import Codes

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
    """Predictions of shape (records, K) or (1, K)."""

    table: Floats

    def predicted(self, target: Target, arms: Codes) -> Predicted:
        targeted = np.broadcast_to(target.expected(self.table), arms.shape)
        return Predicted(at_arms(self.table, arms), targeted)


class LinearModel(NamedTuple):
    """For each fold, a mean and each arm's coefficients, shape (K, d), from the other folds."""

    features: sparse.csr_array
    folds: Codes
    means: Floats
    coefficients: Floats

    def predicted(self, target: Target, arms: Codes) -> Predicted:
        if target.chances is None:
            assert target.chosen is not None
            return Predicted(self._at(arms), self._at(target.chosen))
        targeted = self.means[self.folds]
        for fold, theta in enumerate(self.coefficients):
            members = np.flatnonzero(self.folds == fold)
            if len(target.chances) == 1:
                targeted[members] += self.features[members] @ (target.chances[0] @ theta)
                continue
            for rows in np.array_split(members, 1 + len(members) * len(theta) // _BLOCK):
                targeted[rows] += (self.features[rows] @ theta.T * target.chances[rows]).sum(axis=1)
        return Predicted(self._at(arms), targeted)

    def _at(self, arms: Codes) -> Floats:
        entries = self.features.tocoo()
        theta = self.coefficients[self.folds[entries.row], arms[entries.row], entries.col]
        return self.means[self.folds] + np.bincount(entries.row, entries.data * theta, len(arms))


RewardModel = TableModel | LinearModel


def reward_model(given: Any, rows: Rows, features: Features | None) -> RewardModel:
    """From a user's predictions, from a regressor, or by default from ridge regression."""
    is_regressor = hasattr(given, "fit") and hasattr(given, "predict")
    if isinstance(given, type | str) or (callable(given) and not is_regressor):
        raise InputTypeError(
            f"model must be a regressor with fit and predict, such as Ridge() with its brackets, "
            f"or predictions for each arm, got {given!r}"
        )
    if given is not None and not is_regressor:
        return TableModel(by_arm("model", given, rows))
    if given is None:
        constant = sparse.csr_array(np.ones((len(rows.index), 1)))
        return _ridge(rows, (constant if features is None else features.matrix)[rows.origins])
    if features is None:
        raise InputError("A regressor needs features: give the log its context=[...] columns")
    return _cross_fitted(given, rows, features.values[rows.origins])


def _ridge(rows: Rows, features: sparse.csr_array) -> LinearModel:
    means, dim = _means_of_other_folds(rows), features.shape[1]
    require_memory(8 * len(means) * len(rows.arms) * dim, "The reward model", "use fewer features")
    coefficients = np.zeros((len(means), len(rows.arms), dim))
    for arm, members in enumerate(rows.of_each_arm):
        x, y, roots = features[members], rows.rewards[members], np.sqrt(rows.repeats[members])
        # An arm has no coefficient for a level that it never met.
        met = np.unique(x.indices)
        x = x[:, met].multiply(roots[:, None]).tocsr()
        x = x.toarray() if len(members) * len(met) <= _BLOCK else x
        for fold, mean in enumerate(means):
            others = rows.folds[members] != fold
            coefficients[fold, arm, met] = _solved(x[others], ((y - mean) * roots)[others])
    return LinearModel(features, rows.folds, means, coefficients)


def _solved(x: Floats | sparse.csr_array, y: Floats) -> Floats:
    """Ridge regression, by the smaller of its two systems of equations."""
    rows, dim = x.shape
    if rows < dim:
        return x.T @ np.linalg.solve(x @ x.T + _RIDGE * np.eye(rows), y)
    return np.linalg.solve(x.T @ x + _RIDGE * np.eye(dim), x.T @ y)


def _cross_fitted(regressor: Regressor, rows: Rows, features: Floats) -> TableModel:
    shape = len(features), len(rows.arms)
    require_memory(8 * shape[0] * shape[1], "The regressor's predictions", "use fewer rows")
    table = np.empty(shape)
    for fold, mean in enumerate(_means_of_other_folds(rows)):
        scored = rows.folds == fold
        for arm, members in enumerate(rows.of_each_arm):
            others = members[~scored[members]]
            rewards = rows.rewards[others]
            if len(set(rewards)) < 2:  # which some learners refuse
                table[scored, arm] = rewards[0] if len(rewards) else mean
                continue
            fitted = copy.deepcopy(regressor)
            weights = {} if rows.columns.trials is None else {"sample_weight": rows.repeats[others]}
            fitted.fit(features[others], rewards, **weights)
            table[scored, arm] = _predictions(fitted, features[scored])
    return TableModel(_checks.array("The regressor's predictions", table))


def _predictions(fitted: Regressor, features: Floats) -> Floats:
    if hasattr(fitted, "predict_proba") and hasattr(fitted, "classes_"):
        return fitted.predict_proba(features) @ fitted.classes_
    return np.ravel(fitted.predict(features))


def _means_of_other_folds(rows: Rows) -> Floats:
    sums, sizes = (np.bincount(rows.folds, rows.repeats * x) for x in (rows.rewards, 1))
    return (sums.sum() - sums) / np.maximum(sizes.sum() - sizes, 1)
