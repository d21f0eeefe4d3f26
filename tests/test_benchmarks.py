"""pytest-benchmark's view of the catalog. Run it with `pytest --benchmark`."""

from functools import lru_cache

import pytest

from fastreg import catalog

# This peer drops the first row rather than weighting it, so it answers a slightly different question.
FEWEST_DIGITS = {("gls_ar", "statsmodels"): 2}

instance_of = lru_cache(maxsize=1)(catalog.Workload.instance)


def as_parameter(case):
    load = case.workload
    marks = [pytest.mark.benchmark(group=f"{load.problem} {load.n}x{load.p}")]
    if case.skip:
        marks.append(pytest.mark.skip(reason=case.skip))
    name = case.method
    return pytest.param(load, name, id=f"{load.problem}-{load.n}x{load.p}-{name}", marks=marks)


@pytest.mark.parametrize(("workload", "method"), list(map(as_parameter, catalog.cases())))
def test_speed(benchmark, workload, method):
    instance = instance_of(workload)
    call = catalog.bind(workload.problem, method, instance.inputs)
    if benchmark.enabled:
        call()  # compiling is no part of a call
    digits = instance.digits(benchmark(call))
    benchmark.extra_info.update(
        problem=workload.problem, method=method, n=workload.n, p=workload.p, digits=digits
    )
    assert digits >= FEWEST_DIGITS.get((workload.problem, method), catalog.WRONG_BELOW)
