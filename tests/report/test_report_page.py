import html
import json
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from fastreg import report
from fastreg.bench.complexity import fit_all
from fastreg.bench.results import THREAD_SWEEP, Result, Run
from fastreg.report.style import Styles

HOSTILE = "_<b>$x^$</b>|[a](b)"
COSTS = {
    "auto": ("fastreg", lambda n, p: 2e-5 + 1e-10 * n * p * p),
    "naive": ("fastreg", lambda n, p: 1e-7 * n * p * p),
    "numpy": ("fastreg", lambda n, p: 3e-5 + 5e-10 * n * p * p),
    "numpy_left": ("fastreg", lambda n, p: 2 * (3e-5 + 5e-10 * n * p * p)),
    "normal_equations": ("peer", lambda n, p: 4e-6 + 4e-10 * n * p * p),
    HOSTILE: ("user", lambda n, p: 1e-6),
}


def planted_run():
    def entries(n, p, **details):
        for method, (kind, cost) in COSTS.items():
            status, digits = ("wrong", 2) if kind == "user" else ("ok", 14)
            sizes = {"operations": n * p * p, "input_bytes": 8 * n * p, "peak_bytes": 4 * n * p}
            spread = [0.99 * cost(n, p), 1.01 * cost(n, p)]
            yield Result(
                "ols", method, n, p, status, cost(n, p), digits, kind, spread=spread, **sizes, **details
            )

    sizes = [(n, 8) for n in (100, 1000, 10_000, 100_000)] + [(1000, p) for p in (2, 32, 128)]
    results = [result for size in sizes for result in entries(*size)]
    for step in (1, 2):
        results += entries(500, 10, data=f"condition 1e{4 * step}", condition=1e4**step)
        results += entries(9000, 20, data=THREAD_SWEEP, threads=step)
    machine = {"cpu": HOSTILE, "bytes_per_second": 1e10, "flops_per_second": 2e10}
    compilation = [{"problem": "ols", "method": "auto", "seconds": 1.5, "compiled": True}]
    return Run(results, machine, fit_all(results), compilation)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return report.write(planted_run(), tmp_path_factory.mktemp("report")).parent


def test_summary_opens_with_the_answer_and_admits_losses(out):
    summary = (out / "summary.md").read_text()
    assert summary.split("\n## ")[1].startswith("What to use")
    assert "| ols | N = 100, P = 8 | normal_equations | 3.1× | auto |" in summary
    assert "| ols | N = 1,000 to 100,000, P = 8 | auto | 1.12× to 3.9× | normal_equations |" in summary
    assert "| ols | 100 × 8 | 20.6 µs | 14.0 | normal_equations, 6.56 µs | 0.32× (a loss) |" in summary
    assert "| ols | N ≈ 810 at P = 8 | normal_equations | auto |" in summary


def test_summary_carries_this_runs_numbers(out):
    summary = (out / "summary.md").read_text()
    assert "(numpy) took 8.22 ms and the second (numpy_left) 16.4 ms, 2.0× as long" in summary
    assert "| numpy_left | 100,000 × 8 | 9.9% of memory | 1,000 × 128 | 5% of compute |" in summary
    assert "| ols | auto | 1.5 s | compiled |" in summary
    assert "| naive | N P² | 1.00 (1.00 to 1.00) | 2.00 (2.00 to 2.00) |" in summary


def test_every_plot_is_a_file_that_the_summary_links(out):
    names = [
        "time-n",
        "time-p",
        "winners",
        "winners-without-auto",
        "digits-condition",
        "digits-time",
        "roofline",
        "threads",
    ]
    linked = re.findall(r"\]\(plots/(.*?)\)", (out / "summary.md").read_text())
    assert set(linked) == {f"ols-{name}.svg" for name in names} == {p.name for p in (out / "plots").iterdir()}


def test_names_stay_text(out):
    page = (out / "index.html").read_text()
    assert "<b>" not in page and html.escape(HOSTILE) in page
    assert r"\_&lt;b&gt;\$x^\$&lt;/b&gt;\|\[a\](b)" in (out / "summary.md").read_text()
    assert HOSTILE in ElementTree.parse(out / "plots/ols-time-n.svg").getroot().itertext()


def test_methods_of_a_problem_get_distinct_colours():
    results = [Result("ols", f"m{index}", 1, 1, "ok", 1.0, 15) for index in range(20)]
    styles = Styles([*results, replace(results[0], method="auto")])
    assert len({styles.colour(method) for method in styles.kinds}) == 21


def test_results_survive_the_round_trip(out):
    (loaded,) = report.read(out)
    assert replace(loaded, label="") == planted_run()


def test_only_fastregs_own_files_are_replaced(out, tmp_path):
    copy = shutil.copytree(out, tmp_path / "copy")
    for name in ("notes.txt", "plots/mine.svg"):
        (copy / name).write_text("mine")
    report.write(Run([Result("mse", "auto", 10, 1, "ok", 1e-6, 15)]), copy)
    assert {p.name for p in (copy / "plots").iterdir()} == {
        "mine.svg",
        "mse-ranking.svg",
        "mse-digits-time.svg",
    }
    assert (copy / "notes.txt").read_text() == "mine"
    assert (copy / "results.previous.json").read_bytes() == (out / "results.json").read_bytes()


@pytest.mark.parametrize("name", ["index.html", "results.json", "summary.md"])
def test_a_strangers_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match="not written by fastreg"):
        report.write(planted_run(), tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_a_full_disk_leaves_the_earlier_report_whole(out, tmp_path, monkeypatch):
    copy, write = shutil.copytree(out, tmp_path / "copy"), type(out).write_bytes

    def fill_up(path, content):
        write(path, content[:10])
        if b"mse" in content:
            raise OSError("No space left on device")

    monkeypatch.setattr(type(out), "write_bytes", fill_up)
    with pytest.raises(OSError, match="No space"):
        report.write(Run([Result("mse", "auto", 10, 1, "ok", 1e-6, 15)]), copy)
    assert {path.name for path in copy.iterdir()} == {path.name for path in out.iterdir()}
    assert (copy / "results.json").read_bytes() == (out / "results.json").read_bytes()


def test_two_runs_are_compared_case_by_case():
    def run(label, *rows):
        return Run([Result("ols", m, 100, 2, *rest) for m, *rest in rows], label=label)

    before = run("old", *[(method, "ok", 1.0, 14) for method in "abcdef"])
    rows = [("a", "ok", 2.0, 14), ("b", "ok", 0.5, 14), ("c", "ok", 1.0, 9), ("d", "wrong", 0.1, 1)]
    text = report.comparison_text([before, run("new", *rows, ("e", "ok", 1.02, 14))])
    assert (
        "5 cases in both, 1 now wrong, 1 lost digits, 1 slower, 1 faster, 1 same. 1 ran only before" in text
    )
    assert re.search(r"a +100 × 2 +1 s +2 s +2.0× +14.0 to 14.0 +slower", text)


# The page allows no script, so a frame around it measures it, at a width that headless windows cannot take.
PROBE = """<body><script>
function look(frame) {
  const page = frame.contentDocument, root = page.documentElement;
  document.body.append("@" + JSON.stringify({
    overflow: root.scrollWidth - root.clientWidth,
    drawn: [...page.images].filter(image => image.naturalWidth > 0 && image.width > 300).length,
    first: page.querySelector("h2").textContent,
    bold: page.querySelectorAll("b").length,
  }) + "@");
}</script>
<iframe src="index.html" width="375" onload="look(this)"></iframe>
<iframe src="index.html" width="1400" onload="look(this)"></iframe>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_page_stands_alone_in_a_browser_wide_and_narrow(out, tmp_path):
    shutil.copy(out / "index.html", tmp_path)
    (tmp_path / "probe.html").write_text(PROBE)
    flags = (
        "--headless --no-sandbox --disable-background-networking --allow-file-access-from-files --dump-dom"
    )
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", tmp_path / "probe.html"]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = [json.loads(text) for text in re.findall(r"@(\{.*?\})@", dom)]
    assert seen == [{"overflow": 0, "drawn": 8, "first": "What to use", "bold": 0}] * 2
