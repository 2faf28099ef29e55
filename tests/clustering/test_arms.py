import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist

from jaxbandit import clustering
from jaxbandit._engine.compiling import pinned_settings
from jaxbandit._engine.runner.job import Chunk
from jaxbandit.clustering import GaussianArms
from jaxbandit.clustering._fit import Pool
from jaxbandit.clustering._job import errors
from tests.support import agrees, standard_error


def pulled(arms, order, counts, dtype):
    with pinned_settings():
        stream = Chunk(np.uint64(0), 0, 1).common_stream()
        pull = jax.jit(lambda sampler, *arguments: sampler.pull(*arguments))
        sums, squares = pull(arms._sampler(np.dtype(dtype)), stream, order, counts)
    return np.asarray(sums, float), np.asarray(squares, float)


@given(st.integers(2, 9), st.integers(0, 3), st.floats(1e-3, 1e3))
def test_simplex_centres_are_twice_the_separation_apart(n_groups, spare, separation):
    arms = GaussianArms.simplex(20, n_groups, n_groups - 1 + spare, separation)
    assert pdist(arms.centers) == pytest.approx(2 * separation)
    assert arms.separation == pytest.approx(separation)
    assert np.ptp(np.bincount(arms.labels)) <= 1


def test_weights_set_the_sizes_and_symmetric_centres_are_opposite():
    arms = GaussianArms.simplex(100, 4, 3, 1.0, weights=[70, 20, 7, 3])
    assert np.bincount(arms.labels).tolist() == [70, 20, 7, 3]
    assert GaussianArms.symmetric(4, 2, 1.5).centers == pytest.approx(
        np.array([[1.5, 0], [-1.5, 0]])
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GaussianArms.simplex(10, 4, 2, 1.0), "raise dim"),
        (lambda: GaussianArms.simplex(10, 2, 2, 1.0, weights=[99, 1]), "empty"),
        (lambda: GaussianArms.simplex(10, 2, 2, -1.0), "separation"),
        (lambda: GaussianArms([0, 1], [0, 1]), "a row for each group"),
        (lambda: GaussianArms([[0], [1]], [0, 2]), r"labels\[1\]"),
        (lambda: GaussianArms([[0], [np.nan]], [0, 1]), "finite"),
        (lambda: GaussianArms([[0], [1]], [0, 1], sigma=0), "sigma"),
        (lambda: GaussianArms([[0], [1e15]], [0, 1]), "rounding"),
    ],
)
def test_bad_arms_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(("dim", "dtype"), [(1, "f8"), (3, "f4")])
@pytest.mark.thorough
def test_a_block_of_pulls_has_the_law_of_its_sum_and_scatter(dim, dtype):
    arms = GaussianArms(np.full((1, dim), 0.5), [0, 0], sigma=2.0)
    counts = np.tile([0, 1, 2, 3, 5000], 8000)
    sums, squares = pulled(arms, np.zeros(len(counts), int), counts, dtype)
    assert not sums[counts == 0].any()
    assert not squares[counts == 0].any()
    for m in (1, 2, 3, 5000):
        own = sums[counts == m]
        assert stats.kstest(own.ravel(), stats.norm(m / 2, 2 * m**0.5).cdf).pvalue > 1e-4
        scatter = (squares[counts == m] - (own**2).sum(axis=1) / m) / 4
        if m > 1:
            assert stats.kstest(scatter, stats.chi2(dim * (m - 1)).cdf).pvalue > 1e-4


def test_measured_arms_resample_their_own_rows():
    rows = pd.DataFrame({"item": list("ababa"), "x": [0.0, 10, 1, 30, 5]})
    arms = clustering.from_table(rows, item="item", features="x", standardize=False)
    order, counts = np.tile([0, 0, 1], 3000), np.tile([3, 2000, 2000], 3000)
    sums, squares = pulled(arms, order, counts, "f8")
    for place, values in enumerate(np.array(x) for x in ([0, 1, 5], [0, 1, 5], [10, 30])):
        m, own = counts[place], sums[place::3, 0]
        for seen, expected in [
            (own, m * values.mean()),
            ((own - m * values.mean()) ** 2, m * values.var()),
            (squares[place::3], m * (values**2).mean()),
        ]:
            assert agrees(seen.mean(), expected, standard_error(seen))


def test_the_pool_holds_the_means_and_scatter_of_all_the_pulls():
    generator, seen = np.random.default_rng(0), [[], [], []]
    with pinned_settings():
        pool = Pool.empty(3, 2)
        for counts in ([2, 1, 0], [1, 0, 4], [3, 1, 1]):
            blocks = [generator.normal(5, 2, (m, 2)) for m in counts]
            sums, squares = [x.sum(axis=0) for x in blocks], [(x**2).sum() for x in blocks]
            pool = pool.absorb(jnp.array(counts), np.array(sums), np.array(squares))
            seen = [[*old, *new] for old, new in zip(seen, blocks, strict=True)]
        total, freedom = map(float, pool.scatter)
    assert np.asarray(pool.means) == pytest.approx(np.array([np.mean(x, axis=0) for x in seen]))
    assert total == pytest.approx(sum(len(x) * np.var(x, axis=0).sum() for x in seen))
    assert freedom == 2 * (13 - 3)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3)), min_size=1, max_size=30))
def test_the_error_is_the_least_over_all_relabellings(pairs):
    labels, truth = np.array(pairs).T
    least = min(np.mean(np.array(to)[labels] != truth) for to in itertools.permutations(range(5)))
    assert clustering.error(labels, truth) == pytest.approx(least)
    assert errors(labels[None] * 7 - 3, truth[None]) == pytest.approx([least])


def test_the_error_is_exact_for_many_groups():
    truth = np.repeat(np.arange(40), 5)
    labels = np.random.default_rng(0).permutation(40)[truth]
    labels[0] = labels[-1]
    assert clustering.error(labels, truth) == 1 / 200
