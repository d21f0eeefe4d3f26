import numpy as np
import pytest

from fastreg.bench.complexity import fit_all
from fastreg.bench.exponent import fit_exponent
from fastreg.bench.results import ContenderInfo, ProblemInfo, Result

ROWS = [100, 300, 1000, 3000, 10_000, 30_000, 100_000, 300_000, 1_000_000]
COLUMNS = [2, 4, 8, 16, 32, 64, 128]

# Each has its sizes, its time at a size given a random number from 0 to 1, and its true exponent.
CURVES = {
    "overhead": (ROWS, lambda n, u: 30 * 1000**u + n, 1),
    "six sizes": (ROWS[:6], lambda n, u: 300 * u + n, 1),
    "four sizes": (ROWS[:7:2], lambda n, u: 3000 * u + n, 1),
    "cache step": (ROWS, lambda n, u: 500 + n * (1 + 3 * u if n > 300 * 1000**u else 1), 1),
    "fractional": (ROWS, lambda n, u: 30_000 * u + n**1.5, 1.5),
    "lower terms": (COLUMNS, lambda p, u: 6 + 6 * u * p + p * p, 2),
    "flat": (COLUMNS, lambda p, u: 6, 0),
    "mostly overhead": (ROWS[:7], lambda n, u: 20_000 * 5**u + n, 1),
}


def quiet(rng):
    return rng.lognormal(0, 0.02) * (1 + rng.exponential(0.04, 5))


def drifting(rng):
    return rng.lognormal(0, 0.1) * (1 + rng.exponential(0.2, 5))


def two_speeds(rng):
    """A shared core that runs at half speed more often than not."""
    return np.where(rng.random(4) < 0.55, 1.9, 1) * rng.lognormal(0, 0.03, 4)


def simulate(curve, noise, count):
    sizes, cost, _ = CURVES[curve]
    rng = np.random.default_rng(0)
    return [fit_exponent(sizes, [cost(size, u) * noise(rng) for size in sizes]) for u in rng.random(count)]


@pytest.mark.parametrize("curve", [curve for curve in CURVES if curve != "mostly overhead"])
def test_on_a_quiet_machine_exponents_are_close_and_tight(curve):
    for fit in simulate(curve, quiet, 5):
        assert fit.value == pytest.approx(CURVES[curve][2], abs=0.1)
        assert fit.high - fit.low <= 0.3


@pytest.mark.slow
@pytest.mark.parametrize("noise", [quiet, drifting, two_speeds])
@pytest.mark.parametrize("curve", CURVES)
def test_an_interval_covers_the_truth_nine_times_in_ten(curve, noise):
    truth = CURVES[curve][2]
    assert np.mean([fit.low <= truth <= fit.high for fit in simulate(curve, noise, 100)]) >= 0.9


def test_noise_widens_the_interval():
    calm, wild = (np.mean([f.high - f.low for f in simulate("overhead", n, 5)]) for n in (quiet, drifting))
    assert wild > 1.5 * calm


def test_two_sizes_give_no_exponent():
    assert fit_exponent([10, 100], [[1.0], [10.0]]) is None


def planted(method, cost, **details):
    sizes = [(n, 8) for n in ROWS] + [(1000, p) for p in COLUMNS if p != 8]
    return [Result("ols", method, n, p, "ok", 1e-12 * cost(n, p), 15, **details) for n, p in sizes]


def test_an_exponent_apart_from_the_declared_cost_is_noted():
    costs = {"true": lambda n, p: n * p * p, "under": lambda n, p: n * p, "over": lambda n, p: n**1.5 * p * p}
    results = [result for method, cost in costs.items() for result in planted(method, cost)]
    declared = dict.fromkeys(costs, ContenderInfo(cost="N P²", n_power=1, p_power=2))
    true, under, over = fit_all(results, {"ols": ProblemInfo(contenders=declared)})
    assert (true.n_exponent, true.p_exponent) == pytest.approx((1, 2), abs=0.015)
    assert (true.declared, true.note) == ("N P²", None)
    assert under.note == "has not reached its asymptote in P"
    assert over.note.startswith("grows faster in N")


@pytest.mark.parametrize("other", [{"data": "one-hot"}, {"parameters": {"order": "F"}}])
def test_another_kind_of_data_stays_out_of_the_fit(other):
    (row,) = fit_all(planted("a", lambda n, p: n * p) + planted("a", lambda n, p: n**3, **other))
    assert row.n_exponent == pytest.approx(1, abs=0.015)
