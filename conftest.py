"""`pytest` runs the correctness tests, and `pytest --benchmark` runs the benchmarks instead."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--benchmark", action="store_true", help="run the benchmarks instead of the other tests")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    wanted = config.getoption("benchmark") or config.getoption("benchmark_only", False)
    others = [item for item in items if ("benchmark" in item.fixturenames) != wanted]
    items[:] = [item for item in items if ("benchmark" in item.fixturenames) == wanted]
    config.hook.pytest_deselected(items=others)
