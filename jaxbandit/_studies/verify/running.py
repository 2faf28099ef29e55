"""The list of checks, and running them."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from jaxbandit._engine.machine import find_devices
from jaxbandit._engine.runner import by_default_on
from jaxbandit._studies.verify import (
    annex,
    classification,
    clustering,
    contextual,
    holdout,
    identification,
    lower_bounds,
    regret,
)
from jaxbandit._studies.verify.rows import Chart, Check, Row, Verdict

IN_ENGLISH = "Beyond the two sources"
SOURCES = {
    "Thuot, Problème de bandit et clustering": (
        *regret.CHECKS,
        *lower_bounds.CHECKS,
        *classification.CHECKS,
        *clustering.CHECKS,
        *annex.TAILS,
        *annex.CHECKS,
    ),
    "Rynkiewicz, Inégalités Oracles pour le hold-out": (*holdout.TOOLS, *holdout.CHECKS),
    IN_ENGLISH: (*identification.CHECKS, clustering.fewest_pulls, *contextual.CHECKS),
}
FULL_EFFORT = 8


class Section(NamedTuple):
    check: Check
    rows: list[Row]
    charts: list[Chart]


def run_check(check: Check, quick: bool = True) -> Section:
    """A check that raises has failed. It keeps the rows found so far, and the others go on."""
    section = Section(check, [], [])
    try:
        for finding in check.run(1 if quick else FULL_EFFORT):
            if isinstance(finding, Row):
                section.rows.append(finding)
            else:
                section.charts.append(finding)
    except Exception as error:
        fault = f"{type(error).__name__}: {error}"
        section.rows.append(Row("Error", "The check could not finish", Verdict.FAILS, fault=fault))
    return section


@contextlib.contextmanager
def runner(quick: bool, device: str | None = None) -> Iterator[Callable[[Check], Section]]:
    """Gives a function that runs a check, or fetches it if a second thread got there first.

    A quick run is mostly compilation, which leaves a core idle. The second thread starts from the
    end of the list, so that the two seldom compile the same kernel.
    """
    if device is not None:
        find_devices(device)  # a missing one is bad input, and no failure of every check
    checks = [check for each in SOURCES.values() for check in each] if quick else []
    pool = ThreadPoolExecutor(1)

    def on_device(check: Check) -> Section:
        with by_default_on(device):
            return run_check(check, quick)

    def section(check: Check) -> Section:
        if check in ahead and not ahead[check].cancel():
            return ahead[check].result()
        return on_device(check)

    try:
        ahead = {check: pool.submit(on_device, check) for check in reversed(checks)}
        yield section
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def failures(sections: Iterable[Section]) -> list[tuple[Check, Row]]:
    rows = ((section.check, row) for section in sections for row in section.rows)
    return [(check, row) for check, row in rows if row.verdict is Verdict.FAILS]


def tally(sections: Iterable[Section]) -> str:
    count = Counter(row.verdict for section in sections for row in section.rows)
    return (
        f"{count[Verdict.FAILS]} of {count.total()} rows fail. {count[Verdict.HOLDS]} hold, "
        f"{count[Verdict.REFUTED]} refute a printed form, {count[Verdict.TREND]} show a trend, and "
        f"{count[Verdict.DEFINITION] + count[Verdict.ALGEBRA]} are definitions or algebra."
    )
