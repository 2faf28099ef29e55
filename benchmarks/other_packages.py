"""SMPyBandits and pymab beside jaxbandit, on one core. Run rivals/install.sh first."""

import functools
import json
import math
import subprocess
from pathlib import Path

import timing
from rivals.drive import D1, HORIZON, MEANS, P1, PLAYERS

import jaxbandit as jb
from jaxbandit.policies import GLRKLUCB, KLUCB, UCB1, Thompson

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
    coins, p1 = jb.bandits.Bernoulli(MEANS), jb.bandits.Piecewise(P1, [1000] * len(P1))
    for bandit, policy, horizon in [
        *((coins, kind(), HORIZON) for kind in (UCB1, KLUCB, Thompson)),
        (p1, GLRKLUCB.tuned(5000, 4, 3), 5000),
        (jb.contextual.Disjoint(D1, intercept=True), jb.contextual.LinUCB(), HORIZON),
        (
            jb.games.SeveralPlayers(coins, PLAYERS),
            jb.games.MCTopM(UCB1(), collisions_first=True),
            HORIZON,
        ),
    ]:
        name = type(policy).__name__
        study = functools.partial(jb.simulate, bandit, policy, horizon, RUNS)
        speed = RUNS * horizon / timing.race({name: study}, rounds=3)[name].seconds
        ours = study().summary().iloc[0]
        print(
            f"{name}\n  {'jaxbandit':<12} {ours.regret:7.2f} ± {ours.se:.2f} {speed:14,.0f} pulls/s"
        )
        for package in (each for each in theirs if name in theirs[each]):
            regret, se, pace = theirs[package][name]
            agree = abs(regret - ours.regret) < 3 * math.hypot(se, ours.se)
            verdict = f"{speed / pace:,.0f} times slower; regrets {'agree' if agree else 'DIFFER'}"
            print(f"  {package:<12} {regret:7.2f} ± {se:.2f} {pace:14,.0f} pulls/s, {verdict}")
            if name == "GLRKLUCB":
                timing.print_target("GLRKLUCB on P1 / SMPyBandits", speed / pace, least=200)
            if name == "MCTopM":
                timing.print_target("MCTopM, six players / SMPyBandits", speed / pace, least=200)
            if name == "LinUCB":
                timing.print_target("LinUCB on D1 / pymab", speed / pace, least=50)


if __name__ == "__main__":
    timing.print_machine()
    timing.on_cores(1, side_by_side)
