"""Supervised classification of Gaussian mixtures: Thuot, *Problème de bandit et clustering*, §3."""

from jaxbandit.classification._classifiers import (
    Bayes,
    Classifier,
    GaussianMLE,
    NearestMean,
    SymmetricPlugIn,
)
from jaxbandit.classification._mixture import Mixture
from jaxbandit.classification._model import Model
from jaxbandit.classification._simulate import ClassificationResult, simulate

__all__ = [
    "Bayes",
    "ClassificationResult",
    "Classifier",
    "GaussianMLE",
    "Mixture",
    "Model",
    "NearestMean",
    "SymmetricPlugIn",
    "simulate",
]
