"""What a log is evaluated with: a fixed target policy, and a model of the reward."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from jaxbandit._core import checks
from jaxbandit._core.checks import Floats
from jaxbandit._core.errors import InputError, InputTypeError
from jaxbandit._core.parameters import Parameters
from jaxbandit._data import Codes, Features, labels_of, plain
from jaxbandit._engine.machine import require_memory
from jaxbandit._studies.logs.rows import Rows

Given: TypeAlias = str | int | ArrayLike | Mapping[Any, float] | pd.Series | pd.DataFrame
_ROUNDING = 1e-4  # of a row's sum
_RIDGE = 1.0  # rows' worth of the overall mean
_BLOCK = 2**22  # numbers


class Target(NamedTuple):
    """The `chosen` arm of each record, or `chances`, of shape (records, K) or (1, K)."""

    chosen: Codes | None = None
    chances: Floats | None = None

    def chances_of(self, arms: Codes) -> Floats:
        """Of one arm in each row."""
        if self.chances is None:
            return np.array(self.chosen == arms, float)
        return at_arms(self.chances, arms)

    def expected(self, table: Floats) -> Floats:
        """Σₐ π(a) table[row, a], for a table of shape (rows, K) or (1, K)."""
        if self.chances is None:
            assert self.chosen is not None
            return at_arms(table, self.chosen)
        return np.einsum("...k,...k->...", self.chances, table)


def at_arms(table: Floats, arms: Codes) -> Floats:
    return table[np.arange(len(table)), arms]


def as_target(name: str, given: Any, rows: Rows) -> Target:
    size, n_arms = len(rows.index), len(rows.arms)
    if isinstance(given, Parameters) or callable(given):
        raise InputTypeError(
            f"{name} must be a fixed rule's arms or probabilities, got {given!r}. For a policy "
            "that learns, use replay."
        )
    nested = given if isinstance(given, list | tuple) else ()
    if len({len(each) if isinstance(each, list | tuple) else 0 for each in nested}) > 1:
        raise InputError(f"{name} has rows of different lengths: give a chance for each arm")
    if np.ndim(given) == 1 and len(given) != size and any(isinstance(x, str) for x in given):
        raise InputError(f"{name} has {len(given):,} arms: give one for each of the {size:,} rows")
    if given is None or (np.ndim(given) == 0 and not isinstance(given, Mapping)):
        return Target(np.repeat(_places(name, [np.asarray(given).item()], rows), len(rows.origins)))
    is_by_arm = isinstance(given, Mapping) or np.ndim(given) != 1 or len(given) != size
    if not is_by_arm and size == n_arms:
        is_by_arm = np.asarray(given).dtype.kind == "f"
    if not is_by_arm:
        return Target(_places(name, _aligned(name, given, rows), rows)[rows.origins])
    chances = by_arm(name, given, rows, missing=0.0)
    sums = checks.array(name, chances, least=0).sum(axis=1)
    if (wrong := np.abs(sums - 1) > _ROUNDING).any():
        where = f" for {rows.locate(rows.origins[wrong.argmax()])}" if len(sums) > 1 else ""
        raise InputError(
            f"{name} adds up to {sums[wrong][0]:g}{where}. Give probabilities of the {n_arms:,} "
            f"arms that sum to 1, or an arm for each of the {size:,} rows."
        )
    return Target(chances=chances / sums[:, None])


def by_arm(name: str, given: Any, rows: Rows, missing: float | None = None) -> Floats:
    """Shape (records, K) or (1, K). An arm that named values leave out gets the `missing` one."""
    size, n_arms = len(rows.index), len(rows.arms)
    if isinstance(given, Mapping | pd.Series):
        given = pd.Series(given).to_frame().T
    elif isinstance(given, pd.DataFrame):
        given = _aligned(name, given, rows)
    table = np.atleast_2d(checks.array(name, given))
    if isinstance(given, pd.DataFrame):
        is_needed = table.any(axis=0) | (missing is None)  # an arm with no chance may be any arm
        table, places = table[:, is_needed], _places(name, given.columns[is_needed], rows)
        if len(set(places)) < len(places):
            raise InputError(f"{name} names an arm twice: give each one once")
        if missing is None and len(places) < n_arms:
            lacking = rows.arms[np.setdiff1d(np.arange(n_arms), places)[0]]
            raise InputError(f"{name} has no value for arm {lacking!r}: add one")
        named, table = table, np.full((len(table), n_arms), missing or 0.0)
        table[:, places] = named
    if table.shape not in ((1, n_arms), (size, n_arms)):
        raise InputError(
            f"{name} has shape {np.shape(given)}, and the log has {size:,} rows and {n_arms:,} "
            f"arms: give shape ({n_arms},) or ({size}, {n_arms}), with the arms as in log.arms"
        )
    return table if len(table) == 1 or rows.columns.trials is None else table[rows.origins]


def _aligned(name: str, given: Any, rows: Rows) -> Any:
    """Rows are paired by position, so a pandas index must not have been reordered."""
    checks.same_order(**{name: given, "the log": pd.Series(0, rows.index)})
    return given


def _places(name: str, labels: ArrayLike, rows: Rows) -> Codes:
    codes, texts = labels_of(labels)
    known = {str(arm): place for place, arm in enumerate(rows.arms)}
    by_code = [known.get(text, known.get(plain(text), -1)) for text in texts]
    places = np.array(by_code, np.intp)[codes]
    if (places < 0).any():
        row = int((places < 0).argmax())
        where = f" for {rows.locate(row)}" if len(codes) == len(rows.index) else ""
        if not texts[codes[row]]:
            raise InputError(f"{name} has no arm{where}: give one")
        raise InputError(
            f"{name} has the arm {texts[codes[row]]!r}{where}, which the log never chose, and so "
            f"cannot judge. {checks.alternatives(texts[codes[row]], rows.arms)}"
        )
    return places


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
    return TableModel(checks.array("The regressor's predictions", table))


def _predictions(fitted: Regressor, features: Floats) -> Floats:
    if hasattr(fitted, "predict_proba") and hasattr(fitted, "classes_"):
        return fitted.predict_proba(features) @ fitted.classes_
    return np.ravel(fitted.predict(features))


def _means_of_other_folds(rows: Rows) -> Floats:
    sums, sizes = (np.bincount(rows.folds, rows.repeats * x) for x in (rows.rewards, 1))
    return (sums.sum() - sums) / np.maximum(sizes.sum() - sizes, 1)
