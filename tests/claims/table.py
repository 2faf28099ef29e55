"""The table of claims. `python -m tests.claims.table` measures it, as the manual shows it."""

import sys
import warnings

from tabulate import tabulate

from tests.claims import cluster, compare, evaluate, experiments, library, select

TABLE = {
    "difference": compare.DIFFERENCE,
    "gain": compare.GAIN,
    "power": compare.POWER,
    "sequential": compare.SEQUENTIAL,
    "allocate": experiments.ALLOCATE,
    "estimates": evaluate.ESTIMATES,
    "ranking": select.RANKING,
    "groups": cluster.GROUPS,
    "regret": library.REGRET,
    "replay": library.REPLAY,
    "live": library.LIVE,
    "certified": library.CERTIFIED,
}


def measured(claims):
    def shown(rates):
        return [f"{rate:.1%}" for rate in rates.values()]

    rows = [["Allowed", *shown(claims.levels)]]
    for name, trial in claims.data.items():
        rows.append([name[0].upper() + name[1:], *shown(claims.rates(trial, claims.tries))])
    found = shown(claims.rates(claims.clear, claims.quick_tries))
    rows.append(["*A clear difference is found*", *found])
    return tabulate(rows, [f"{claims.tries:,} data sets", *claims.levels], "github")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or TABLE:
        print(f"{TABLE[name].command}\n\n{measured(TABLE[name])}\n", flush=True)
