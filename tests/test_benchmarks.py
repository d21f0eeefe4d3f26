"""pytest-benchmark's view of the catalog. Run it with `pytest --benchmark`."""

from functools import lru_cache

import pytest
from numpy.linalg import LinAlgError

from fastreg import catalog

# This peer drops the first row rather than weighting it, so it answers a slightly different question.
FEWEST_DIGITS = {("gls_ar", "statsmodels"): 1}

instance_of = lru_cache(maxsize=1)(catalog.Workload.instance)


def as_parameter(case):
    """The id names the data, since pytest-benchmark compares saved runs by id alone."""
    load = case.workload
    size = f"{load.n}x{load.p}"
    marks = [pytest.mark.benchmark(group=f"{load.problem} {size} {load.data}")]
    if case.skip:
        marks.append(pytest.mark.skip(reason=case.skip))
    return pytest.param(load, case.method, id=f"{load.problem}-{size}-{case.method}-{load.data}", marks=marks)


@pytest.mark.filterwarnings("ignore::fastreg.RankWarning", "ignore::scipy.linalg.LinAlgWarning")
@pytest.mark.parametrize(("workload", "method"), list(map(as_parameter, catalog.cases())))
def test_speed(benchmark, workload, method):
    instance = instance_of(workload)
    call = catalog.bind(workload.problem, method, instance.inputs)
    may_fail = workload.ill_conditioned and method != "auto"
    try:
        call()  # compiling is no part of a call
    except LinAlgError as error:
        if may_fail:
            pytest.xfail(f"it cannot solve dependent columns: {error}")
        raise
    digits = instance.digits(benchmark(call))
    benchmark.extra_info.update(
        problem=workload.problem, method=method, n=workload.n, p=workload.p, data=workload.data, digits=digits
    )
    if may_fail and digits < catalog.WRONG_BELOW:
        pytest.xfail(f"it keeps {digits:.1f} digits on dependent columns")
    assert digits >= FEWEST_DIGITS.get((workload.problem, method), catalog.WRONG_BELOW)
