"""How fastreg compiles: without the GIL, and cached on disk wherever that is possible."""

import os
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, NoReturn

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload, register_jitable

from fastreg.kernels.cache import KernelCache
from fastreg.kernels.compilers import HelperCompiler, KernelCompiler

# For `entry`. The first two take every order and stride, so nothing compiles twice.
MATRIX, VECTOR = (numba.types.Array(numba.float64, dimensions, "A", readonly=True) for dimensions in (2, 1))
RESULT = numba.types.Array(numba.float64, 2, "C")

_DISABLED = bool(vars(numba.config)["DISABLE_JIT"])
# Unless they are set, fastmath and _nrt are inherited from the caller, which may be a user's function.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False, "_nrt": True}
_HELPER_OPTIONS = _OPTIONS | {"pipeline_class": HelperCompiler}

# A fork waits for any compilation to end. Otherwise the child would inherit a lock that no thread of its own holds.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that Python calls. To another kernel it is a helper."""
    dispatcher = _dispatcher(function, **options)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return dispatcher(*arguments)

    in_kernels(call, lambda *_kinds: function, **options)
    return call


def in_kernels(function: Callable[..., Any], choose: Callable[..., Any], **options: Any) -> None:
    """Where a kernel calls `function`, compile the helper that `choose` gives for the arguments' types."""
    chosen: Any = _HELPER_OPTIONS | options
    overload(function, jit_options=chosen, strict=False)(choose)


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    if _DISABLED:
        return _refuse
    dispatcher = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS | options)(function)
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
        dispatcher = _dispatcher(function)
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
    """Let kernels call a function that allocates nothing. Python runs it as it is."""
    # Unlike njit, this does not compile again for each constant that is passed.
    return register_jitable(**_HELPER_OPTIONS | {"_nrt": False} | options)(function)


def allocating_helper(function: Callable[..., Any]) -> Any:
    return helper(function, _nrt=True)


def inline(function: Callable[..., Any]) -> Any:
    """A helper that is always merged into its caller, so that vectors stay in registers."""
    return helper(function, forceinline=True)
