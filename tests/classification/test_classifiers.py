import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist, pdist

from jaxbandit.classification import Bayes, GaussianMLE, Mixture, NearestMean, SymmetricPlugIn
from tests.support import agrees

MIXTURE = Mixture([[0.0, 0.0], [2.0, 0.5], [0.0, 3.0]], [1.0, 0.5, 2.0], [0.5, 0.3, 0.2])
X, Y = MIXTURE.sample(200)
NEW, _ = MIXTURE.sample(300, seed=1)


def joint(x, centers, variances, weights):
    laws = zip(centers, variances, weights, strict=True)
    return np.column_stack([w * stats.multivariate_normal(c, v).pdf(x) for c, v, w in laws])


def predictions(classifier, x, y, new):
    return classifier.predict(classifier.fit(x, y), new)


def test_density_posterior_and_bayes_rule():
    expected = joint(NEW, MIXTURE.centers, MIXTURE.sigma**2, MIXTURE.weights)
    assert MIXTURE.log_density(NEW) == pytest.approx(np.log(expected.sum(axis=1)))
    assert MIXTURE.posterior(NEW) == pytest.approx(expected / expected.sum(axis=1)[:, None])
    assert (predictions(Bayes(MIXTURE), X, Y, NEW) == expected.argmax(axis=1)).all()


def test_gaussian_mle():
    groups = [X[k == Y] for k in range(3)]
    centers, weights = [g.mean(axis=0) for g in groups], [len(g) / len(X) for g in groups]
    variances = [g.var(axis=0).mean() for g in groups]
    model = GaussianMLE().fit(X, Y)
    assert model.centers == pytest.approx(np.array(centers))
    assert model.variances == pytest.approx(variances)
    assert model.weights == pytest.approx(weights)
    expected = joint(NEW, centers, variances, weights).argmax(axis=1)
    assert (GaussianMLE().predict(model, NEW) == expected).all()


def test_nearest_mean_keeps_the_users_labels():
    names = np.array(["z", "a", "m"])
    nearest = cdist(NEW, [X[k == Y].mean(axis=0) for k in range(3)]).argmin(axis=1)
    assert (predictions(NearestMean(), X, names[Y], NEW) == names[nearest]).all()


def test_plug_in_is_the_sign_of_an_inner_product():
    signs = np.where(Y == 0, 1, -1)
    assert (predictions(SymmetricPlugIn(), X, signs, NEW) == np.sign(NEW @ (signs @ X))).all()


@given(st.sampled_from([NearestMean(), GaussianMLE()]), st.integers(-60, 60), st.floats(-1e9, 1e9))
def test_units_and_origin_do_not_matter(classifier, power, shift):
    x, new = ((each + shift) * 10.0**power for each in (X, NEW))
    assert (predictions(classifier, x, Y, new) == predictions(classifier, X, Y, NEW)).all()


@pytest.mark.parametrize("classifier", [Bayes(MIXTURE), NearestMean(), GaussianMLE()])
def test_under_jit_and_vmap(classifier):
    def both(x, y, new):
        return classifier.predict(classifier.fit(x, y, n_groups=3), new)

    new = np.vstack([NEW, [np.nan, 0.0]])
    traced = jax.jit(jax.vmap(both, (0, 0, None)))(X.reshape(2, -1, 2), Y.reshape(2, -1), new)
    assert traced[1].tolist() == [*both(X[100:], Y[100:], NEW), -1]


def test_a_traced_label_out_of_range_gives_no_prediction():
    model = jax.jit(lambda y: NearestMean().fit(X, y, n_groups=2))(Y)
    assert (jax.jit(NearestMean().predict)(model, NEW) == -1).all()
    with pytest.raises(ValueError, match="no class a finite score"):
        NearestMean().predict(model, NEW)


@pytest.mark.parametrize("classifier", [NearestMean(), GaussianMLE()])
def test_a_class_without_points_is_never_predicted(classifier):
    model = classifier.fit(X[Y > 0], Y[Y > 0], n_groups=3)
    assert set(classifier.predict(model, NEW)) == {1, 2}


def test_samples_follow_the_mixture():
    x, y = MIXTURE.sample(20_000, seed=3)
    assert agrees(np.bincount(y) / len(y), MIXTURE.weights, 0.5 / np.sqrt(len(y)))
    noise = (x - MIXTURE.centers[y]) / MIXTURE.sigma[y, None]
    assert stats.kstest(noise.ravel(), stats.norm.cdf).pvalue > 1e-4


@given(st.integers(2, 9), st.integers(0, 3), st.floats(1e-3, 1e3))
def test_a_simplex_is_regular(k, spare, separation):
    mixture = Mixture.simplex(n_groups=k, dim=k - 1 + spare, separation=separation, sigma=2.0)
    assert pdist(mixture.centers) == pytest.approx(2 * separation)
    assert (eval(repr(mixture)).centers == mixture.centers).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Mixture([0.0, 1.0]), "centers has shape"),
        (lambda: Mixture([[0.0], [np.nan]]), r"centers\[1, 0\] must be finite"),
        (lambda: Mixture([[0.0], [1.0]], 0.0), "sigma must be positive"),
        (lambda: Mixture([[0.0], [1.0]], [1, 1, 1]), "sigma has shape"),
        (lambda: Mixture([[0.0], [1.0]], 1, [1, 1]), "add up to 1"),
        (lambda: Mixture([[0.0], [1.0]], 1, [1, 0]), r"weights\[1\] is 0"),
        (lambda: Mixture.simplex(4, 2, 1.0), "dim of at least 3"),
        (lambda: Mixture.symmetric(2, -1.0), "separation must be at least 0"),
        (lambda: NearestMean().fit([0.0, 1.0], [0, 1]), "x has shape"),
        (lambda: NearestMean().fit(X, Y[1:]), "y has shape"),
        (lambda: NearestMean().fit(X, Y, n_groups=2), r"must be in \[0, 1\]"),
        (lambda: NearestMean().fit(X[:3], [0, np.nan, 1]), r"y\[1\] is missing"),
        (lambda: NearestMean().fit(X[:2], ["a", "a"]), "single class"),
        (lambda: predictions(NearestMean(), X, Y, NEW[:, :1]), "needs 2 features"),
        (lambda: predictions(NearestMean(), X, Y, [[np.nan, 0]]), "must be finite"),
        (lambda: jax.jit(NearestMean().fit)(X, Y), "give fit n_groups"),
        (lambda: GaussianMLE().fit(X[:3], ["a", "a", "b"]), "class 'b'"),
        (lambda: SymmetricPlugIn().fit(X, Y), "needs 2 classes"),
        (lambda: Bayes(MIXTURE).fit(X, Y - 1), r"must be in \[0, 2\]"),
        (lambda: Bayes().fit(X, Y), r"Bayes\(mixture\)"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
