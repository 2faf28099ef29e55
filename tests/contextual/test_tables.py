"""From a table to features."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxbandit.contextual import Labelled, from_table
from tests.support import shared_data

CLEAN = "kind,weight,colour\n10,1000.5,red\n9,1001.5,blue\n10,999.5,\n"
FEATURES = [[0.5, 0, 0, 1], [1, 0, 1, 0], [0, 1, 0, 0]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Orchard survey\n\n" + CLEAN.replace("\n", "\r\n\r\n").replace("kind", "KIND"),
        CLEAN.replace(",", ";").replace(".", ","),
    ],
)
def test_a_file_as_people_save_it(text, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    world = from_table(tmp_path / "t.csv", label="kind")
    assert (world.names, world.features.tolist()) == ((9, 10), FEATURES)
    assert world.columns == ("weight", "colour=", "colour=blue", "colour=red")
    assert np.allclose(world.means, [1 / 3, 2 / 3])


def test_the_real_tables_have_their_usual_features():
    mushroom = from_table(shared_data("mushroom.csv"), label="class")
    assert (mushroom.dim, set(mushroom.features.sum(axis=1))) == (117, {22})
    assert np.allclose(mushroom.means, np.array([4208, 3916]) / 8124)
    pixels = pd.read_csv(shared_data("digits.csv"))
    expected = np.column_stack([np.ones(len(pixels)), pixels.iloc[:, :64] / 16])
    assert np.array_equal(from_table(pixels, "digit", scale=16).features, expected)
    prepared = pd.DataFrame(expected).assign(digit=pixels.digit)
    assert np.array_equal(from_table(prepared, "digit").features, expected)


@given(st.floats(2, 1e9), st.floats(1e-3, 1e6))
def test_the_unit_and_origin_of_a_column_do_not_matter(origin, unit):
    frame = pd.DataFrame({"x": origin + unit * np.array([0, 4, 1]), "y": list("aab")})
    assert np.allclose(from_table(frame, "y").features, [[1, 0], [1, 1], [1, 0.25]], atol=1e-3)


def test_what_is_no_feature_is_named():
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=40)
    frame = pd.DataFrame({"y": label, "user_id": rng.permutation(40), "x": rng.random(40)})
    frame = frame.assign(answer=np.where(label, "cat", "dog"), zone=rng.integers(3, size=40))
    frame.loc[3, "x"] = frame.loc[5, "y"] = np.nan
    with pytest.warns(UserWarning, match=".") as caught:
        world = from_table(frame, "y", categories="zone", ignore="answer")
    said = " ".join(str(each.message) for each in caught)
    for part in ("'user_id' (an identifier)", "row 3, column 'x'", "row 5 "):
        assert part in said
    assert world.columns == ("x", "zone=0", "zone=1", "zone=2")
    whole = frame.dropna()
    with pytest.raises(ValueError, match="'answer' gives 'y' away"):
        from_table(whole, "y", ignore="user_id")
    with pytest.warns(UserWarning, match="'answer' gives 'y' away"):
        assert from_table(whole, "y", features="answer").columns == ("answer=cat", "answer=dog")
    assert from_table(whole, "y", ignore=["answer", "user_id"]).columns == ("constant", "x", "zone")
    assert from_table(whole, "y", features=["user_id"]).columns == ("constant", "user_id")


STEPS = np.arange(90) % 30
PLAIN = pd.DataFrame({"x": np.sin(STEPS), "y": STEPS % 2})


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        (pd.Series([f"u{i}" for i in STEPS], name="user_id"), "an identifier"),
        (pd.Series([f"u{i % 80}" for i in range(90)], name="email"), "nearly every row"),
        (pd.Series(pd.to_datetime(STEPS, unit="D"), name="when"), "a time"),
        (pd.Series([f"{i + 1}/3/2024" for i in STEPS], name="when"), "a time"),
        (PLAIN[["x", "x"]].add_prefix("twin_"), "the name of 2 columns"),
    ],
)
def test_a_column_is_left_out_aloud(more, reason):
    with pytest.warns(UserWarning, match=reason):
        assert from_table(pd.concat([PLAIN, more], axis=1), "y").columns == ("constant", "x")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": np.where(STEPS < 6, "?", STEPS.astype(str))}, r"text such as '\?'"),
        ({"x": [f"{i} kg" for i in STEPS]}, "text such as '0 kg'"),
        ({"y": np.arange(90) / 7}, "90 values in 90 rows"),
    ],
)
def test_amounts_that_are_read_as_names_are_named(changes, message):
    with pytest.warns(UserWarning, match=message):
        from_table(PLAIN.assign(**changes), "y")


@pytest.mark.parametrize("word", ["Total", "NA"])
def test_a_total_or_a_missing_label_is_no_class(word):
    with pytest.warns(UserWarning, match="row 89"):
        assert from_table(PLAIN.assign(y=[*PLAIN.y[:-1], word]), "y").names == (0, 1)


def test_a_tiny_column_is_scaled_up():
    assert np.ptp(from_table(PLAIN.assign(x=1e-5 * PLAIN.x), "y").features[:, 1]) == 1


FRAME = pd.DataFrame({"x": [1, 2, 3], "y": list("aab")})
MANY = pd.DataFrame({"x": [f"v{i // 2}" for i in range(5000)], "y": [0, 1] * 2500})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_table(FRAME, "y", features=["x", "y"]), "two purposes"),
        (lambda: from_table(FRAME, "y", ignore="x"), "no column of features"),
        (lambda: from_table(FRAME, "y", categories="z"), "no column 'z'"),
        (lambda: from_table(FRAME[:2], "y"), "takes 2 to 1,000 classes"),
        (lambda: from_table(MANY, "y"), "'x' alone makes 2,500"),
        (lambda: from_table(FRAME, "y", payoffs={"go": {"a": 1}}), "no reward for class 'b'"),
        (lambda: Labelled(np.eye(3), [0, 1]), "one label for each"),
        (lambda: Labelled(np.eye(2), [0, None]), r"labels\[1\] is empty"),
    ],
)
def test_bad_tables_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("typed", ["RED", "red.", "ｒｅｄ"])
def test_a_level_that_is_typed_in_two_ways_is_named(typed):
    rows = pd.DataFrame({"kind": [1, 2, 1], "colour": ["red", "blue", typed]})
    with pytest.warns(UserWarning, match="column 'colour'.*differ only in case"):
        assert from_table(rows, "kind").dim == 3
