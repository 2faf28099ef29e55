"""The progress bar."""

import sys
from typing import Any

from tqdm import tqdm

_QUIET_SECONDS = 2.0


class _Bar(tqdm):
    monitor_interval = 0  # tqdm would otherwise leave a thread behind


def progress_bar(total_runs: int, progress: bool | None) -> Any:
    """By default it appears only on long work, and only where a person is watching."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return _Bar(
        total=total_runs,
        disable=not (watched if progress is None else progress),
        delay=0 if progress else _QUIET_SECONDS,
        leave=bool(progress),
        miniters=0,
        bar_format="Simulating {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left",
    )
