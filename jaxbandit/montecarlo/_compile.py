"""How kernels are compiled, and the JAX settings that they run under."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, TypeVar

import jax

from jaxbandit.montecarlo._machine import host_devices

# XLA would split each small step across the cores, which makes two cores slower than one.
# The runner uses the cores through threads over chunks instead.
_SKIPPED_PASSES = ["cpu-parallel-task-assigner"]
if jax.__version_info__ < (0, 11):
    # The first drops the barriers of `apart` before they take effect. The second cannot keep them.
    _SKIPPED_PASSES += ["cse_barrier_expander", "small-while-loop-hoisting"]
_CPU_OPTIONS = {
    "xla_disable_hlo_passes": ",".join(_SKIPPED_PASSES),
    "xla_cpu_prefer_vector_width": 512,  # XLA stops at 256 bits, even where there are more
}

_Tree = TypeVar("_Tree")

#: For each kernel, a name for the state of the user's code in it. JAX reuses a compilation even
#: after a global that the code reads has changed, so each edition is compiled apart.
editions: ContextVar[Mapping[str, str]] = ContextVar("editions", default=MappingProxyType({}))
#: When set, it gets each kernel's name and a fresh trace, and returns the edition to run.
trace_listener: ContextVar[Callable[[str, Any], str] | None] = ContextVar("listener", default=None)


def compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`jax.jit` for a kernel. Call it once, at module level, so that compilations are reused."""

    def jitted(on_cpu: bool) -> Any:
        # JAX keys its caches on the function object, so a new object starts with none.
        fresh = functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))
        return jax.jit(fresh, compiler_options=_CPU_OPTIONS if on_cpu else None, **options)

    name, usual = f"{function.__module__}.{function.__qualname__}", (jitted(False), jitted(True))
    by_edition = functools.lru_cache(32)(lambda _, on_cpu: jitted(on_cpu))

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        listener, on_cpu = trace_listener.get(), runs_on_cpu()
        edition = (
            listener(name, jitted(on_cpu).trace(*args, **kwargs))
            if listener
            else editions.get().get(name)
        )
        return (by_edition(edition, on_cpu) if edition else usual[on_cpu])(*args, **kwargs)

    return call


def runs_on_cpu() -> bool:
    """Whether a kernel called now would."""
    device = jax.default_device.value or jax.default_backend()
    return getattr(device, "platform", device) == "cpu"


@contextlib.contextmanager
def pinned_settings(device: Any = None) -> Iterator[None]:
    """Override, in this thread only, each JAX setting that could change or break a result.

    64-bit types are on, so a kernel names the dtype of every array that should be narrower.
    """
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
def holding(variable: ContextVar, value: Any) -> Iterator[None]:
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
