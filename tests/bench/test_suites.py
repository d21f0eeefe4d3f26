"""Each kind of suite, loaded and measured by the worker."""

import json
import textwrap

import numpy as np
import pytest

from fastreg.bench import Benchmark, run_suite
from fastreg.cli import main

QUIET = {"level": "quick", "progress": False}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_files(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))

    return write_files


@pytest.mark.slow
def test_benchmark_objects_get_digits_memory_and_exponents():
    def needs_a_fresh_copy(values):
        assert values[0] > values[-1]
        values.sort()

    sort = Benchmark(
        "sort",
        sizes={"n": [100, 1000, 10_000], "dtype": [np.float64]},
        inputs=lambda n, dtype: (np.arange(n, 0, -1, dtype),),
        contenders={"in place": needs_a_fresh_copy, "off": lambda a: np.sort(a) * (1 + 1e-3), "lazy": iter},
        answer=sorted,
        overwrites=True,
    )
    run = run_suite(sort, **QUIET)
    largest = {result.method: result for result in run.results if result.n == 10_000}
    assert {name: (r.status, round(r.digits)) for name, r in largest.items()} == {
        "in place": ("ok", 15),
        "off": ("wrong", 3),
        "lazy": ("wrong", 0),
    }
    assert (largest["off"].p, largest["off"].parameters) == (None, {"dtype": "float64"})
    assert largest["off"].peak_bytes >= largest["off"].input_bytes == 80_000
    assert "in place" in [row.method for row in run.complexity]


@pytest.mark.slow
def test_a_contender_that_spoils_the_inputs_spoils_no_other():
    inputs = lambda: ([3, 1, 2],)  # noqa: E731
    contenders = {"in place": list.sort, "first": lambda values: values[0], "misfit": lambda a, b: a}
    run = run_suite(Benchmark("first", inputs=inputs, contenders=contenders, answer=lambda _: 3), **QUIET)
    assert {result.method: (result.status, result.note) for result in run.results} == {
        "in place": ("failed", "overwrites its inputs; copy them, or set overwrites=True"),
        "first": ("ok", None),
        "misfit": (
            "failed",
            "misfit is called as f(input1), but takes (a, b): missing a required argument: 'b'",
        ),
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": [1, 2]}, "sizes must be a dict"),
        ({"sizes": {"n": 5}}, r"sizes\['n'\] must be a list"),
        ({"sizes": {"n": []}}, "is empty"),
        ({"sizes": {"n": [1]}, "inputs": lambda rows: ()}, r"inputs of b is called as f\(n=...\)"),
        ({"contenders": [len]}, "must be a dict of functions"),
        ({"contenders": {"mine": 3}}, "contender 'mine' of b must be a function"),
        ({"answer": 3}, "answer of b must be a function"),
    ],
)
def test_a_bad_benchmark_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Benchmark("b", **{"contenders": {"len": len}} | options)


ASV = {
    "perf/asv.conf.json": '{\n // comments are allowed\n "benchmark_dir": "marks",\n}',
    "perf/marks/__init__.py": "",
    "perf/marks/broken.py": "import no_such_module",
    "perf/marks/lists.py": """
        import os, time
        from asv_runner.benchmarks.mark import SkipNotImplemented, skip_for_params

        def log(word):
            with open(os.environ["EVENTS"], "a") as file:
                print(word, file=file)

        class Lists:
            params, param_names = [[10, 20], ["a", "b"]], ["n", "kind"]

            def setup_cache(self):
                log("cache")
                with open("made", "w") as file:
                    file.write("here")
                return 7

            def setup(self, cache, n, kind):
                if kind == "b":
                    raise NotImplementedError
                self.items = [cache]

            def teardown(self, *_):
                log("teardown")

            @skip_for_params([(20, "a")])
            def time_pop(self, cache, n, kind):
                assert self.items.pop() == 7 and os.path.exists("made")

            def peakmem_pop(self, *_):
                pass

        def time_skips_late():
            raise SkipNotImplemented("not today")

        def time_hangs():
            time.sleep(600)

        time_hangs.timeout = 0.2
        """,
}


def test_an_asv_suite(write, tmp_path, monkeypatch):
    write(ASV)
    monkeypatch.setenv("EVENTS", str(tmp_path / "events"))
    run = run_suite("perf", **QUIET)
    assert {(r.method, r.n, (r.parameters or {}).get("kind")): r.status for r in run.results} == {
        ("time_pop", 10, "a"): "ok",
        ("time_pop", 10, "b"): "skipped",
        ("time_pop", 20, "a"): "skipped",
        ("time_pop", 20, "b"): "skipped",
        ("time_skips_late", None, None): "skipped",
        ("time_hangs", None, None): "failed",
        ("peakmem_pop", None, None): "skipped",
        ("import", None, None): "failed",
    }
    events = (tmp_path / "events").read_text().split()
    assert events.count("cache") == 1 < events.count("teardown")


PYTEST = {
    "pytest.ini": "[pytest]\naddopts = --benchmark-skip --strict-markers -m 'not benchmark'",
    "tests/conftest.py": """
        import pathlib, pytest

        @pytest.fixture(scope="session")
        def shared():
            pathlib.Path("events").open("a").write("up ")
            yield [1, 2, 3]
            pathlib.Path("events").open("a").write("down")

        def pytest_benchmark_update_json(config, benchmarks, output_json):
            pass
        """,
    "tests/test_other.py": """
        def test_in_another_file(benchmark, shared):
            benchmark.extra_info["size"] = 3
            assert benchmark(sum, shared, start=1) == 7
        """,
    "tests/test_speed.py": """
        import pytest

        @pytest.mark.parametrize("n", [1, 2])
        def test_parameters(benchmark, shared, n):
            assert benchmark(lambda: shared[:n]) == shared[:n]

        def test_pedantic(benchmark):
            assert benchmark.pedantic(list.pop, setup=lambda: (([5],), {}), rounds=3) == 5

        @pytest.mark.benchmark
        def test_marked(shared):
            assert sum(shared) == 6

        def test_asserts_wrongly(benchmark):
            assert benchmark(int) == 1, "one is wanted"

        @pytest.mark.skip(reason="not today")
        def test_skipped(benchmark):
            pass

        def test_no_benchmark():
            raise SystemExit
        """,
}


def test_pytest_benchmarks(write, tmp_path):
    write(PYTEST)
    run = run_suite("tests", **QUIET)
    results = {(result.method, result.n): result for result in run.results}
    assert {key: result.status for key, result in results.items()} == {
        ("test_in_another_file", None): "ok",
        ("test_parameters", 1): "ok",
        ("test_parameters", 2): "ok",
        ("test_pedantic", None): "ok",
        ("test_marked", None): "ok",
        ("test_asserts_wrongly", None): "failed",
        ("test_skipped", None): "skipped",
    }
    assert "one is wanted" in results["test_asserts_wrongly", None].note
    assert (tmp_path / "events").read_text() == "up down"
    assert not list(tmp_path.glob(".*"))


OBJECTS = """
    from fastreg.bench import Benchmark

    SUITE = [Benchmark("e\\x1b[2Jvil", sizes={"n": [10]}, inputs=lambda n: range(n), contenders={"s\\x07um": sum})]
    """


@pytest.mark.slow
def test_the_command_writes_a_report_and_prints_no_escape(write, tmp_path, capsys):
    write({"suite.py": OBJECTS})
    assert main(["bench", "--suite", "suite.py", "--quick", "--out", "out"]) == 0
    document = json.loads((tmp_path / "out" / "results.json").read_text())
    assert [(r["problem"], r["method"], r["digits"]) for r in document["results"]] == [
        ("e\x1b[2Jvil", "s\x07um", None)
    ]
    assert not set("\x1b\x07") & set("".join(capsys.readouterr()))


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, "gone.py", "gone.py does not exist"),
        ({"plain.py": "x = 1"}, "plain.py", "plain.py is no suite"),
        ({"asv.conf.json": "{"}, ".", "not an asv configuration"),
        ({"asv.conf.json": "{}"}, ".", "'benchmarks', which is not a folder"),
        ({"s.py": OBJECTS}, "s.py --size 10x2", "has its own contenders and sizes"),
        ({"s.py": OBJECTS}, "s.py --method max", "no method 'max'"),
        ({"s.py": OBJECTS + "1 / 0"}, "s.py", "cannot load the suite s.py: raised ZeroDivisionError"),
    ],
)
def test_a_bad_suite_exits_with_2(write, capsys, files, arguments, message):
    write(files)
    assert main(["bench", "--suite", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
