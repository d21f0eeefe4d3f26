"""How fastreg compiles: without the GIL, and cached on disk wherever that is possible."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from fastreg.kernels.cache import KernelCache

# For `entry`. The first two take every order and stride, so nothing compiles twice.
MATRIX, VECTOR = (numba.types.Array(numba.float64, dimensions, "A", readonly=True) for dimensions in (2, 1))
RESULT = numba.types.Array(numba.float64, 2, "C")

_DISABLED = bool(vars(numba.config)["DISABLE_JIT"])

# A fork waits for any compilation to end. Otherwise the child would inherit a lock that no thread of its own holds.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that Python calls."""
    if _DISABLED:
        return _refuse
    # Unless it is set, fastmath is inherited from a user's function that is being compiled.
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False, **options}
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def _refuse(*_arguments: Any, **_named: Any) -> NoReturn:
    raise RuntimeError(
        "NUMBA_DISABLE_JIT is set, but fastreg's kernels use vector instructions and only run compiled; "
        "unset it, or set it to 0"
    )


def entry(*kinds: Any) -> Callable[[Callable[..., Any]], Any]:
    """A kernel for small inputs, called as `f()(arguments)`. It skips numba's dispatch, and so checks no type.

    `f.for_kernels()` gives the same machine code for compiled callers.
    """

    def define(function: Callable[..., Any]) -> Callable[[], Callable[..., Any]]:
        if _DISABLED:
            return _refuse
        dispatcher = kernel(function)
        compiled: Any = cache(lambda: dispatcher.compile(kinds))

        def for_kernels() -> Any:
            compiled()
            dispatcher.disable_compile()  # so that callers convert their arrays to these kinds
            return dispatcher

        compiled.for_kernels = for_kernels
        return compiled

    return define


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing. With no references to count, it compiles much sooner."""
    return kernel(function, _nrt=False)


def summing_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose sums may be reordered and fused. NaN and infinity keep their meaning."""
    return kernel(function, fastmath={"reassoc", "contract"})


def helper(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that only kernels call, and that allocates nothing."""
    # Unlike njit, this does not compile again for each constant that is passed.
    options = {"no_cfunc_wrapper": True, "_nrt": False, "fastmath": False, **options}
    return register_jitable(error_model="numpy", **options)(function)


def allocating_helper(function: Callable[..., Any]) -> Any:
    return helper(function, _nrt=True)


def inline(function: Callable[..., Any]) -> Any:
    """A helper that is always merged into its caller, so that vectors stay in registers."""
    return helper(function, forceinline=True)


def merged(function: Callable[..., Any]) -> Any:
    """A helper that calls kernels. It is pasted into its callers, or those would be optimised once more."""
    return numba.njit(inline="always")(function)
