"""The risks that are known exactly, for a study to be read against."""

import numpy as np
from scipy import special

from jaxbandit import theory
from jaxbandit._checks import Floats
from jaxbandit.classification._classifiers import Bayes, Classifier, NearestMean, SymmetricPlugIn
from jaxbandit.classification._mixture import Mixture


def exact_risk(
    mixture: Mixture, classifier: Classifier, n_train: tuple[int, ...], balanced: bool
) -> Floats:
    """At each `n_train`, or NaN where no formula is known."""
    n, exact = np.array(n_train), np.full(len(n_train), np.nan)
    sigma, centers, kind = mixture.sigma, mixture.centers, type(classifier)
    if not isinstance(sigma, float):
        return exact
    s = mixture.separation / sigma
    if kind is Bayes:
        exact[:] = _bayes_risk(mixture, s)
    elif kind is SymmetricPlugIn and np.array_equal(centers[0], -centers[1]):
        exact[:] = theory.plug_in_risk(s, n, mixture.dim)
    elif kind is NearestMean and balanced and mixture.n_groups == 2:
        exact[n % 2 == 0] = theory.nearest_mean_risk(s, n[n % 2 == 0], mixture.dim)
    return exact


def _bayes_risk(mixture: Mixture, s: float) -> float:
    weights, distances = mixture.weights, mixture._distances
    if s == 0 and not distances.any():
        return 1 - weights.max()
    if mixture.n_groups == 2:
        shifts = (np.log(weights) - np.log(weights[::-1])) / (2 * s)  # of the boundary
        return weights @ special.ndtr(-s - shifts)
    if np.ptp(weights) == 0 and np.ptp(distances) <= 1e-12 * distances.max():
        return theory.simplex_bayes_risk(s, mixture.n_groups)
    return np.nan
