"""How kernels are compiled, the JAX settings that they run under, and when they are stale."""

import contextlib
import functools
import hashlib
import re
import uuid
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

import jax
import numpy as np
from jax import Array
from jax.ad_checkpoint import checkpoint_name
from jax.extend.core import Literal

from jaxbandit._core.traced_values import explained
from jaxbandit._core.types import PyTree
from jaxbandit._engine.machine import host_devices, refuse_forked_process

# XLA would split each small step across the cores, which makes two cores slower than one.
# The runner uses the cores through threads over chunks instead.
_SKIPPED_PASSES = ["cpu-parallel-task-assigner"]
if jax.__version_info__ < (0, 11):
    # The first drops the barriers of `unfused` before they act. The second cannot keep them.
    _SKIPPED_PASSES += ["cse_barrier_expander", "small-while-loop-hoisting"]
_VECTOR_BITS = 512  # XLA stops at 256, even where there are more

_current = jax.make_user_context(default_value="")
_CALLBACKS = "pure_callback", "io_callback"
_OPAQUE = "opaque "
ANY_RUN = "jaxbandit.in_any_run"

_Tree = TypeVar("_Tree")
_Value = TypeVar("_Value")


def compiled(
    function: Callable[..., PyTree], *, hoists: bool = True, **options: Any
) -> Callable[..., PyTree]:
    """`jax.jit` for a kernel. Call it once, at module level, so that compilations are reused.

    Each thing that XLA `hoists` out of a loop takes 30 ms to compile, however cheap it is to redo.
    """
    skipped = _SKIPPED_PASSES if hoists else [*_SKIPPED_PASSES, "while-loop-invariant-code-motion"]
    cpu_options = {
        "xla_disable_hlo_passes": ",".join(skipped),
        "xla_cpu_prefer_vector_width": _VECTOR_BITS,
    }
    usual = jax.jit(function, **options)
    on_cpu = jax.jit(function, compiler_options=cpu_options, **options)

    @functools.wraps(function)
    def call(*args: PyTree, **kwargs: PyTree) -> PyTree:
        return (on_cpu if runs_on_cpu() else usual)(*args, **kwargs)

    return call


def runs_on_cpu() -> bool:
    """Whether a kernel called now would."""
    device = jax.default_device.value or jax.default_backend()
    return getattr(device, "platform", device) == "cpu"


@contextlib.contextmanager
def pinned_settings(device: jax.Device | None = None) -> Iterator[None]:
    """Override, in this thread only, each JAX setting that could change or break a result.

    64-bit types are on, so a kernel names the dtype of every array that should be narrower.
    """
    refuse_forked_process()
    with (
        jax.enable_x64(True),
        jax.default_device(device),
        jax.default_prng_impl("threefry2x32"),
        jax.threefry_partitionable(True),
        jax.default_matmul_precision("highest"),
        jax.numpy_dtype_promotion("standard"),
        jax.numpy_rank_promotion("allow"),
        jax.debug_nans(False),
        jax.debug_infs(False),
        jax.disable_jit(False),
        jax.transfer_guard("allow"),
    ):
        yield


def on_host() -> contextlib.AbstractContextManager[None]:
    """`pinned_settings` for a study's small preparations. JAX's first array on a GPU would take
    three quarters of its memory, even if the study then ran on the CPU.
    """
    return pinned_settings(host_devices()[0])


@contextlib.contextmanager
def holding(variable: ContextVar[_Value], value: _Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def unfused(values: _Tree) -> _Tree:
    """The same values, computed in kernels of their own.

    XLA fuses cheap operations into their readers, and so repeats a long chain of them for each row
    that it is broadcast to, or runs it in scalar code. It does not fuse across a barrier.
    """
    return jax.lax.optimization_barrier(values)


def in_any_run(goes_on: Array) -> Array:
    """For the test of a loop whose further turns change nothing in a run that has finished.

    A block of runs then need not keep such a run's state apart.
    """
    return checkpoint_name(goes_on, ANY_RUN)


# A code digest names what a user's code does now.
#
# JAX keeps a trace for as long as the function lives, even after a global that it reads has
# changed. So each study traces the user's code afresh, digests the trace, and runs its kernels
# under that digest, which JAX adds to the key of every cache. Unchanged code is not compiled again.


def digest_of_trace(probe: Callable[..., PyTree], *arguments: PyTree) -> str:
    """`probe` calls the user's code. Of its `arguments`, only the shapes and types count."""
    with explained(), _current(uuid.uuid4().hex):  # so that even a user's `jit` traces again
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


def keyed_by(digest: str) -> contextlib.AbstractContextManager[object]:
    """In this thread only. The digest of our own code is ""."""
    return _current(digest)


def digest_in_force() -> str:
    return _current.value


def is_opaque(digest: str) -> bool:
    """Whether it differs each time that it is taken."""
    return _OPAQUE in digest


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
