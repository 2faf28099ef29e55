"""The claims of `cluster`."""

import numpy as np
import pandas as pd

from jaxbandit import clustering
from tests.claims.row import Claims


def has_groups(draw, repeats=lambda rng, size: 1, noise=0.0):
    def trial(rng):
        means = draw(rng)
        items = np.repeat(np.arange(len(means)), repeats(rng, len(means)))
        rows = pd.DataFrame(rng.normal(means[items], noise)).add_prefix("x").assign(item=items)
        arms = clustering.from_table(rows, item="item", features=list(rows)[:-1])
        return (clustering.count_groups(arms).n_groups > 1,)

    return trial


def mixed(rng, cloud):
    return cloud @ rng.normal(size=(cloud.shape[1],) * 2)


def two_digits(values):
    return np.where(values < 10, values.round(1), values.round())


def half_the_limit(rng):
    values = rng.lognormal(size=(150, 3))
    return np.where(values < 0.5, 0.25, values)


def marker_among_noise(rng):
    means = rng.normal(size=(40, 30))
    means[::2, 0] += 10
    return means


GROUPS = Claims(
    "cluster",
    {"There are groups": 0.05},
    {
        "Gaussian, in other units": has_groups(
            lambda rng: 1e4 + mixed(rng, rng.normal(size=(40, 3))) * [1e3, 1, 1e-3]
        ),
        "skewed": has_groups(lambda rng: rng.lognormal(size=(40, 3))),
        "skewed across the features": has_groups(
            lambda rng: mixed(rng, rng.lognormal(size=(40, 3)))
        ),
        "flat": has_groups(lambda rng: rng.random((40, 2))),
        "flat, with 50 features": has_groups(lambda rng: rng.random((40, 50))),
        "with outliers": has_groups(lambda rng: rng.standard_t(2, (40, 3))),
        "mostly zeros": has_groups(
            lambda rng: rng.exponential(size=(40, 3)) * (rng.random((40, 3)) < 0.3)
        ),
        "small counts": has_groups(lambda rng: rng.poisson(2, (40, 3))),
        "written to two digits": has_groups(lambda rng: two_digits(rng.normal(10, 2, (150, 3)))),
        "capped at 100": has_groups(lambda rng: np.minimum(rng.normal(80, 15, (150, 3)), 100)),
        "half the limit, if below it": has_groups(half_the_limit),
        "drifting": has_groups(lambda rng: rng.normal(np.linspace(0, 20, 40)[:, None], 1, (40, 3))),
        "measured unequally often": has_groups(
            lambda rng: rng.normal(size=(40, 3)), lambda rng, size: rng.integers(1, 11, size), 1
        ),
    },
    has_groups(marker_among_noise),
    tries=400,
    quick_tries=20,
)
