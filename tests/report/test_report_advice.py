import pytest

from fastreg.bench import advice, ranking
from fastreg.bench.results import Result, Run


def said(run, n, p, data, digits=10):
    problem = ranking.problems(run.results)[0]
    (contest,) = (c for c in problem.contests if (c.first.n, c.first.p, c.first.data) == (n, p, data))
    return advice.advise(problem, contest, digits)


def test_the_fastest_with_enough_digits_is_recommended(planted):
    answer = said(planted, 100_000, 8, "correlated")
    assert answer.headline == "Use auto: it takes 660 µs and keeps 15.0 correct digits."
    assert "normal_equations, takes 3.9× as long" in answer.detail
    assert "is faster, but keeps only 2.0 digits" in answer.detail
    assert not answer.warning


def test_seven_digits_beat_fifteen_only_when_they_are_enough(planted):
    assert said(planted, 50, 10, "condition 1e8").method == "auto"
    assert said(planted, 50, 10, "condition 1e8", digits=6).method == "gelsy"


def test_a_winner_that_is_wrong_elsewhere_comes_with_a_warning(planted):
    answer = said(planted, 100, 8, "correlated")
    assert answer.method == "normal_equations"
    assert "keeps only 0.0 digits at 50 × 10, condition 1e8" in answer.warning
    assert "auto never fell short, and takes 3.1× as long here" in answer.warning


def test_a_method_that_skipped_the_hard_data_is_not_called_safe():
    rows = [("fast", "easy", "ok", 1.0), ("slow", "easy", "ok", 2.0)]
    rows += [("fast", "hard", "failed", None), ("slow", "hard", "skipped", None)]
    run = Run([Result("ols", method, 9, 2, *rest, None, data=data) for method, data, *rest in rows])
    assert said(run, 9, 2, "easy").warning == "fast is not safe on all data: it fails at 9 × 2, hard."


def test_nobody_is_recommended_without_enough_digits():
    run = Run([Result("ols", "a", 9, 2, "ok", 1.0, 7.5), Result("ols", "b", 9, 2, "ok", 2.0, 8.25)])
    answer = said(run, 9, 2, "synthetic")
    assert (answer.method, answer.detail) == (None, "b comes closest, with 8.2.")


def test_the_lead_changes_where_the_lines_cross(planted):
    costs = {"small": lambda n: n, "large": lambda n: 2000.0}
    results = [
        Result("ols", m, n, 8, "ok", cost(n), 15) for m, cost in costs.items() for n in (10, 1000, 3000)
    ]
    (sweep,) = ranking.problems(results)[0].sweeps
    assert advice.crossovers(sweep) == [("small", "large", pytest.approx(2000))]

    problem = ranking.problems(planted.results)[0]
    assert advice.leaders(problem, problem.main_sweeps[0]) == (
        "Fastest with 10 digits: normal_equations up to N ≈ 810, then auto. "
        "normal_equations keeps only 0.0 digits at 50 × 10, condition 1e8."
    )


def timed(method, seconds, spread=None, problem="ols", n=9):
    return Result(problem, method, n, 2, "ok", seconds, 15, spread=spread)


def test_a_noisy_run_and_a_close_call_say_so(planted):
    run = Run([timed("a", 1.0, [0.8, 1.2]), timed("b", 1.1, [0.88, 1.32])])
    assert "A noisy run: a typical timing varies by 40%" in str(run)
    assert "within the noise" in str(run)
    assert "kept 1.5 cores busy" in str(Run([timed("a", 1.0)], {"other_load": 1.5, "cores": 2}))
    assert "nois" not in str(planted)


@pytest.mark.parametrize(("problems", "sizes"), [(1, 1), (1, 4), (4, 1), (80, 5)])
def test_the_terminal_shows_one_screen_with_the_answer_and_the_cautions(problems, sizes):
    results = [
        timed(f"m{method}", 1.0 + method, problem=f"p{problem}", n=10 + size)
        for problem in range(problems)
        for size in range(sizes)
        for method in range(70)
    ]
    results += [Result("p0", f"f{i}", 10, 2, "failed", None, None, note=f"cause {i}") for i in range(70)]
    lines = str(Run(results, interrupted=True)).splitlines()
    assert len(lines) <= 58
    assert lines[1].startswith("Use m0") and lines[-1].startswith("Interrupted")
    assert "failed: f0 (p0) at 10 × 2: cause 0" in lines


def test_the_peers_failures_share_a_line_and_the_defaults_keeps_its_cause():
    kinds = {"auto": "fastreg", "qr": "fastreg", "gelsy": "peer"}
    failures = [
        Result("ols", m, 9, 2, "failed", None, None, kind, note="singular") for m, kind in kinds.items()
    ]
    assert str(Run(failures)).splitlines()[-2:] == [
        "failed: auto (ols) at 9 × 2: singular",
        "failed on some data, for reasons given in the report: qr, gelsy",
    ]


def test_terminal_escapes_in_names_are_spelled_out():
    name = "\x1b[2J[red]\x9b\u202e\r"
    results = [Result(name, name, 9, 2, "ok", 1.0, 15, data=name, parameters={name: name})]
    results.append(Result(name, "b", 9, 2, "failed", None, None, note=name))
    table = dict.fromkeys(("path", "target"), name) | dict.fromkeys(
        ("features", "left_out", "dependent"), (name,)
    )
    table |= {"rows": 9, "dropped": 0, "rank": 1, "condition": 1.0, "coefficients": [1.0, 2.0]}
    text = str(Run(results, table=table))
    assert all(line.isprintable() for line in text.splitlines())
    assert r"Use \x1b[2J[red]\x9b\u202e\r:" in text
