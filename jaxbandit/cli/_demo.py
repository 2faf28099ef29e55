"""`jaxbandit demo`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxbandit._files import make_folder, unused, writable
from jaxbandit.cli._output import save_plot, save_result, say


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the files.")] = Path(),
) -> None:
    """Compare three policies on a small bandit, and write demo.png and demo.nc."""
    make_folder(out)
    figure, saved = (writable(unused(out / name)) for name in ("demo.png", "demo.nc"))

    from jaxbandit.bandits import Gaussian
    from jaxbandit.policies import ETC, UCB, AnytimeUCB
    from jaxbandit.regret import simulate

    bandit = Gaussian([0.5, 0.3, 0.0], sigma=1.0)
    policies = {"ETC(m=200)": ETC(m=200), "UCB": UCB(), "AnytimeUCB": AnytimeUCB()}
    say(f"Algorithms 1 to 3 of Thuot's Problème de bandit et clustering, on {bandit!r}.\n")
    result = simulate(bandit, policies, horizon=10_000, runs=4096)
    say(f"{result!r}\n")
    save_plot(result.plot, figure)
    save_result(result, saved)
