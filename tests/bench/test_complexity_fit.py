import numpy as np
import pytest

from fastreg.bench.complexity import fit_all, fit_exponent
from fastreg.bench.ranking import contests, crossovers, sweep
from fastreg.bench.results import ContenderInfo, ProblemInfo, Result

ROWS = [100, 300, 1000, 3000, 10_000, 30_000, 100_000]
COLUMNS = [2, 4, 8, 16, 32]


def timings(sizes, cost, seed=0):
    rng = np.random.default_rng(seed)
    return [cost(size) * (1 + rng.exponential(0.04, 5)) for size in sizes]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("sizes", "cost", "truth"),
    [
        (ROWS, lambda n: 20_000 + n, 1),
        (ROWS, lambda n: 500 + n * (3 if n > 2000 else 1), 1),
        (ROWS, lambda n: 500 + n * (3 if n > 50_000 else 1), 1),
        (ROWS, lambda n: 1e5 + n * n * (3 if n > 20_000 else 1), 2),
        (ROWS, lambda n: 1000 + n**1.5, 1.5),
        (ROWS[:4], lambda n: 30_000 + 5 * n + n * n, 2),
        (COLUMNS, lambda p: 6 + 5 * p + p * p, 2),
        (COLUMNS, lambda p: 6 + p, 1),
        (COLUMNS, lambda p: 6, 0),
    ],
)
def test_overhead_and_cache_steps_do_not_bend_the_exponent(sizes, cost, truth, seed):
    fit = fit_exponent(sizes, timings(sizes, cost, seed))
    assert fit.value == pytest.approx(truth, abs=0.2)
    assert fit.low <= fit.value <= fit.high


def test_one_stall_on_a_flat_curve_is_no_growth():
    assert abs(fit_exponent([2, 4, 8, 16, 32, 64, 128], [[1], [1], [1], [1], [1.3], [3], [1]]).value) < 0.2


def test_two_sizes_give_no_exponent():
    assert fit_exponent([10, 100], [[1.0], [10.0]]) is None


def planted(method, cost, status="ok"):
    sizes = {(n, 8) for n in ROWS} | {(1000, p) for p in COLUMNS}
    return [Result("ols", method, n, p, status, cost(n, p), 15) for n, p in sizes]


def test_a_method_short_of_its_declared_cost_is_noted():
    cost = ContenderInfo(cost="N P²", n_power=1, p_power=2)
    results = planted("naive", lambda n, p: n * p * p) + planted("numpy", lambda n, p: n * p)
    slow, fast = fit_all(results, {"ols": ProblemInfo(contenders={"naive": cost, "numpy": cost})})
    assert (slow.n_exponent, slow.p_exponent, slow.declared, slow.note) == (1, 2, "N P²", None)
    assert (fast.p_exponent, fast.note) == (1, "it has not reached its asymptote in P")


def test_crossover_is_where_the_lines_meet_and_wrong_answers_never_win():
    results = planted("small", lambda n, p: n) + planted("large", lambda n, p: 2000.0)
    results += planted("cheat", lambda n, p: 1.0, "wrong")
    assert crossovers(sweep(results, "n"), "n") == [("small", "large", pytest.approx(2000))]
    assert {contest.results[-1].method for contest in contests(results)} == {"cheat"}
