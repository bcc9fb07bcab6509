"""Numba settings shared by all kernels."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from qexp.core.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])


def _compile(function: F, *signature: Any, cache: bool = False, **options: Any) -> F:
    # NumPy's error model drops the zero-division branch that would block vector instructions.
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if cache:
        # Raised when no cache folder is writable, as in a read-only install with no home.
        with contextlib.suppress(RuntimeError):
            compiled._cache = KernelCache(function)
    for only in signature:
        compiled.compile(only)
        compiled.disable_compile()
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compile with exact floating point."""
    return _compile(function, cache=True)


def vector_kernel(function: F, *signature: Any) -> F:
    """Compile with the fast math that vector code needs. The function may not allocate arrays."""
    # No references are counted, since on arrays that all cores share that would make them wait.
    return _compile(function, *signature, cache=True, fastmath=True, _nrt=False)


def inlined(function: F) -> F:
    """Compile a helper into the loops that call it."""
    return _compile(function, fastmath=True, forceinline=True, _nrt=False)


def uncached(function: F, *signature: Any, counted: bool = True) -> F:
    """Compile a loop around a user's function, whose edits Numba's cache would not notice.

    Unless references are `counted`, it may not allocate arrays, like a vector kernel.
    """
    return _compile(function, *signature, _nrt=counted)


def jitted(function: F) -> F:
    """Compile a user's function, unless they have decorated it with `numba.njit` already."""
    return function if numba.extending.is_jitted(function) else uncached(function)


def numba_failure(error: Exception) -> str:
    """Return the telling part of one of Numba's long error messages."""
    lines = (line for line in str(error).splitlines()[:12] if "pipeline" not in line)
    return " ".join(" ".join(lines).split())[:400]


@functools.lru_cache(maxsize=64)
def pointer_to(function: Any) -> Any:
    """Wrap a compiled function as a kernel's argument, so that Numba need not look it up again."""
    (compiled,) = function.overloads.values()
    pointer = numba.types.CompileResultWAP(compiled)
    pointer._numba_type_ = numba.types.FunctionType(compiled.signature)
    return pointer
