"""Machine code kept on disk between processes.

numba's own cache misses edits to a kernel's callees and constants, fails for good on a damaged file, and cannot
read a folder that it cannot write, as in a container image. Here each compiled signature is one checked file,
named `module.digest.kernel.variant.nbc`. Whatever goes wrong with a file, the kernel is just compiled again.
"""

import hashlib
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from numba.misc.appdirs import user_cache_dir

_PACKAGE = Path(__file__).parents[1]
_COMPILE_OPTIONS = Path(__file__).with_name("jit.py")
_IMPORT = re.compile(rb"^from fastreg([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(caching.NullCache):
    """What a numba dispatcher asks before it compiles, and tells afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._source = Path(function.__code__.co_filename)
        self._prefix = _prefix(self._source)  # now, while the files are those that were imported

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        target_context.refresh()
        name = self._file_name(signature, target_context.codegen())
        for folder in _folders(self._source.parent):
            with suppress(OSError):
                content = (folder / name).read_bytes()
                checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(pickled).digest():
                    return compiler.CompileResult._rebuild(target_context, *pickle.loads(pickled))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # the code holds addresses in this process
            return
        name = self._file_name(signature, compiled.codegen)
        pickled = serialize.dumps(compiled._reduce())
        for folder in _folders(self._source.parent):
            with suppress(OSError):
                _write_whole(folder / name, hashlib.sha256(pickled).digest() + pickled)
                if self._source.is_relative_to(_PACKAGE):
                    _remove_stale(folder, self._source.parent)
                return

    def _file_name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        variant = (
            [str(kind) for kind in signature],
            function.__code__.co_firstlineno,
            serialize.dumps(captured),
            codegen.magic_tuple(),  # the CPU and its features
            sys.implementation.cache_tag,
            vars(numba.config)["BOUNDSCHECK"],
        )
        return f"{self._prefix}{function.__name__}.{_short_hash(repr(variant).encode())}.nbc"


def _folders(source_folder: Path) -> list[Path]:
    """Where the code of that folder's kernels may be, in order of preference."""
    own = f"{source_folder.name}_{_short_hash(os.fsencode(source_folder))}"
    if chosen := vars(numba.config)["CACHE_DIR"]:
        return [Path(chosen, own)]
    return [source_folder / "__pycache__", Path(user_cache_dir("numba", appauthor=False), own)]


def writable_folder() -> Path:
    """Under which the code will be kept. It is an error if there is none."""
    folders = _folders(_PACKAGE)
    for folder in folders:
        with suppress(OSError):
            _write_whole(folder / "probe.nbc", b"")
            (folder / "probe.nbc").unlink()
            return folder.parent
    raise OSError(
        f"cannot write compiled code to {folders[0].parent}; set NUMBA_CACHE_DIR to a writable folder"
    )


def _write_whole(file: Path, content: bytes) -> None:
    """Another process sees all of the file or none of it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(f".{uuid.uuid4().hex}.nbc")
    try:
        draft.write_bytes(content)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _remove_stale(folder: Path, source_folder: Path) -> None:
    """Delete the code of modules that have since changed or gone."""
    for file in folder.glob("*.nb[ci]"):
        source = source_folder / f"{file.name.partition('.')[0]}.py"
        if not (source.is_file() and file.name.startswith(_prefix(source))):
            with suppress(OSError):
                file.unlink()


@cache
def _prefix(source: Path) -> str:
    """The module's name, and a hash of it, of all that it imports from the package, and of numba's version."""
    sources, waiting = set(), [source, _COMPILE_OPTIONS]
    while waiting:
        if (file := waiting.pop()) not in sources:
            sources.add(file)
            waiting += _imported_by(file)
    content = b"".join(_digest(file) for file in sorted(sources, key=str))
    return f"{source.stem}.{_short_hash(content + numba.__version__.encode())}."


@cache
def _digest(source: Path) -> bytes:
    return hashlib.sha256(source.read_bytes()).digest()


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


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
