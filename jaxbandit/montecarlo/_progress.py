"""The progress bar, of one study or of a whole sweep."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from tqdm import tqdm

from jaxbandit.montecarlo._compile import holding

_QUIET_SECONDS = 2.0

Report = Callable[[float], None]

_outer: ContextVar[Report | None] = ContextVar("outer", default=None)


class _Bar(tqdm):
    monitor_interval = 0  # tqdm would otherwise leave a thread behind


@contextlib.contextmanager
def progress_bar(progress: bool | None) -> Iterator[Report]:
    """Gives a function that takes the share of the work done.

    By default the bar appears only on long work, and only where a person is watching.
    """
    if outer := _outer.get():
        yield outer
        return
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    with _Bar(
        total=10_000,
        disable=not (watched if progress is None else progress),
        delay=0 if progress else _QUIET_SECONDS,
        leave=bool(progress),
        miniters=0,
        bar_format="Simulating {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left",
    ) as bar:
        yield lambda done: bar.update(max(int(done * bar.total) - bar.n, 0))


def part_of(report: Report, part: int, parts: int) -> contextlib.AbstractContextManager[None]:
    """Studies made inside show no bar of their own, but move `report` through one of its parts."""
    return holding(_outer, lambda done: report((part + done) / parts))
