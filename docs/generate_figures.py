"""Write the manual's two figures.

One is regret / log n up to a billion steps. The other is copied from the clustering notebook.
"""

import base64
from pathlib import Path

import nbformat
import numpy as np

import jaxbandit as jb
from jaxbandit._results import style

BANDIT = jb.bandits.Gaussian([1.0, 0.0])
POLICIES = {
    "UCB (Algorithm 2)": jb.policies.UCB(),
    "AnytimeUCB (Algorithm 3)": jb.policies.AnytimeUCB(),
    "Thompson sampling": jb.policies.Thompson("gaussian"),
}
HORIZONS = np.round(10 ** np.arange(1.5, 9.1, 0.5))

FOLDER = Path(__file__).parent


def copy_phase_diagram() -> None:
    cells = nbformat.read(FOLDER.parent / "notebooks/4-clustering.ipynb", 4).cells
    cell = next(each for each in cells if "manual" in each.metadata.get("tags", ()))
    image = base64.b64decode(cell.outputs[-1].data["image/png"])
    (FOLDER / "phase-diagram.png").write_bytes(image)


def draw_long_horizons() -> None:
    # Algorithm 2 uses its horizon, so each point is a study of its own.
    table = jb.sweep(
        lambda n: jb.simulate(BANDIT, POLICIES, n, runs=1024, times=[]), {"n": HORIZONS}
    ).summary()
    title = "Two Gaussian arms with a gap of 1; 1,024 runs a point, with 95% bands"
    ax = style.axes(None, "horizon n", "regret / log n", title)
    for number, name in enumerate(POLICIES):
        rows = table.xs(name, level="policy")[["regret", "low", "high"]].div(
            np.log(HORIZONS), axis=0
        )
        ax.plot(rows.regret, marker="o", markersize=4, label=name, **style.line(number))
        ax.fill_between(HORIZONS, rows.low, rows.high, color=style.colour(number), alpha=0.2, lw=0)
    limit = jb.theory.lai_robbins_constant(BANDIT.means)
    ax.axhline(limit, color="black", linestyle="--", label="Theorem 26: the least possible limit")
    ax.set(xscale="log", ylim=(0, 4.5))
    ax.legend(frameon=False, loc="lower right")
    ax.figure.set_size_inches(7.5, 3.6)
    ax.figure.savefig(FOLDER / "long-horizons.png")


if __name__ == "__main__":
    draw_long_horizons()
    copy_phase_diagram()
