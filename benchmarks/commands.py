"""`select` and `cluster` on large files, from a cold start and then once warm."""

import contextlib
import functools
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import timing

from jaxbandit.cli import main


def predictions(n_examples: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=n_examples)
    guesses = rng.integers(10, size=(n_examples, 10))
    is_right = rng.random(guesses.shape) < np.linspace(0.8, 0.802, 10)
    return pd.DataFrame(np.where(is_right, truth[:, None], guesses)).add_prefix("m").assign(y=truth)


def measurements(n_items: int) -> pd.DataFrame:
    rng, items = np.random.default_rng(0), np.repeat(np.arange(n_items), 3)
    means = rng.normal(rng.normal(0, 2, (4, 20))[np.arange(n_items) % 4])
    return pd.DataFrame(rng.normal(means[items]).round(3)).add_prefix("x").assign(item=items)


def quietly(arguments: list[str]) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        try:
            main(["--no-cache", *arguments])
        except SystemExit as stop:
            if stop.code:
                raise


if __name__ == "__main__":
    timing.print_machine()
    for command, make, size, options in [
        ("select", predictions, 10**6, "--label y"),
        ("cluster", measurements, 10**4, "--item item --groups auto --next 100"),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            calls = {}
            for count in (size // 10, size):
                make(count).to_csv(file := Path(folder, f"{count}.csv"), index=False)
                arguments = [command, str(file), *options.split()]
                calls[count] = functools.partial(quietly, arguments)
            small, large = (each.seconds for each in timing.race(calls, rounds=2).values())
            cold, idle = timing.cold_start(*arguments), timing.cold_start("list")
        print(f"{command} on {size:,}: {cold:.1f} s from a cold start, and {large:.1f} s after it")
        timing.print_target("a cold start / jaxbandit list", cold / idle, most=6)
        timing.print_target("time / that of a tenth of the input", large / small, most=12)
