import re
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import pytest
from markupsafe import escape
from planted import HOSTILE

from fastreg import report
from fastreg.bench import ranking
from fastreg.bench.results import Result, Run
from fastreg.report import bars
from fastreg.report.charts import Charts


@pytest.fixture
def summary(planted_report):
    return (planted_report / "summary.md").read_text()


def test_summary_opens_with_the_answer_and_admits_losses(summary):
    opening = summary.split("\n## ")[1]
    assert opening.startswith("Least squares, 100,000 × 8, correlated\n\n**Use auto: it takes 660 µs")
    assert "\n    solve('auto')\n" in opening
    assert (
        "100 × 8, correlated | 20.6 µs | 15.0 | normal_equations, 6.56 µs | 14.0 | 0.32× (a loss) |"
        in summary
    )


def test_the_map_marks_a_winner_that_is_wrong_elsewhere(planted_report, summary):
    assert (
        " normal_equations †"
        in ElementTree.parse(planted_report / "plots/ols-winners.svg").getroot().itertext()
    )
    assert "† normal_equations keeps only 0.0 digits at 50 × 10, condition 1e8." in summary


def test_every_plot_is_a_file(planted_report, summary):
    linked = {
        f"ols-{name}.svg"
        for name in ("ranking", "time-n", "time-p", "winners", "digits-condition", "threads")
    }
    assert set(re.findall(r"\]\(plots/(.*?)\)", summary)) == linked
    assert {path.name for path in (planted_report / "plots").iterdir()} == linked | {"ols-roofline.svg"}


def test_names_stay_text(planted_report, summary):
    page = (planted_report / "index.html").read_text()
    assert "<b>$x" not in page and escape(HOSTILE) in page and page.count("</script>") == 1
    assert r"\_&lt;b&gt;\$x^\$&lt;/b&gt;\|\[a\](b)" in summary
    texts = ElementTree.parse(planted_report / "plots/ols-time-n.svg").getroot().itertext()
    assert any(text.startswith("_<b>$x^$</") for text in texts)


def test_results_survive_the_round_trip(planted, planted_report):
    (loaded,) = report.read(planted_report)
    assert replace(loaded, label="") == planted


def test_the_run_before_is_kept(tmp_path):
    first = report.save(Run([Result("mse", "a", 10, 1, "ok", 1.0, 15)]), tmp_path).read_bytes()
    report.save(Run([Result("mse", "b", 10, 1, "ok", 1.0, 15)]), tmp_path)
    assert (tmp_path / "results.previous.json").read_bytes() == first


def test_a_chart_starts_with_six_lines_from_the_winner_to_the_slowest():
    results = [Result("ols", f"m{k}", n, 1, "ok", n * 1.5**k, 15) for k in range(18) for n in (10, 100)]
    (problem,) = ranking.problems(results)
    lines = Charts(problem, []).growth(problem.main_sweeps[0]).lines
    shown = {line.name for line in lines if line.shown}
    assert len(shown) == 6 and {"m0", "m17"} <= shown
    assert len({line.colour for line in lines}) == 18


def test_bars_are_in_proportion_and_a_straggler_runs_off_the_scale():
    results = [Result("ols", f"m{t}", 9, 1, "ok", t, 15, spread=[t / 2, t]) for t in (1.0, 4.0, 1000.0)]
    first, second, straggler = bars.of(ranking.Contest(results))
    assert second.length == pytest.approx(4 * first.length, rel=0.01)
    assert second.quartiles == pytest.approx([second.length / 2, second.length], rel=0.01)
    assert straggler.is_cut and not second.is_cut


def test_a_notebook_shows_the_answer_and_the_ranking(planted):
    shown = planted._repr_html_()
    assert "Use auto: it takes 660 µs" in shown and 'class="ranking"' in shown
    assert "<script" not in shown and escape(HOSTILE) in shown
    assert "Nothing was measured" in Run([])._repr_html_()


def test_plot_returns_a_figure_and_leaves_matplotlibs_settings_alone(planted):
    settings = matplotlib.rcParams.copy()
    figure = planted.plot()
    _, along_n, _ = figure.axes
    assert along_n.lines[0].get_ydata() == pytest.approx([2e-5 + 64e-10 * 10**k for k in (2, 3, 4, 5)])
    assert "Time against N at P = 8, correlated" in figure._repr_svg_()
    assert matplotlib.rcParams.copy() == settings
    assert len(planted.plot("sort").axes) == 1
    with pytest.raises(ValueError, match="choose one of: ols, sort"):
        planted.plot("gls")
