"""Prints how far each of some studies raises this process's resident memory, in bytes.

Resident memory counts NumPy's arrays, JAX's, and a kernel's temporaries alike. It is sampled, as
the peak that the system keeps would include the compilation, and the parent process's size.
"""

import json
from concurrent.futures import ThreadPoolExecutor, wait

import psutil

import jaxbandit as jb


def rise(horizon=300, runs=256, **options):
    bandit, policy = jb.bandits.Gaussian([0.5, 0.3, 0.0]), jb.policies.UCB1()
    options |= {"method": "step", "device": "cpu", "workers": 1}
    process = psutil.Process()
    peak = before = process.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        study = pool.submit(jb.simulate, bandit, policy, horizon, runs, **options)
        while wait([study], timeout=0.002).not_done:
            peak = max(peak, process.memory_info().rss)
    study.result()
    return peak - before


if __name__ == "__main__":
    rise()  # which compiles
    rises = {
        "long": rise(horizon=200_000),
        "many": rise(runs=50_000),
        "kept": rise(runs=50_000, keep_runs=True),
    }
    print(json.dumps(rises))
