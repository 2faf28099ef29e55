"""An edition names what a user's code does now.

JAX keeps a trace for as long as the function lives, even after a global that it reads has changed.
So each study traces the user's code afresh, digests the trace, and runs its kernels under that
digest, which JAX adds to the key of every cache. Unchanged code is not compiled again.
"""

import contextlib
import hashlib
import re
import uuid
from collections.abc import Callable, Iterator

import jax
import numpy as np
from jax import Array
from jax.extend.core import Literal

from jaxbandit._types import PyTree

_current = jax.make_user_context(default_value="")
_CALLBACKS = "pure_callback", "io_callback"
_OPAQUE = "opaque "


def edition_of(probe: Callable[..., PyTree], *arguments: PyTree) -> str:
    """`probe` calls the user's code. Of its `arguments`, only the shapes and types count."""
    with _current(uuid.uuid4().hex):  # so that even the user's own `jit` traces again
        jaxpr = jax.make_jaxpr(lambda *leaves: probe(*leaves))(*arguments)
    text = re.sub(r"0x[0-9a-f]{8,}", "", str(jaxpr))  # addresses of functions
    digest = hashlib.sha256(text.encode())
    constants = list(_constants(jaxpr))
    if any(name in text for name in _CALLBACKS) or any(map(_is_tracer, constants)):
        return _OPAQUE + uuid.uuid4().hex  # a trace does not show what these will do
    for constant in constants:
        if jax.dtypes.issubdtype(getattr(constant, "dtype", float), jax.dtypes.prng_key):
            with jax.ensure_compile_time_eval():
                constant = jax.random.key_data(constant)
        digest.update(np.asarray(constant).tobytes())
    return digest.hexdigest()[:32]


def under(edition: str) -> contextlib.AbstractContextManager[object]:
    """In this thread only. The edition of our own code is ""."""
    return _current(edition)


def edition_in_force() -> str:
    return _current.value


def is_opaque(edition: str) -> bool:
    """Whether it differs each time that it is taken."""
    return _OPAQUE in edition


def _is_tracer(value: object) -> bool:
    return isinstance(value, jax.core.Tracer)


def _constants(node: object) -> Iterator[Array]:
    """The values that a trace closes over, at any depth. Its text omits or rounds them."""
    if isinstance(node, tuple | list):
        for item in node:
            yield from _constants(item)
        return
    yield from getattr(node, "consts", ())
    for equation in getattr(node, "eqns", ()):
        yield from (each.val for each in equation.invars if isinstance(each, Literal))
        yield from _constants(list(equation.params.values()))
    outputs = getattr(getattr(node, "jaxpr", node), "outvars", ())
    yield from (each.val for each in outputs if isinstance(each, Literal))
