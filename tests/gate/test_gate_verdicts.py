import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from fastreg.bench.gate.compare import confirm
from fastreg.bench.gate.verdicts import Growth, Observation, Trial, exit_status, interval, judge
from fastreg.catalog import Contender, Workload
from fastreg.catalog.cases import case_of

WOBBLE = np.array([-1, 1, -0.5, 0.5, 0, -0.2, 0.2, 0, -0.6, 0.6])


def trial(ratio=1.0, noise=0.005, n=10_000, seconds=1e-3, data="synthetic", base=None, head=None):
    return Trial(
        case_of(Workload("ols", n, 8, data), Contender("auto", "fastreg")),
        Observation(**{"digits": 15} | (base or {})),
        Observation(**{"digits": 15, "input_bytes": 72 * n} | (head or {})),
        [seconds] * len(WOBBLE),
        list(math.log(ratio) + noise * WOBBLE),
    )


def judged(*arguments, **options):
    return judge(trial(*arguments, **options), 0.05, 100)


def test_few_values_give_the_t_interval():
    values = [0.01, 0.03, 0.02, 0.07]
    assert interval(values, 1)[1:3] == pytest.approx(
        stats.t.interval(0.99, 3, np.mean(values), stats.sem(values))
    )


@pytest.mark.parametrize("count", [5, 8, 20])
def test_the_interval_covers_the_truth_as_often_as_it_claims(count):
    found = [interval(values, 100) for values in np.random.default_rng(0).normal(size=(4000, count))]
    assert np.mean([each.low < 0 < each.high for each in found]) == pytest.approx(0.99, abs=0.006)
    assert sum(each.changed for each in found) <= 3


def test_one_odd_process_does_not_move_the_estimate():
    assert interval([0, 0.001, -0.001, 0, 0.001, -0.001, 0.6], 100).high < 0.005


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.floats(-1, 1), min_size=2, max_size=30))
def test_swapping_the_sides_mirrors_the_interval(values):
    forward, backward = interval(values, 10), interval([-value for value in values], 10)
    assert (forward.low, forward.high) == pytest.approx((-backward.high, -backward.low), abs=1e-9)


@pytest.mark.parametrize(
    ("ratio", "noise", "verdict", "clear", "status"),
    [
        (1.00, 0.005, "same", True, 0),
        (1.03, 0.005, "same", True, 0),
        (1.10, 0.005, "slower", True, 1),
        (1.052, 0.005, "slower", False, 1),
        (1.048, 0.005, "inconclusive", False, 0),
        (1.01, 0.06, "inconclusive", True, 0),
        (0.80, 0.005, "faster", True, 0),
        (1.08, 0.2, "inconclusive", False, 0),
        (1.12, 0.2, "inconclusive", False, 2),
        (0.85, 0.3, "inconclusive", True, 0),
        (0.99, 0.3, "inconclusive", False, 0),
        (0.97, 0.05, "same", True, 0),
    ],
)
def test_speed_verdicts(ratio, noise, verdict, clear, status):
    judgement = judged(ratio, noise)
    assert (judgement.verdict, judgement.clear, exit_status([judgement])) == (verdict, clear, status)
    assert judgement.ratio.low < ratio < judgement.ratio.high


def test_late_in_a_run_only_a_case_that_looks_slower_gets_more_pairs():
    assert [judge(trial(ratio, 0.3), 0.05, 100, late=True).clear for ratio in (1.04, 1.08)] == [True, False]


def test_an_alarm_needs_more_evidence_among_more_cases():
    assert [judge(trial(1.1, 0.07), 0.05, cases).verdict for cases in (1, 200)] == ["slower", "inconclusive"]


@pytest.mark.parametrize("pairs", [0, 1])
def test_a_case_without_an_interval_cannot_pass(pairs):
    unmeasured = trial()
    del unmeasured.log_ratios[pairs:]
    judgement = judge(unmeasured, 0.05, 1)
    assert (judgement.verdict, exit_status([judgement])) == ("inconclusive", 2)
    assert exit_status([judgement, judged(1.5)]) == 1


@pytest.mark.parametrize(
    ("base", "head", "verdict", "status"),
    [
        ({"absent": True}, {}, "new", 0),
        ({"error": "boom"}, {}, "new", 0),
        ({"error": "boom", "seconds": 1}, {}, "inconclusive", 2),
        ({}, {"absent": True}, "removed", 1),
        ({}, {"error": "boom"}, "broken", 1),
        ({"error": "boom"}, {"error": "boom"}, "fails on both", 0),
        ({"digits": 2}, {"digits": 2}, "same", 0),
        ({"absent": True, "digits": None}, {"digits": 2}, "broken", 1),
    ],
)
def test_cases_that_one_side_cannot_run(base, head, verdict, status):
    judgement = judged(base=base, head=head)
    assert (judgement.verdict, exit_status([judgement, judged()])) == (verdict, status)


@pytest.mark.parametrize(("base", "head"), [({"absent": True}, {}), ({"error": "boom"}, {"error": "boom"})])
def test_a_run_that_compared_nothing_does_not_pass(base, head):
    assert exit_status([judged(base=base, head=head)]) == 2


def test_lost_digits_fail_even_a_faster_head():
    judgement = judged(0.5, head={"digits": 7.5})
    assert (judgement.verdict, judgement.worse) == ("faster", {"lost digits": "15.0 -> 7.5"})
    assert judgement.fails
    assert not judged(head={"digits": 14}).fails


def test_few_digits_on_hard_data_fail_only_when_some_were_lost():
    assert not judged(data="condition 1e9", base={"digits": 1}, head={"digits": 0}).fails
    assert "lost digits" in judged(data="condition 1e9", base={"digits": 7}, head={"digits": 0}).worse


@pytest.mark.parametrize(
    ("before", "after", "fails"),
    [(1e3, 641e3, True), (2.56e6, 3.2e6, True), (1e3, 9e4, False), (1e7, 1.05e7, False), (1e6, 0, False)],
)
def test_memory_must_rise_clearly(before, after, fails):
    assert ("more memory" in judged(base={"peak_bytes": before}, head={"peak_bytes": after}).worse) == fails


def test_a_loss_counts_only_if_every_pair_shows_it():
    first = trial(base={"peak_bytes": 0}, head={"peak_bytes": 4e6, "digits": 9})
    confirm(first, trial(base={"peak_bytes": 0}, head={"peak_bytes": 0, "digits": 9}))
    assert list(judge(first, 0.05, 1).worse) == ["lost digits"]


def growing(base_times, head_times):
    small, large = (
        trial(head / base, n=n, seconds=base)
        for n, base, head in zip((1000, 10_000), base_times, head_times, strict=True)
    )
    large.growth.append(Growth("n", small, 1))
    return judge(large, 0.05, 100)


def test_a_higher_exponent_fails_though_no_size_is_slower():
    judgement = growing((1, 10), (0.1, 10))
    assert (judgement.verdict, judgement.worse) == ("same", {"higher exponent in N": "N^1.00 -> N^2.00"})


def test_a_constant_factor_or_a_shed_overhead_is_no_higher_exponent():
    assert not growing((1, 10), (3, 30)).worse
    assert not growing((11, 20), (1, 10)).worse
