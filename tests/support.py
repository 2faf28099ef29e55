"""What tests of every part share."""

from pathlib import Path

import numpy as np
import pytest

from jaxbandit._engine.machine import devices_of

ROOT = Path(__file__).parents[1]


def shared_data(name):
    """A real data file from outside the repository, or a skip."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.is_file():
        pytest.skip(f"{name} is not at hand")
    return path


def agrees(value, expected, se, z=4.0):
    """Within z standard errors. At z = 4 a right value fails once in 16,000 seeds."""
    return bool(np.all(np.abs(np.asarray(value) - np.asarray(expected)) <= z * np.asarray(se)))


def standard_error(values):
    return np.std(values, ddof=1) / np.sqrt(len(values))


def shared_case(name):
    return shared_data(f"../cases/{name}")


def has_gpu():
    return bool(devices_of("gpu"))
