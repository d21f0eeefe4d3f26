"""How fastreg compiles: without the GIL, and cached on disk wherever that is possible."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

# For `entry`. The first two take every order and stride, so nothing compiles twice.
MATRIX, VECTOR = (numba.types.Array(numba.float64, dimensions, "A", readonly=True) for dimensions in (2, 1))
RESULT = numba.types.Array(numba.float64, 2, "C")


_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from fastreg([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _imported_by(source: Path) -> list[Path]:
    """The package's own files that this one imports at its top level."""
    paths = []
    for module, names in _IMPORT.findall(source.read_bytes()):
        parent = _PACKAGE.joinpath(*module.decode().split("."))
        paths += [parent, *(parent / name for name in re.findall(r"\w+", names.decode()))]
    modules = [path for path in paths if path != _PACKAGE]
    files = [file for module in modules for file in (module.with_suffix(".py"), module / "__init__.py")]
    return [file for file in files if file.is_file()]


@cache
def _digest(source: Path) -> str:
    """A hash of this file and of all that it imports from the package, directly or not."""
    sources, waiting = set(), [source, Path(__file__)]
    while waiting:
        if (file := waiting.pop()) not in sources:
            sources.add(file)
            waiting += _imported_by(file)
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(sources))).hexdigest()[:10]


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that Python calls."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    # numba names a cache file after the function, and notices edits to that function's file alone.
    # With the digest in the name, an edit to a callee or a constant cannot leave stale machine code in use.
    function.__qualname__ = f"{function.__name__}_{_digest(Path(function.__code__.co_filename))}"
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
