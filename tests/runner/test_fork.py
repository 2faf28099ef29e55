import os
import subprocess
import sys

import pytest

SCRIPT = """
import multiprocessing
import jaxbandit as jb

def study(seed):
    return jb.simulate(jb.bandits.Bernoulli([0.6, 0.5]), jb.policies.UCB1(), 10, 2, seed=seed)

study(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.map_async(study, [1]).get(60)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")
def test_a_study_in_a_forked_child_fails_at_once():
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=False
    )
    assert 'get_context("spawn")' in done.stderr.splitlines()[-1]
