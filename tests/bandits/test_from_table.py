import numpy as np
import pandas as pd
import pytest

from jaxbandit.bandits import from_table
from tests.support import shared_data

COUNTS = {"successes": "clicks", "trials": "impressions"}
NAKED = "The Advertisements You Read Every Day, Only Naked"


@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize(
    ("file", "columns", "n_arms", "best", "means"),
    [
        ("obd_random_men", {"arm": "item_id", "reward": "click"}, 34, "0", [0.014706, 0.014337]),
        (
            "california_wheat",
            {"arm": "gen", "reward": "yield"},
            211,
            "1888",
            [8819.652174, 8692.928571],
        ),
        ("upworthy_5_headlines", {"arm": "headline", **COUNTS}, 5, NAKED, [0.022155, 0.010484]),
        ("upworthy_14_packages", {"arm": "package", **COUNTS}, 14, "0", [0.038462, 0.037915]),
    ],
)
def test_real_files(file, columns, n_arms, best, means, as_frame):
    path = shared_data(f"{file}.csv")
    bandit = from_table(pd.read_csv(path) if as_frame else path, **columns)
    assert (bandit.n_arms, bandit.names[bandit.means.argmax()]) == (n_arms, best)
    assert np.sort(bandit.means)[::-1][:2] == pytest.approx(means, abs=1e-6)


def test_rows_with_no_reward_are_counted_aloud(tmp_path):
    (tmp_path / "log.csv").write_text("arm,x\na,1.5\na,\nb,NA\n\na,nan\nc,2\n")
    with pytest.warns(UserWarning, match="Skipped 3 rows with no x.*nothing of arm 'b'"):
        bandit = from_table(tmp_path / "log.csv", arm="arm", reward="x")
    assert (bandit.names, bandit.means.tolist()) == (("a", "c"), [1.5, 2])


def summary(*rows):
    return from_table(
        pd.DataFrame(rows, columns=["arm", "clicks", "impressions"]), arm="arm", **COUNTS
    )


@pytest.mark.parametrize("total", ["Total", "Summe", None])
def test_an_arms_rows_are_added_up_and_a_total_is_not_an_arm(total):
    with pytest.warns(UserWarning, match="totals"):
        bandit = summary(("a", 1, 10), ("b", 5, 10), ("a", 9, 30), (total, 15, 50))
    assert (bandit.names, bandit.means.tolist()) == (("a", "b"), [0.25, 0.5])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("b", 11, 10), "row 1.*swapped"),
        (("b", -1, 10), "not a count"),
        (("b", 0.5, 10), "not a count"),
        (("b", 1, None), "successes beside it"),
        ((None, 1, 10), "column 'arm': an empty cell"),
    ],
)
def test_impossible_counts_are_refused(row, message):
    with pytest.raises(ValueError, match=message):
        summary(("a", 1, 10), row)


@pytest.mark.parametrize("columns", [{}, {"successes": "s"}, {"reward": "r", "trials": "t"}])
def test_the_columns_must_make_one_form(columns):
    with pytest.raises(ValueError, match="either the reward column"):
        from_table(pd.DataFrame(), arm="a", **columns)
