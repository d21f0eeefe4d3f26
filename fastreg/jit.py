"""How fastreg compiles: without the GIL, and cached on disk wherever that is possible."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

# For `entry`. The first two take every order and stride, so nothing compiles twice.
MATRIX, VECTOR = (numba.types.Array(numba.float64, dimensions, "A", readonly=True) for dimensions in (2, 1))
RESULT = numba.types.Array(numba.float64, 2, "C")


@cache
def _digest(folder: Path) -> str:
    sources = [Path(__file__), Path(__file__).with_name("simd.py"), *sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:10]


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that Python calls. It may call compiled code from `simd` and its own folder."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    # numba names a cache file after the function, and notices edits to that function's file alone.
    # With the folder's digest in the name, an edit to a callee cannot leave stale machine code in use.
    function.__qualname__ = f"{function.__name__}_{_digest(Path(function.__code__.co_filename).parent)}"
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no writable cache folder: compile in each process
        return numba.njit(**options)(function)


def entry(*kinds: Any) -> Callable[[Callable[..., Any]], Callable[[], Callable[..., Any]]]:
    """A kernel for small inputs, called as `f()(arguments)`. It skips numba's dispatch, and so checks no type."""

    def define(function: Callable[..., Any]) -> Callable[[], Callable[..., Any]]:
        dispatcher = kernel(function)
        return cache(lambda: dispatcher.compile(kinds))

    return define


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
