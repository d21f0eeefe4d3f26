"""Make imports reach the revision under test, and not the user's checkout."""

import os
import sys
import sysconfig
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from fastreg.bench.worker.settings import Revision


class Redirect:
    """Sends imports that would reach the user's checkout, as an editable install does, to our copy."""

    def __init__(self, repository: Path, root: Path) -> None:
        self.repository, self.root = repository, root

    def twin(self, location: str) -> Path | None:
        path = Path(location).resolve()
        installed = "site-packages" in path.parts or path.is_relative_to(Path(os.__file__).resolve().parent)
        if installed or path.is_relative_to(self.root) or not path.is_relative_to(self.repository):
            return None
        return self.root / path.relative_to(self.repository)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name.startswith(("fastreg.bench.", "fastreg.catalog.")):  # the measuring code is the command's
            return None
        finders = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        location = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
        if not location or not os.path.isabs(location) or not (twin := self.twin(location)):
            return spec
        if spec := PathFinder.find_spec(name, [str(twin.parent)]):
            return spec
        raise ModuleNotFoundError(f"No module named {name!r} in this revision", name=name)


class InstalledFirst:
    """Keeps a package's source folder from hiding its built and installed form."""

    def __init__(self, sources: list[Path]) -> None:
        self.sources = list(map(str, sources))
        self.installed = [sysconfig.get_path("platlib"), sysconfig.get_path("purelib")]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if path is None and PathFinder.find_spec(name, self.sources):
            return PathFinder.find_spec(name, self.installed)
        return None


def enter(revision: Revision) -> None:
    root = Path(revision.root)
    redirect, sources = Redirect(Path(revision.repository), root), [root, root / "src"]
    sys.path[:] = map(str, [*sources, *(redirect.twin(entry) or entry for entry in sys.path)])
    if revision.installed:
        sys.meta_path.insert(0, InstalledFirst(sources))
    sys.meta_path.insert(0, redirect)


def installed_versions() -> dict[str, str]:
    versions = {"python": sys.version.split()[0]}
    for distribution in import_module("importlib.metadata").distributions():
        versions.setdefault(str(distribution.name).lower(), distribution.version)
    return versions


def imported_files() -> dict[str, str]:
    """The file of each top-level module that has been imported."""
    modules = {name: module for name, module in list(sys.modules.items()) if "." not in name}
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in modules.items()}
    return {name: file for name, file in files.items() if isinstance(file, str)}
