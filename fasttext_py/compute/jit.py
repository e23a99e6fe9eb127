"""The decorators that compile code: `kernel` for Python to call, `helper` for kernels to call.

Compiled code allocates nothing and checks no bounds, so its callers size and check every array.
"""

from collections.abc import Callable
from typing import Any

import numba

from fasttext_py.compute.cache import KernelCache

# Without its runtime numba counts no references, which would cost more than a short helper does.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on its first call, keep the code on disk, and run it without the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    """Compile `function` into the kernels that call it. Python must not call it."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def view_helper(function: Callable[..., Any]) -> Any:
    """A helper that returns part of an array, which numba allows only if it pastes the code in."""
    return numba.njit(inline="always", no_cpython_wrapper=True, **_OPTIONS)(function)


def specialized(compiled: Any, *arguments: object) -> Callable[..., Any]:
    """The kernel for exactly these arguments' types, without the dispatch that checks them."""
    signature = tuple(numba.typeof(argument) for argument in arguments)
    entry_point: Callable[..., Any] = compiled.compile(signature)
    return entry_point
