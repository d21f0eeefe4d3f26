"""The readers, on constructed files and on the folders that other projects published."""

import copy
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastreg import report
from fastreg.cli import main
from fastreg.report import compare, history

PUBLISHED = Path(__file__).parents[3] / "shared" / "data" / "results"
COLUMNS = ["result", "params", "version", "stats_q_25", "stats_q_75", "stats_repeat"]


def save(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def asv_row(times, params=(), version="1"):
    return [times, params, version, [0.99 * t for t in times], [1.01 * t for t in times], [10] * len(times)]


def asv_document(results, commit="a" * 40, date=0, machine="box", environment="py3.11"):
    facts = {"commit_hash": commit, "date": date, "env_name": environment, "python": "3.11"}
    return facts | {
        "params": {"machine": machine},
        "version": 2,
        "result_columns": COLUMNS,
        "results": results,
    }


def asv_folder(root, *documents, names=()):
    timed = {name: {"type": "time", "param_names": names} for each in documents for name in each["results"]}
    save(root / "benchmarks.json", timed | {"version": 2})
    for each in documents:
        save(root / each["params"]["machine"] / f"{each['commit_hash'][:8]}-{each['env_name']}.json", each)
    return root


def verdicts(runs):
    return [[change.verdict for change in each.changes] for each in compare.comparisons(runs)]


def test_asv_cases_of_a_third_parameter_or_a_second_method_stay_apart(tmp_path):
    params = [["'qr'"], ["100"], ["'C'", "'F'"]]
    rows = {"m.Suite.time_fit": asv_row([1, 2], params), "m.Suite.time_predict": asv_row([3, 4], params)}
    (run,) = report.read(asv_folder(tmp_path, asv_document(rows), names=["method", "n", "order"]))
    assert [(r.problem, r.method, r.n, r.parameters["order"], r.seconds) for r in run.results] == [
        ("m.Suite.time_fit", "qr", 100, "C", 1),
        ("m.Suite.time_fit", "qr", 100, "F", 2),
        ("m.Suite.time_predict", "qr", 100, "C", 3),
        ("m.Suite.time_predict", "qr", 100, "F", 4),
    ]


def test_asv_files_are_read_without_their_index(tmp_path):
    file = save(tmp_path / "box" / "a.json", asv_document({"m.time_a": asv_row([1, 2], [["1", "2"]])}))
    for path in (tmp_path, file):
        (run,) = report.read(path)
        assert [(r.method, r.seconds) for r in run.results] == [
            ("time_a(param1=1)", 1),
            ("time_a(param1=2)", 2),
        ]


def test_a_commit_whose_build_failed_is_reported(tmp_path):
    documents = [
        asv_document({"m.time_a": asv_row([1])}),
        asv_document({"m.time_a": [None, [], "1"]}, "b" * 40, 1),
    ]
    runs = report.read(asv_folder(tmp_path, *documents))
    assert verdicts(runs) == [["now failed"]]
    assert "Nothing was timed here." in report.draw(runs, tmp_path / "out").read_text()


def test_benchmarks_of_different_jobs_have_no_winner(tmp_path):
    rows = {"m.Suite.time_read": asv_row([1]), "m.Suite.time_write": asv_row([3])}
    (run,) = report.read(asv_folder(tmp_path, asv_document(rows)))
    assert "These 2 cases take from 1 s to 3 s." in str(run) and "fastest" not in str(run).lower()


def test_asv_commits_are_ordered_by_git_and_not_by_their_authors_dates(commits, tmp_path):
    documents = [asv_document({"m.time_a": asv_row([2**i])}, c, date=-i) for i, c in enumerate(commits)]
    runs = report.read(asv_folder(tmp_path / "results", *documents))
    assert [run.commit for run in runs] == commits and verdicts(runs) == [["slower"]]
    assert "ordered by" not in report.comparison_text(runs)


def test_without_the_repository_the_order_is_said_to_be_by_date(tmp_path):
    documents = [asv_document({"m.time_a": asv_row([1])}, c * 40, date) for c, date in (("a", 2), ("b", 1))]
    runs = report.read(asv_folder(tmp_path, *documents))
    assert [run.label for run in runs] == ["b" * 8, "a" * 8]
    assert "ordered by their authors' dates" in report.comparison_text(runs)


@pytest.mark.parametrize("other", [{"machine": "laptop"}, {"environment": "py3.13"}])
def test_asv_machines_and_environments_each_have_their_own_history(tmp_path, other):
    documents = [
        asv_document({"m.time_a": asv_row([speed * date])}, commit * 40, date, **where)
        for speed, where in ((10, {}), (1, other))
        for commit, date in (("a", 1), ("b", 2))
    ]
    runs = report.read(asv_folder(tmp_path, *documents))
    assert verdicts(runs) == [["slower"], ["slower"]]
    latest = history.latest(runs).results
    assert sorted(r.seconds for r in latest) == [2, 20] and latest[0].workload != latest[1].workload


def test_two_paths_are_compared_even_across_machines(tmp_path, capsys):
    documents = [asv_document({"m.time_a": asv_row([t])}, machine=m) for m, t in (("old", 1), ("new", 3))]
    root = asv_folder(tmp_path / "results", *documents)
    assert main(["report", str(root / "old"), str(root / "new"), "--out", str(tmp_path / "out")]) == 0
    assert "1 case in both: 1 slower." in capsys.readouterr().out


def test_an_edited_asv_benchmark_is_not_compared(tmp_path):
    rows = [{"m.time_a": asv_row([time], version=version)} for time, version in ((2, "old"), (1, "new"))]
    runs = report.read(asv_folder(tmp_path, asv_document(rows[0]), asv_document(rows[1], "b" * 40, 1)))
    assert verdicts(runs) == [["not comparable"]]
    assert "History" not in report.draw(runs, tmp_path / "out").read_text()


def test_asvs_first_format_is_read_and_an_unknown_one_names_the_step(tmp_path):
    stats = [{"q_25": 1.5, "q_75": 2.5, "repeat": 9}, None]
    rows = {"m.time_a": 1.0, "m.time_b": {"result": [2.0, None], "params": [["1", "2"]], "stats": stats}}
    (run,) = report.read(asv_folder(tmp_path, asv_document(rows) | {"version": 1}))
    assert [(r.seconds, r.spread) for r in run.results] == [(1.0, None), (2.0, [1.5, 2.5]), (None, None)]
    with pytest.raises(ValueError, match="asv update"):
        report.read(asv_folder(tmp_path, asv_document(rows) | {"version": 0}))


def pytest_case(name, seconds, params=None, file="tests/test_io.py", **extra):
    stats = {"median": seconds, "q1": 0.99 * seconds, "q3": 1.01 * seconds, "rounds": 9}
    return {
        "name": name,
        "fullname": f"{file}::{name}",
        "params": params,
        "extra_info": extra,
        "stats": stats,
    }


def pytest_document(*benchmarks, year=2020, python="3.11.2"):
    machine = {"python_version": python, "system": "Linux", "machine": "x86_64"}
    return {"machine_info": machine, "benchmarks": benchmarks, "datetime": f"{year}-01-01", "version": "5"}


def test_pytest_runs_are_ordered_by_date_within_each_interpreter(tmp_path):
    saved = [
        ("b/0001_x", 1, 2020, "3.11.2"),
        ("a/0001_x", 2, 2021, "3.11.9"),
        ("c/0001_x", 0.1, 2022, "3.9.1"),
    ]
    for name, seconds, year, python in saved:
        save(
            tmp_path / f"{name}.json",
            pytest_document(pytest_case("test_a", seconds), year=year, python=python),
        )
    assert verdicts(report.read(tmp_path)) == [["slower"]]


def test_pytest_cases_stay_apart_and_match_although_addresses_differ(tmp_path):
    for year in (2020, 2021):
        params = {"impl": "json", "spec": f"UNSERIALIZABLE[<Spec at 0x{year}>]"}
        cases = [pytest_case(f"test_load[json-{spec}]", 1, params) for spec in ("small", "large")]
        cases += [pytest_case("test_a", 1, file=f"{folder}/test_io.py") for folder in ("one", "two")]
        cases += [pytest_case(f"test_b[{o}]", 1, {"order": o}, method="qr", n=9, problem="ols") for o in "CF"]
        save(tmp_path / f"{year}.json", pytest_document(*cases, year=year))
    assert verdicts(report.read(tmp_path)) == [["same"] * 6]


@pytest.mark.slow
@pytest.mark.skipif(not PUBLISHED.is_dir(), reason="../shared/data is absent")
@pytest.mark.parametrize(
    ("folder", "runs", "cases"),
    [
        ("asv-glimix-core", 1, 2),
        ("asv-pyzeal", 5, 6),
        ("asv-ssm-tools", 4, 116),
        ("pytest-benchmark-2015", 4, 1),
        ("pytest-cachew", 3, 208),
    ],
)
def test_published_results(folder, runs, cases, tmp_path, capsys):
    found = report.read(PUBLISHED / folder)
    assert (len(found), len({(r.workload, r.method) for r in found[-1].results})) == (runs, cases)
    assert main(["report", str(PUBLISHED / folder), "--out", str(tmp_path)]) == 0
    assert len(capsys.readouterr().out.splitlines()) <= 60


ROW = {"problem": "ols", "method": "auto", "n": 10, "p": 2, "status": "ok", "seconds": 1e-3, "digits": 15}
SOUND = {"format": 1, "machine": {}, "results": [ROW], "complexity": []}
ROW_FAULTS = [{"seconds": "fast"}, {"seconds": None}, {"seconds": float("nan")}, {"n": 0}, {"status": "fine"}]
FAULTS = [
    *({"results": [ROW | fault]} for fault in ROW_FAULTS),
    *(
        {"format": 2},
        {"results": []},
        {"results": [{}]},
        {"results": 3},
        {"machine": []},
        {"table": {"a": 1}},
    ),
    {"complexity": [{"problem": "ols", "method": "auto", "n_exponent": "one", "p_exponent": None}]},
]


def test_the_documented_minimum_is_enough(tmp_path):
    assert main(["report", str(save(tmp_path / "least.json", SOUND)), "--out", str(tmp_path)]) == 0
    assert "| ols | 10 × 2 | auto | 1 ms |" in (tmp_path / "summary.md").read_text()


@pytest.mark.parametrize(
    "text", ["", "[]", "7", "{}", json.dumps(SOUND)[:60], *(json.dumps(SOUND | f) for f in FAULTS)]
)
def test_a_damaged_file_gets_one_line(tmp_path, capsys, text):
    (tmp_path / "bad.json").write_text(text)
    assert main(["report", str(tmp_path / "bad.json"), "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "bad.json" in line
    assert not (tmp_path / "out").exists()


def places(document, path=()):
    children = document.items() if isinstance(document, dict) else ()
    for key, child in enumerate(document) if isinstance(document, list) else children:
        yield (*path, key)
        yield from places(child, (*path, key))


FULL_ROW = ROW | {"samples": [1e-3] * 3, "spread": [1e-3, 2e-3], "parameters": {"a": 1}, "threads": 1}
FULL_ROW |= {"operations": 9, "input_bytes": 9, "condition": 9, "note": "", "headline": False, "kind": "peer"}
WHOLE = {
    "own": SOUND
    | {
        "results": [FULL_ROW, FULL_ROW | {"n": 100}],
        "machine": {"cores": 2, "versions": {"a": "1"}, "bytes_per_second": 9, "flops_per_second": 9},
        "complexity": [
            {"problem": "ols", "method": "auto", "n_exponent": 1, "p_exponent": 1, "n_interval": [0, 2]}
        ],
        "problems": {"ols": {"title": "", "contenders": {"auto": {"call": "f()"}}, "data": {}}},
        "commit": "a" * 40,
        "suite": "suite.py",
    },
    "pytest": pytest_document(pytest_case("test_a[1]", 1, {"n": 1}, method="qr", digits=9)),
    "asv": asv_document({"m.time_a": asv_row([1, 2], [["1", "2"]])}),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", WHOLE)
@settings(max_examples=50, deadline=None, derandomize=True)
@given(data=st.data())
def test_any_value_out_of_place_gives_a_report_or_a_message(kind, tmp_path_factory, data):
    root, sound = tmp_path_factory.mktemp("damaged"), json.loads(json.dumps(WHOLE[kind]))
    damaged = holder = copy.deepcopy(sound)
    *parents, key = data.draw(st.sampled_from(list(places(sound))))
    for parent in parents:
        holder = holder[parent]
    holder[key] = data.draw(
        st.sampled_from([None, "x", "", -1, 0, 1e300, float("nan"), True, [], [[]], {"a": []}])
    )
    if kind == "asv":
        asv_folder(root, sound)
    save(root / "box" / "sound.json", sound)
    save(root / "box" / "the-damaged.json", damaged)
    try:
        runs = report.read(root)
    except ValueError as error:
        assert str(root) in str(error)
    else:
        assert report.comparison_text(runs) and report.draw(runs, root / "out").is_file()
