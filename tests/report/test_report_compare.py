import json

import pytest

from fastreg import report
from fastreg.bench.results import Result, Run
from fastreg.report.compare import Change, Comparison


def timing(seconds, width=0.01, status="ok", digits=14, n=100, **details):
    details = {"spread": [seconds / (1 + width), seconds * (1 + width)], "sample_count": 10} | details
    return Result("ols", "qr", n, 2, status, seconds, digits, **details)


@pytest.mark.parametrize(
    ("new", "verdict"),
    [
        (timing(2.0), "slower"),
        (timing(0.5), "faster"),
        (timing(1.05), "same"),
        (timing(2.7, width=2), "inconclusive"),
        (timing(1.0, width=2), "inconclusive"),
        (timing(2.0, sample_count=1), "inconclusive"),
        (timing(1.0, spread=None, sample_count=None), "inconclusive"),
        (timing(2.0, spread=None, sample_count=None, samples=[2.0]), "inconclusive"),
        (timing(2.0, spread=None, sample_count=None, samples=[1.9, 2.0, 2.1]), "slower"),
        (timing(0.5, version="edited"), "not comparable"),
        (timing(0.5, digits=9), "lost digits"),
        (timing(0.1, status="wrong", digits=1), "now wrong"),
        (Result("ols", "qr", 100, 2, "failed", None, None), "now failed"),
    ],
)
def test_verdict(new, verdict):
    assert Change(timing(1.0), new).verdict == verdict


def test_only_the_same_data_and_parameters_are_compared():
    before = Run([timing(1.0), timing(1.0, data="independent"), timing(1.0, parameters={"order": "C"})])
    after = Run([timing(2.0), timing(1.0, data="correlated"), timing(1.0, parameters={"order": "F"})])
    text = report.comparison_text([before, after])
    assert "1 case in both: 1 slower." in text and "2 ran only before, and 2 only after." in text


def test_every_changed_version_is_named():
    before = Run([timing(1.0)], {"versions": {"numpy": "2.0", "scipy": "1.1", "numba": "0.6", "dask": "1"}})
    after = Run([timing(1.0)], {"versions": {"numpy": "2.1", "scipy": "1.1", "numba": "0.7", "glum": "3"}})
    assert Comparison(before, after).warnings == [
        "Versions changed: numpy 2.0 to 2.1, numba 0.6 to 0.7, dask 1 to absent, glum absent to 3."
    ]


def test_a_long_comparison_fits_one_screen_with_the_worst_first():
    before = Run([timing(1.0, n=n) for n in range(1, 200)], label="\x1b[2J")
    lines = report.comparison_text([before, Run([timing(1.0 + n, n=n) for n in range(1, 200)])]).splitlines()
    assert len(lines) <= 58 and all(line.isprintable() for line in lines)
    assert "200×" in next(line for line in lines if line.endswith("  slower"))


def test_a_folder_of_runs_is_a_history_by_commit_at_every_size(commits, tmp_path):
    (tmp_path / "check.json").write_text('{"cases": []}')
    for place, commit in enumerate(commits):
        results = [timing(n * 2.0**place, n=n) for n in (100, 1000)]
        report.save(Run(results, {"date": f"202{9 - place}"}, commit=commit), tmp_path / f"{9 - place}")
    runs = report.read(tmp_path)
    assert [run.label for run in runs] == [commit[:8] for commit in commits]
    assert "2 cases in both: 2 slower." in report.comparison_text(runs)

    page = report.draw(runs, tmp_path / "out").read_text()
    charts = [json.loads(part.partition("'")[0]) for part in page.split("data-chart='")[1:]]
    histories = {
        chart["title"]: [y for _, y, *_ in chart["lines"][0]["points"]] for chart in charts if chart["steps"]
    }
    assert histories == {"History at 100 × 2": [100, 200, 400], "History at 1,000 × 2": [1000, 2000, 4000]}


def test_runs_of_two_machines_are_no_history(tmp_path):
    for place, cpu in enumerate(("fast", "slow")):
        report.save(Run([timing(1.0 + place)], {"cpu": cpu}), tmp_path / cpu)
    assert "in both" not in report.comparison_text(report.read(tmp_path))
