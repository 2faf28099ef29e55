import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from jaxbandit import clustering


def items(means, standardize=True):
    frame = pd.DataFrame(means).add_prefix("x").assign(item=np.arange(len(means)))
    return clustering.from_table(frame, item="item", standardize=standardize)


@pytest.mark.parametrize(("n_groups", "others"), [(2, 2), (2, 200), (3, 10)])
@pytest.mark.parametrize("noise", ["normal", "lognormal"])
@pytest.mark.thorough
def test_groups_that_one_feature_carries_among_many(n_groups, others, noise):
    rng, truth = np.random.default_rng(0), np.arange(48) % n_groups

    def is_found():
        means = np.column_stack([rng.normal(10 * truth), getattr(rng, noise)(size=(48, others))])
        return clustering.assign(items(means), "auto").labels.tolist() == truth.tolist()

    # A true group is split again in about one data set of twenty.
    assert sum(is_found() for _ in range(5)) >= 3


def test_units_that_the_user_kept_are_obeyed():
    rng = np.random.default_rng(0)
    means = rng.normal([[0, 0], [10, 0]] * 24, [1, 100])
    assert [clustering.count_groups(items(means, each)).n_groups for each in (True, False)] == [
        2,
        1,
    ]


@settings(max_examples=12)
@given(st.integers(2, 8), st.sampled_from([0, 3, 40]), st.integers(0, 1000))
def test_clear_groups_are_counted(n_groups, further, seed):
    arms = clustering.GaussianArms.simplex(20 * n_groups, n_groups, n_groups + further, 6.0)
    means = np.random.default_rng(seed).normal(arms.centers[arms.labels])
    assert clustering.count_groups(items(means, False)) == (n_groups, 0.005)


def test_groups_in_a_row_of_unequal_sizes_or_at_unequal_distances():
    for places, sizes in [([0, 9, 18], 30), ([0, 30], [95, 5]), ([0, 10, 200], 40)]:
        centres, count = np.repeat(places, sizes), len(places)
        typical = stats.norm.ppf(stats.qmc.Halton(1, scramble=False).random(len(centres) + 1)[1:])
        assert clustering.count_groups(items(centres[:, None] + typical)).n_groups == count


def test_one_group_has_no_margins():
    found = clustering.assign(items(np.random.default_rng(1).normal(5, 2, (40, 2))), "auto")
    assert not found.labels.any()
    assert found.table().margin.isna().all()
    assert found.next(80).tolist() == [2] * 40
    assert found.means.to_numpy() == pytest.approx(5, abs=1)
