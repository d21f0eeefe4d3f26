"""Imports point one way, as docs/contributing.md lays them out."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "fastreg"
SOURCES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}
_table = (
    (ROOT / "docs" / "contributing.md").read_text("utf-8").partition("## Layout")[2].partition("\n## ")[0]
)
LAYERS = [re.findall(r"`(\w+)(?:/|\.py)`", row) for row in re.findall(r"^\| (`.*?) \|", _table, re.MULTILINE)]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imported_by(module):
    """The package's modules that run when this one is imported."""
    package = module if SOURCES[module].name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.parse(SOURCES[module].read_bytes()).body:
        if isinstance(node, ast.ImportFrom):
            parent = package.rsplit(".", node.level - 1)[0] if node.level else ""
            origin = ".".join(filter(None, [parent, node.module]))
            for name in node.names:
                target = f"{origin}.{name.name}" if f"{origin}.{name.name}" in SOURCES else origin
                if target in SOURCES and target != "fastreg":
                    yield target


def test_no_import_cycle():
    graph = {module: set(imported_by(module)) for module in SOURCES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(SOURCES)


def test_the_table_has_every_folder_and_file():
    assert set(DEPTH) == {module.split(".")[1] for module in SOURCES if module != "fastreg"} - {"__main__"}


@pytest.mark.parametrize("part", DEPTH)
def test_each_layer_imports_only_those_below(part):
    modules = [module for module in SOURCES if f"{module}.".startswith(f"fastreg.{part}.")]
    used = {target.split(".")[1] for module in modules for target in imported_by(module)} - {part}
    assert {name for name in used if DEPTH[name] <= DEPTH[part]} == set()
    if part in ("bench", "catalog"):  # they must be able to judge any revision of the library
        assert used <= {"bench"}
