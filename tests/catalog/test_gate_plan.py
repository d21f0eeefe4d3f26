import pytest

from fastreg.catalog import PROBLEMS, Contender, bind, contenders
from fastreg.catalog.gate.plan import plan


@pytest.mark.parametrize("problem", PROBLEMS)
def test_every_method_gets_rising_sizes_for_an_exponent(problem):
    for contender in [*contenders(problem), Contender("unknown", "fastreg"), Contender("f.py:f", "user")]:
        sizes = [case.workload.n for case in plan(problem, contender).rows]
        assert sizes == sorted(set(sizes))
        assert sizes[-1] >= 3 * sizes[-2]


def test_the_tuned_solver_is_timed_on_its_threaded_path_and_on_hard_data():
    auto = next(contender for contender in contenders("ols") if contender.name == "auto")
    names = {case.name for case in plan("ols", auto).timed()}
    assert {"ols/auto/100x8", "ols/auto/1000000x20/threaded", "ols/auto/200x10/condition-1e9"} <= names
    assert {"ols/auto/3000x24/one-hot", "ols/auto/3000x24/independent", "ols/auto/442x11/diabetes"} <= names


@pytest.mark.parametrize("problem", ["ols", "gls", "training_mse"])
def test_hard_data_poses_each_problem(problem):
    hard = plan(problem, Contender("qr", "fastreg")).hard[0].workload.instance()
    assert hard.digits(bind(problem, "qr", hard.inputs)()) > 9
