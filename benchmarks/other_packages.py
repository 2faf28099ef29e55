"""SMPyBandits and pymab beside jaxbandit, on one core. Run rivals/install.sh first."""

import functools
import json
import math
import subprocess
from pathlib import Path

import timing
from rivals.drive import HORIZON, MEANS

import jaxbandit as jb

RIVALS = Path(__file__).parent / "rivals"
RUNS = 2048


def side_by_side() -> None:
    theirs = {}
    for package in ("smpybandits", "pymab"):
        python = RIVALS / f".venv-{package}" / "bin" / "python"
        if not python.exists():
            print(f"{package} is not installed: run benchmarks/rivals/install.sh")
            continue
        done = subprocess.run(
            [python, RIVALS / "drive.py", package], capture_output=True, check=True
        )
        theirs[package] = json.loads(done.stdout)
    for name in ("UCB1", "KLUCB", "Thompson"):
        policy = getattr(jb.policies, name)()
        study = functools.partial(jb.simulate, jb.bandits.Bernoulli(MEANS), policy, HORIZON, RUNS)
        speed = RUNS * HORIZON / timing.race({name: study}, rounds=3)[name].seconds
        ours = study().summary().iloc[0]
        print(
            f"{name}\n  {'jaxbandit':<12} {ours.regret:7.2f} ± {ours.se:.2f} {speed:14,.0f} pulls/s"
        )
        for package, report in theirs.items():
            regret, se, pace = report[name]
            agree = abs(regret - ours.regret) < 3 * math.hypot(se, ours.se)
            verdict = f"{speed / pace:,.0f} times slower; regrets {'agree' if agree else 'DIFFER'}"
            print(f"  {package:<12} {regret:7.2f} ± {se:.2f} {pace:14,.0f} pulls/s, {verdict}")


if __name__ == "__main__":
    timing.print_machine()
    timing.on_cores(1, side_by_side)
