"""How kernels are compiled, and the JAX settings that they run under."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, TypeVar

import jax

_COMPILER_OPTIONS = {
    # The first pass would split each small step across the cores, which makes two cores slower than
    # one. In JAX 0.10, the second would drop the barriers of `apart` before they take effect.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,cse_barrier_expander",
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

    def jitted() -> Any:
        # JAX keys its caches on the function object, so a new object starts with none.
        fresh = functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))
        return jax.jit(fresh, compiler_options=_COMPILER_OPTIONS, **options)

    name, usual = f"{function.__module__}.{function.__qualname__}", jitted()
    by_edition = functools.lru_cache(32)(lambda _: jitted())

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        listener = trace_listener.get()
        edition = (
            listener(name, jitted().trace(*args, **kwargs))
            if listener
            else editions.get().get(name)
        )
        return (by_edition(edition) if edition else usual)(*args, **kwargs)

    return call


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
