"""Import parts of this fastreg beside another revision of its library, or where none is installed.

The measuring code must be the same for every revision that it measures. This file is run by its path,
so it imports nothing of fastreg.
"""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]


class EmptyParent:
    """The last finder to be asked. It lets `import fastreg.bench` work without the library."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        return importlib.machinery.ModuleSpec(name, None, is_package=True) if name == "fastreg" else None


def import_from(name: str, location: Path) -> None:
    """Make `name` mean the package or file at `location`. Its parent package is not imported."""
    spec = importlib.util.spec_from_file_location(
        name, location / "__init__.py" if location.is_dir() else location
    )
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def overlay(*subpackages: str) -> None:
    """Take these subpackages, such as "bench", from the fastreg that holds this file."""
    sys.meta_path.append(EmptyParent)
    for name in subpackages:
        import_from(f"fastreg.{name}", PACKAGE / name)
