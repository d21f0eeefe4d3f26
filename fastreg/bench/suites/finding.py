"""Which kind of suite a path holds, and which of a repository's files make it up."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fastreg.bench.worker.settings import SuiteSource

OBJECTS, ASV, PYTEST = (
    f"fastreg.bench.suites.{name}" for name in ("benchmark_objects", "asv_suite", "pytest_suite")
)
ASV_CONFIGS = ("asv.conf.json", "asv.conf.jsonc")
# What gives each kind away in a file, the surest sign first.
_SIGNS = [
    (OBJECTS, rb"^[ \t]*from fastreg\.bench import .*\bBenchmark\b|\bbench\.Benchmark\b"),
    (PYTEST, rb"\bdef test\w*\([^)]*benchmark\b|\bmark\.(codspeed_)?benchmark\b"),
    (ASV, rb"\bdef (time|timeraw|mem|peakmem|track)_\w|^class Time[A-Z_]"),
    (PYTEST, rb"\bdef test"),
]
NO_SUITE = (
    "is no suite; give a file of fastreg.bench.Benchmark objects, "
    "an asv.conf.json or asv's benchmark folder, or tests that use pytest-benchmark"
)
_TEST_FOLDER = re.compile(r"tests?|bench(es|marks?)?|asv_bench|perf(ormance)?")
_TEST_FILE = re.compile(r"(test|bench)_.*\.py|.*_(test|bench)\.py|conftest\.py")


@dataclass(frozen=True)
class FoundSuite:
    source: SuiteSource
    requirements: tuple[str, ...] = ()  # what it needs in an environment that is built for it

    def relative_to(self, root: Path) -> "FoundSuite":
        """With its path as seen from `root`, if it lies within."""
        path = Path(self.source.path)
        if not path.is_relative_to(root):
            return self
        return replace(self, source=replace(self.source, path=str(path.relative_to(root))))

    def owns(self, file: str) -> bool:
        """Whether this file of the repository is part of the suite, and so not of the code under test."""
        suite, path = Path(self.source.path), Path(file)
        if suite.is_absolute() or self.source.adapter not in (OBJECTS, ASV, PYTEST):
            return False
        if path == suite:
            return True
        if self.source.adapter == ASV:
            folder = suite.parent if suite.suffix == ".py" else suite
            return folder != Path() and path.is_relative_to(folder)
        if self.source.adapter != PYTEST:
            return False
        # Tests share helpers with the rest of a folder that is named for tests.
        for folder in (suite, *suite.parents):
            if _TEST_FOLDER.fullmatch(folder.name) and path.is_relative_to(folder):
                return True
        if path.name == "conftest.py" and suite.is_relative_to(path.parent):
            return True
        return path.is_relative_to(suite) and bool(_TEST_FILE.fullmatch(path.name))


def asv_config(folder: Path) -> Path | None:
    """The folder's asv configuration, or that of a subfolder such as asv_bench."""
    for pattern in (*ASV_CONFIGS, *(f"*/{name}" for name in ASV_CONFIGS)):
        if found := sorted(folder.glob(pattern)):
            return found[0]
    return None


def _asv_requirements(config: dict[str, Any]) -> tuple[str, ...]:
    """The packages of asv's matrix. Their versions are left to the project's own pins."""
    matrix = config.get("matrix", {})
    packages = matrix.get("req", {name: pins for name, pins in matrix.items() if not name.startswith("env")})
    names = [name for name, versions in packages.items() if versions not in (None, [None])]
    if config.get("environment_type") in ("conda", "mamba", "rattler"):  # only these are on PyPI for sure
        names = [name for name in names if name.startswith("pip+")]
    return tuple(name.removeprefix("pip+") for name in names)


def _from_asv_config(file: Path) -> FoundSuite:
    import json5

    try:
        config = dict(json5.loads(file.read_text("utf-8")))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{file.name} is not an asv configuration: {error}") from None
    name = config.get("benchmark_dir", "benchmarks")
    folder = (file.parent / name).resolve()
    if not folder.is_dir():
        raise ValueError(f"{file.name} puts the benchmarks in {name!r}, which is not a folder")
    source = SuiteSource(ASV, str(folder), timeout=config.get("default_benchmark_timeout"))
    return FoundSuite(source, _asv_requirements(config))


def _adapter(path: Path) -> str | None:
    files = [path] if path.is_file() else filter(Path.is_file, path.rglob("*.py"))
    sources = [file.read_bytes() for file in files]
    for adapter, sign in _SIGNS:
        possible = path.is_file() or adapter != OBJECTS
        if possible and any(re.search(sign, source, re.MULTILINE) for source in sources):
            return adapter
    return OBJECTS if path.is_file() else None  # it may import its Benchmarks from elsewhere


def find_suite(path: Path, shown: str) -> FoundSuite:
    """`path` is absolute, and `shown` is how the user wrote it."""
    if not path.exists():
        raise ValueError(f"the suite {shown} does not exist; check the path")
    if path.is_file() and path.suffix in (".json", ".jsonc"):
        return _from_asv_config(path)
    for config in (path / name for name in ASV_CONFIGS):
        if config.is_file():
            return _from_asv_config(config)
    adapter = _adapter(path) if path.is_dir() or path.suffix == ".py" else None
    if adapter is None:
        raise ValueError(f"{shown} {NO_SUITE}")
    if adapter == ASV and (beside := asv_config(path.parent)):
        configured = _from_asv_config(beside)
        if configured.source.path == str(path):
            return configured
    requirements = ("pytest", "pytest-benchmark") if adapter == PYTEST else ()
    return FoundSuite(SuiteSource(adapter, str(path)), requirements)
