"""A key made from everything that decides a job's results."""

import functools
import hashlib
import importlib.metadata
import pickle
import re
import types
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from jaxbandit.montecarlo._compile import holding, pinned_settings, trace_listener
from jaxbandit.montecarlo._job import Job
from jaxbandit.montecarlo._placement import Placement

_KNOWN_CODE = ("builtins", "collections", "copyreg", "jax", "jaxbandit", "numpy", "pandas")


class Fingerprint:
    """The number of runs is left out, so that more runs can build on fewer."""

    def __init__(self, job: Job, seed: int) -> None:
        digest = hashlib.sha256(_installation())
        pickler = _Digester(digest)
        pickler.dump((job, seed))
        self._job, self._seed, self._has_users_code = job, seed, pickler.met_users_code
        #: The key of the job on any device.
        self.study = digest.hexdigest()[:32]

    def placed(self, placement: Placement) -> tuple[str, dict[str, str]]:
        """The rest of the key, and the `editions` of the kernels if they hold a user's code."""
        editions = _editions(self._job, self._seed, placement) if self._has_users_code else {}
        details = repr((placement.width, sorted(editions.items())))
        return hashlib.sha256(details.encode()).hexdigest()[:32], editions


@functools.cache
def _installation() -> bytes:
    """The package's own source, which its version number need not tell apart, and its libraries."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    for name in ("jax", "jaxlib", "numpy", "scipy"):
        digest.update(importlib.metadata.version(name).encode())
    return digest.digest()


class _Digester(pickle.Pickler):
    """Pickle serves as a walk over a job's values. Classes and functions count by their names."""

    def __init__(self, digest: Any) -> None:
        super().__init__(types.SimpleNamespace(write=digest.update), protocol=4)
        self.fast = True  # or the bytes would depend on which equal objects are the same object
        self.met_users_code = False

    def persistent_id(self, value: Any) -> str | None:
        if not callable(value) or isinstance(value, jax.tree_util.Partial):
            return None
        named = value if hasattr(value, "__qualname__") else type(value)
        module = str(getattr(named, "__module__", ""))
        self.met_users_code |= module.partition(".")[0] not in _KNOWN_CODE
        return f"{module}.{named.__qualname__}"


def _editions(job: Job, seed: int, placement: Placement) -> dict[str, str]:
    """Take the smallest step through the job, tracing each of its kernels afresh."""
    editions: dict[str, str] = {}

    def listen(kernel: str, traced: Any) -> str:
        text = re.sub(r"0x[0-9a-f]{8,}", "", str(traced.jaxpr))  # addresses of functions
        digest = hashlib.sha256((editions.get(kernel, "") + text).encode())
        for constant in _constants(traced.jaxpr):
            if jax.dtypes.issubdtype(getattr(constant, "dtype", float), jax.dtypes.prng_key):
                constant = jax.random.key_data(constant)
            digest.update(np.asarray(constant).tobytes())
        editions[kernel] = digest.hexdigest()
        return editions[kernel]

    with holding(trace_listener, listen), pinned_settings(placement.devices[0]):
        job.finish(job.advance(job.start(next(placement.chunks(seed, 1))), 1).state)
    return editions


def _constants(node: Any) -> Any:
    """The values that a trace closes over, at any depth. Its text omits or rounds them."""
    if isinstance(node, tuple | list):
        for item in node:
            yield from _constants(item)
        return
    yield from getattr(node, "consts", ())
    for equation in getattr(node, "eqns", ()):
        yield from (each.val for each in equation.invars if isinstance(each, Literal))
        yield from _constants(list(equation.params.values()))
    yield from (
        each.val
        for each in getattr(getattr(node, "jaxpr", node), "outvars", ())
        if isinstance(each, Literal)
    )
