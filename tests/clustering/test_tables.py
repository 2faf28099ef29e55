import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxbandit import clustering
from jaxbandit.clustering import Assignment


def frame(**columns):
    return pd.DataFrame({"item": list("aaabbbccc"), "x": np.arange(9) / 4} | columns)


def test_columns_that_are_not_measurements_are_left_out():
    rows = frame(
        batch=np.repeat([4, 9, 4], 3),
        repeat=[2, 1, 3] * 3,
        row=np.arange(9),
        WellID=[5, 80, 13, 2, 44, 7, 90, 61, 30],
        note=list("uvwvwuwuv"),
        volts=5.0,
        patchy=[0.5] * 3 + [0.7] * 3 + [None] * 3,
        colonies=[12, 15, 12, 40, 31, 44, 3, 0, 3],
    )
    arms = clustering.from_table(rows, item="item")
    assert arms.features == ["x", "colonies"]
    assert arms.left_out == {
        "batch": "an identifier",
        "repeat": "a counter",
        "row": "a counter",
        "WellID": "an identifier",
        "note": "text",
        "volts": "constant",
        "patchy": "empty for some items",
    }
    assert arms.rows.std(axis=0) == pytest.approx(1)


def test_empty_cells_keep_the_items_mean_and_lose_no_item_silently():
    rows = frame(y=[1.0, None, 2, 5, 5, 5, None, None, None])
    with pytest.warns(UserWarning, match="Filled 1 empty cell|nothing of item 'c'") as caught:
        arms = clustering.from_table(rows, item="item", features=["x", "y"], standardize=False)
    assert len(caught) == 2
    assert arms.means.tolist() == [[0.25, 1.5], [1, 5]]
    assert arms.unusable == ["c"]


def test_true_groups_are_needed_to_simulate_and_must_be_consistent():
    with pytest.raises(ValueError, match="group="):
        clustering.simulate(clustering.from_table(frame(), item="item"), clustering.SymmetricPair())
    with pytest.raises(ValueError, match=r"row 1, column 'g'.*first row"):
        clustering.from_table(frame(g=list("uvuuuuvvv")), item="item", group="g")
    arms = clustering.from_table(frame(g=list("vvvuuuvvv")), item="item", group="g")
    assert arms.labels.tolist() == [1, 0, 1]
    result = clustering.simulate(arms, clustering.KnownCenters(30), runs=4)
    assert result.parameters["arms"]["features"] == ["x"]


def test_a_word_among_numbers_is_named():
    rows = pd.DataFrame(
        {"item": list("ab") * 10, "x": ["1.5"] * 19 + ["l.5"], "y": np.arange(20) / 3}
    )
    with pytest.raises(ValueError, match="row 19, column 'x'"):
        clustering.from_table(rows, item="item")


def test_values_below_a_limit_are_named_however_many():
    with pytest.raises(ValueError, match=r"row 0, column 'y': '<0.5'"):
        clustering.from_table(frame(y=["<0.5"] * 6 + ["3", "4", "5"]), item="item")


def test_margins_and_errors_by_hand():
    means = np.array([-3.0, -1, 1, 3]) + np.array([-2, -2, 2, 2])
    rows = pd.DataFrame({"item": list("abcd") * 2, "x": np.concatenate([means - 0.5, means + 0.5])})
    found = clustering.assign(clustering.from_table(rows, item="item"), 2)
    assert found.labels.tolist() == [0, 0, 1, 1]
    assert found.margins == pytest.approx(np.abs(means) / 2**0.5)  # the spread is √2
    assert found.errors == pytest.approx(0.5 / 2**0.5)
    assert found.noise_share == pytest.approx(1 / 8)


def assignment(margins, errors, counts):
    zeros = np.zeros(len(counts), int)
    return Assignment(list(zeros), zeros, zeros, *map(np.array, (margins, errors, counts)), 0.5)


def test_measurements_go_where_they_could_change_something():
    # The first is nearest the boundary, but so well measured that it will stay on its side.
    found = assignment([0.1, 0.5, 3.0], [0.01, 0.5, 0.5], [1000, 2, 2])
    assert found.next(10).tolist() == [0, 10, 0]
    assert found.expected_changes() == pytest.approx(0.158655, abs=1e-5)


@given(
    st.lists(st.tuples(st.floats(0, 1e3), st.floats(0, 10), st.integers(1, 50)), min_size=2),
    st.integers(1, 10**9),
)
def test_the_next_budget_is_shared_out_exactly(items, budget):
    shares = assignment(*zip(*items, strict=True)).next(budget)
    assert shares.sum() == budget
    assert shares.min() >= 0


@pytest.fixture
def vials():
    rng = np.random.default_rng(0)
    level = np.repeat([1.0, 9.0] * 3, 3) + rng.normal(0, 0.1, 18).round(2)
    return pd.DataFrame({"vial": np.repeat(list("abcdef"), 3), "level": level})


def levels(frame):
    return clustering.from_table(frame, item="vial", standardize=False)


@pytest.mark.parametrize("code", [-999, 9999, -99.9])
def test_a_code_for_no_data_is_named_and_left_out(vials, code):
    right = vials.level[[3, 5]].mean()
    vials.loc[4, "level"] = code
    with pytest.warns(UserWarning, match="level|Filled") as caught:
        assert levels(vials).means[1, 0] == pytest.approx(right)
    assert f"column 'level': {code}, for vial 'b'" in str(caught[0].message)


def test_keys_and_times_are_no_features(vials):
    rising = np.arange(18) ** 2
    arms = levels(vials.assign(orderKey=rising % 7, taken=1.7e9 + 60 * rising, ticket=500 + rising))
    assert arms.left_out == {
        "orderKey": "an identifier",
        "taken": "a time",
        "ticket": "a serial number",
    }


@pytest.mark.parametrize(("name", "reduce"), [("Total", "sum"), ("", "sum"), ("Average", "mean")])
def test_a_total_is_no_item(vials, name, reduce):
    vials.loc[18] = name, vials.level.agg(reduce)
    with pytest.warns(UserWarning, match="totals at row 18"):
        assert levels(vials).n_arms == 6


@pytest.mark.parametrize("column", ["vial", "level"])
def test_a_spreadsheets_error_is_refused(vials, column):
    vials = vials.astype(object)
    vials.loc[[2, 7, 9], column] = "#DIV/0!"
    with pytest.raises(ValueError, match=f"row 2, column '{column}'"):
        levels(vials)


def test_lettered_replicates_are_no_long_table(recwarn):
    values = np.random.default_rng(0).normal(np.repeat(np.arange(20), 3))
    rows = pd.DataFrame({"item": np.arange(60) // 3, "kind": list("ABC") * 20, "value": values})
    clustering.from_table(rows, item="item")
    assert not recwarn.list
    with pytest.warns(UserWarning, match="--variable gene --value value"):
        clustering.from_table(rows.rename(columns={"kind": "gene"}), item="item")
