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


@pytest.mark.thorough
@pytest.mark.parametrize("stretch", [[1], [1, 1], [30, 1, 1], np.geomspace(1, 50, 40)])
@pytest.mark.parametrize("n_items", [12, 60])
def test_one_cloud_is_taken_for_groups_at_the_stated_rate(n_items, stretch):
    rng, dim = np.random.default_rng(0), len(stretch)
    mixing = np.diag(stretch) @ np.linalg.qr(rng.normal(size=(dim, dim)))[0]
    p_values = np.array(
        [
            clustering.count_groups(items(rng.normal(size=(n_items, dim)) @ mixing), seed=seed)[1]
            for seed in range(200)
        ]
    )
    for level in (0.05, 0.5):
        assert stats.binomtest(int((p_values <= level).sum()), 200, level).pvalue > 1e-3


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


@pytest.mark.thorough
@pytest.mark.parametrize("dim", [1, 2, 8])
def test_one_cloud_of_items_that_were_measured_unequally_often(dim):
    rng, alarms = np.random.default_rng(0), 0
    for seed in range(200):
        owners = np.repeat(np.arange(50), rng.integers(1, 11, 50))
        rows = pd.DataFrame(rng.normal(rng.normal(size=(50, dim))[owners])).add_prefix("x")
        arms = clustering.from_table(rows.assign(item=owners), item="item")
        alarms += clustering.count_groups(arms, seed=seed).n_groups > 1
    assert stats.binomtest(alarms, 200, 0.05, "greater").pvalue > 0.05
