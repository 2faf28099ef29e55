"""The claims of `allocate`, on experiments that follow its own split from day to day."""

import numpy as np
import pandas as pd

from jaxbandit.experiments import Design, analyse
from tests.claims.row import Claims

NAMES = ["old", "new", "other"]
DAYS = 6


def followed(rng, rates, traffic, rise=0.0, basket=None, floor=0.1):
    """A day's traffic is random. The analysis of the day on which it stops."""
    design, rows = Design([DAYS * traffic], floor=floor, stop="lift", control="old"), []
    names, shares = NAMES[: len(rates)], np.full(len(rates), 1 / len(rates))
    for day in range(2 * DAYS):
        visitors = rng.multinomial(rng.poisson(traffic), shares)
        sales = rng.binomial(visitors, np.add(rates, rise * day / (DAYS - 1)))
        for name, n, k in zip(names, visitors, sales, strict=True):
            x = np.zeros(max(n, 2))
            x[:k] = 1 if basket is None else basket(rng, k)
            rows.append((day, name, n, k, x.mean(), x.std(ddof=1)))
        table = pd.DataFrame(rows, columns=["day", "arm", "n", "sales", "mean", "sd"])
        columns = {"successes": "sales"} if basket is None else {"mean": "mean", "sd": "sd"}
        now = analyse(
            table, design, period="day", arm="arm", trials="n", cumulative=False, **columns
        )
        if now.stop:
            break
        shares = now.shares[names].to_numpy()
    return now


def claims(rates, traffic, unit=1.0, **options):
    lifts = pd.Series(unit * np.subtract(rates, rates[0]), NAMES[: len(rates)])

    def trial(rng):
        now = followed(rng, rates, traffic, **options)
        missed = now.history.low.gt(lifts, level="arm") | now.history.high.lt(lifts, level="arm")
        is_false = lifts[1:].max() >= 0 if now.winner == "old" else lifts.get(now.winner, 1) <= 0
        return missed.any(), is_false

    return trial


def baskets(rng, count):
    """Their mean is 50, and their deviation 146."""
    return 50 * rng.lognormal(-(1.5**2) / 2, 1.5, count)


def finds_the_winner(rng):
    now = followed(rng, [0.1, 0.2], 1000)
    return now.lifts.low["new"] > 0, now.winner == "new"


ALLOCATE = Claims(
    "allocate",
    {"Some interval misses, at some look": 0.05, "The winner is false": 0.05},
    {
        "no difference": claims([0.05] * 3, 3000),
        "a trend that doubles the rates": claims([0.05] * 3, 3000, rise=0.05),
        "no floor": claims([0.01] * 2, 4000, floor=0.0),
        "stopping at the first success": claims([0.05, 0.065, 0.05], 3000),
        "equal revenue, mostly zeros": claims([0.02] * 2, 3000, basket=baskets),
        "unequal revenue, nearly all zeros": claims([0.02, 0.03], 3000, 50, basket=baskets),
    },
    finds_the_winner,
    quick_tries=40,
)
