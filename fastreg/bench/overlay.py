"""Import parts of this fastreg beside another revision of its library, or where none is installed.

The measuring code must be the same for every revision that it measures. This file is run by its path,
so it imports nothing of fastreg.
"""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

PACKAGE = Path(__file__).parents[1]


class EmptyParent(Loader):
    """The last finder to be asked. It lets `import fastreg.bench` work without the library."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return ModuleSpec(name, self, is_package=True) if name == "fastreg" else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["bench"] = sys.modules["fastreg.bench"]


def import_from(name: str, location: Path) -> ModuleType:
    """Make `name` mean the package or file at `location`. Its parent package is not imported."""
    spec = importlib.util.spec_from_file_location(
        name, location / "__init__.py" if location.is_dir() else location
    )
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextmanager
def without_library() -> Iterator[None]:
    """Keep `from . import x` and pickle from importing the top package, as both would.

    The library is slow to import, may be broken, and must come from the revision under test.
    """
    stand_in = ModuleType("fastreg")
    sys.modules.setdefault("fastreg", stand_in)
    try:
        yield
    finally:
        if sys.modules["fastreg"] is stand_in:
            del sys.modules["fastreg"]


def overlay(*modules: str) -> None:
    """Import these modules, such as "bench" or "catalog.suite", from the fastreg that holds this file."""
    sys.meta_path.append(EmptyParent())
    with without_library():
        for name in modules:
            subpackage = name.partition(".")[0]
            if f"fastreg.{subpackage}" not in sys.modules:
                import_from(f"fastreg.{subpackage}", PACKAGE / subpackage)
            importlib.import_module(f"fastreg.{name}")
