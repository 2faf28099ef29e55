"""How kernels are compiled, and the JAX settings that they run under."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

import jax

from jaxbandit._types import PyTree
from jaxbandit.montecarlo._machine import host_devices, refuse_forked_process

# XLA would split each small step across the cores, which makes two cores slower than one.
# The runner uses the cores through threads over chunks instead.
_SKIPPED_PASSES = ["cpu-parallel-task-assigner"]
if jax.__version_info__ < (0, 11):
    # The first drops the barriers of `apart` before they take effect. The second cannot keep them.
    _SKIPPED_PASSES += ["cse_barrier_expander", "small-while-loop-hoisting"]
_VECTOR_BITS = 512  # XLA stops at 256, even where there are more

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


def apart(values: _Tree) -> _Tree:
    """The same values, computed in kernels of their own.

    XLA fuses cheap operations into their readers, and so repeats a long chain of them for each row
    that it is broadcast to, or runs it in scalar code. It does not fuse across a barrier.
    """
    return jax.lax.optimization_barrier(values)
