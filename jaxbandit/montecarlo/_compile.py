"""How kernels are compiled, and the JAX settings that they run under."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import jax

# XLA would split each small step across the cores, which makes two cores slower than one.
# The runner uses the cores through threads over chunks instead.
_COMPILER_OPTIONS = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}


def compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`jax.jit` for a kernel. Call it once, at module level, so that compilations are reused."""
    return jax.jit(function, compiler_options=_COMPILER_OPTIONS, **options)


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
