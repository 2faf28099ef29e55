"""The claims of `select`."""

import numpy as np
import pandas as pd
from scipy import special

from jaxbandit import holdout
from jaxbandit._data.models import ModelTable
from jaxbandit._studies.selection.metrics import chosen_in
from tests.claims.row import Claims


def outcome(choice, risks):
    """`risks` are the true ones. Of several that are the best, the first stands for all."""
    excess, ranking = np.subtract(risks, min(risks)), choice.ranking()
    ranking = ranking.loc[pd.Series(choice.means).index]
    return (
        not ranking.tied.iloc[excess.argmin()],
        ((excess < ranking.low) | (excess > ranking.high + 1e-12)).any(),
        excess[choice.index] > min(choice.excess_bound(), choice.paired_excess_bound()),
    )


def errors(risks, size=500):
    return lambda rng: outcome(holdout.select(rng.random((size, len(risks))) < risks), risks)


def amounts(buyers, unit=1.0):
    risks = unit * np.array([1, 1, 1.3])

    def trial(rng):
        losses = rng.lognormal(-0.5, 1, (500, 3)) * (rng.random((500, 3)) < buyers) / buyers
        return outcome(holdout.select(losses * risks, range=(0, np.inf)), risks)

    return trial


def drifting(rng):
    losses = rng.random((500, 3)) < np.linspace(0.1, 0.4, 500)[:, None] + [0, 0, 0.03]
    return outcome(holdout.select(losses), [0.25, 0.25, 0.28])


def by_source(rng, sizes, n_models):
    """Each model has its own strong and weak sources, and all have a risk of ½."""
    sources = np.repeat(np.arange(len(sizes)), sizes)
    chances = special.expit(rng.normal(0, 1.5, (len(sizes), n_models)))[sources]
    return 1.0 * (rng.random(chances.shape) < chances), sources


def grouped(sizes, n_models=8, is_told=True):
    def trial(rng):
        losses, sources = by_source(rng, sizes, n_models)
        return outcome(
            holdout.select(losses, groups=sources if is_told else None), [0.5] * n_models
        )

    return trial


def groups_ignored(rng):
    losses, sources = by_source(rng, [10] * 30, 2)
    frame = pd.DataFrame(losses, columns=["a", "b"]).assign(topic=sources)
    choice = chosen_in(ModelTable.read(frame, ["topic"]), False, None, None, None, False)
    return outcome(choice, [0.5, 0.5])


def finds_the_best(rng):
    losses = rng.random((5000, 3)) < [0.1, 0.5, 0.6]
    choice = holdout.select(losses, groups=np.arange(5000) // 5)
    return choice.tied() == [0], choice.ranking().low.iloc[1] > 0, choice.paired_excess_bound() == 0


RANKING = Claims(
    "select",
    {"The best is among the tied": 0.05, "The intervals": 0.05, "The smaller bound": 0.1},
    {
        "eight equal models": errors([0.2] * 8),
        "close models": errors([0.2, 0.21, 0.23]),
        "mostly zeros": errors([0.01, 0.01, 0.02], 300),
        "skewed, in other units": amounts(1, 1e3),
        "skewed, and mostly zeros": amounts(0.1),
        "drifting": drifting,
        "60 groups of 25": grouped([25] * 60),
        "12 groups of 2 to 200": grouped(np.geomspace(2, 200, 12).astype(int), 3),
        "groups in an ignored column": groups_ignored,
    },
    finds_the_best,
    quick_tries=200,
)
