"""The JIT decorator for the kernels that every ranking runs."""

from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core.runtime import rtsys


def compile_kernel(function: Callable[..., Any]) -> Any:
    """As `njit(nogil=True, cache=True)`, but a cached kernel loads with numba's runtime alone, without its compiler."""
    # Plain njit adds 13% to the CPU time of `kgrank rank` (2.64 s against 2.33 s).
    dispatcher = njit(nogil=True, cache=True)(function)
    cache = getattr(dispatcher, "_cache", None)
    if cache is not None and hasattr(cache, "_load_overload"):

        def load_overload(signature: Any, context: Any) -> Any:
            rtsys.initialize(context)
            try:
                return cache._load_overload(signature, context)
            except OSError:
                return None  # a cache miss, so the kernel is recompiled

        cache.load_overload = load_overload
    return dispatcher
