import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from jaxbandit import holdout
from jaxbandit.holdout._training import trained

POINTS = np.random.default_rng(0).normal(size=(400, 2))
CORNERS = np.where(POINTS.prod(axis=1) > 0, "same", "opposite")
GRID = {"learning_rates": [0.03, 0.1], "weight_decays": 0, "epochs": [1, 20], "hidden": 16}


@pytest.fixture(scope="module")
def corners():
    return holdout.fit(pd.DataFrame(POINTS, columns=["x", "y"]), CORNERS, **GRID)


def test_digits_are_learnt():
    features, labels = pytest.importorskip("sklearn.datasets").load_digits(return_X_y=True)
    fitted = holdout.fit(features, labels)
    test = fitted.parts["test"]
    errors = int((fitted.predict(features[test]) != labels[test]).sum())
    assert len(fitted.candidates) == 54
    assert fitted.test_risk == errors / len(test) < 0.05
    assert fitted.test_interval() == pytest.approx(stats.binomtest(errors, 359).proportion_ci())
    assert sorted(np.concatenate(list(fitted.parts.values()))) == list(range(len(labels)))


def test_only_the_network_learns_corners(corners):
    risks = corners.candidates.groupby("model").validation_risk.min()
    assert risks["mlp"] < 0.1 < 0.25 < risks["logistic"]
    assert corners.candidates.validation_risk.idxmin() == corners.best
    assert corners.predict(pd.DataFrame({"y": [1], "z": [0], "x": [-1]})).tolist() == ["opposite"]


def test_the_test_part_is_untouched(corners):
    features, labels, test = POINTS.copy(), CORNERS.copy(), corners.parts["test"]
    features[test], labels[test] = 1e6, "same"
    other = holdout.fit(features, labels, **GRID)
    pd.testing.assert_frame_equal(other.validation_losses, corners.validation_losses)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-200, 0), (1e200, 0)])
def test_units_do_not_matter(corners, scale, offset):
    fitted = holdout.fit(POINTS * scale + offset, CORNERS, **GRID)
    np.testing.assert_allclose(fitted.selection.risks, corners.selection.risks, atol=0.03)


def test_batched_training_is_plain_adamw():
    x, y = POINTS[:50].astype(np.float32), np.arange(50) % 3
    settings = np.array([[0.1, 0], [0.03, 2]], np.float32)
    options = {"widths": [2, 3], "stops": [2, 5], "batch_size": 50, "rng": np.random.default_rng(0)}
    found = list(trained(x, y, settings=settings, **options))
    assert len(found) == 4
    inputs = np.c_[x, np.ones(50)]
    for row, epochs, [(weights, biases)] in found:
        (rate, decay), (theta, first, second) = settings[row], np.zeros((3, 3, 3))
        for t in range(1, epochs + 1):
            slope = inputs.T @ (special.softmax(inputs @ theta, axis=1) - np.eye(3)[y]) / 50
            first, second = 0.9 * first + 0.1 * slope, 0.999 * second + 0.001 * slope**2
            step = first / (1 - 0.9**t) / (np.sqrt(second / (1 - 0.999**t)) + 1e-8)
            theta = theta - rate * (step + decay * theta * [[1], [1], [0]])
        np.testing.assert_allclose(np.r_[weights, [biases]], theta, atol=1e-4)


def test_diverged_candidates_are_left_out_aloud():
    with pytest.warns(UserWarning, match="diverged"):
        fitted = holdout.fit(POINTS, CORNERS, **GRID | {"weight_decays": 1e4})
    assert set(fitted.candidates.epochs) == {1}


@pytest.mark.parametrize(
    ("features", "labels", "options", "message"),
    [
        (POINTS, CORNERS[1:], {}, "400 rows"),
        (POINTS * [1, np.nan], CORNERS, {}, r"features\[0, 1\]"),
        (POINTS[:0], [], {}, "empty"),
        (POINTS, np.zeros(400), {}, "two classes"),
        (POINTS, POINTS[:, 0], {}, "give classes"),
        (POINTS, CORNERS, {"validation": 0.5, "test": 0.5}, "empty"),
        (POINTS, CORNERS, {"models": "tree"}, "logistic"),
        (POINTS, CORNERS, {"learning_rates": [0]}, "learning_rates"),
        (POINTS, CORNERS, {"hidden": 10**10}, "memory"),
    ],
)
def test_bad_input_is_refused(features, labels, options, message):
    with pytest.raises(ValueError, match=message):
        holdout.fit(features, labels, **options)
