from fractions import Fraction

import numpy as np
import pytest

from fastreg.cli import main
from fastreg.report import explain
from fastreg.report.explain import brackets, digits, loops


def test_the_two_orders_agree_and_their_operations_tend_to_three_to_one():
    X, y, b = digits.exact_problem(0, seed=0)
    assert brackets.right(X, y) == pytest.approx(b) == brackets.left(X, y)
    assert brackets.operations(brackets.RIGHT, 10, 2) == 40 + 16 + 40 + 8
    left, right = (brackets.operations(order, 10**9, 1000) for order in (brackets.LEFT, brackets.RIGHT))
    assert left / right == pytest.approx(3, rel=0.01)


def test_the_three_loops_agree():
    y, y_hat = np.array([1.0, 2, 6]), np.array([1.0, 0, 2])
    for function in (loops.loop, loops.vectorized, loops.compile_loop()):
        assert function(y, y_hat) == pytest.approx(20 / 3)


def test_the_digits_lesson_scores_against_an_exact_answer():
    X, y, b = digits.exact_problem(7, seed=0)
    assert all(
        sum(map(Fraction.__mul__, map(Fraction, row), b.tolist())) == v for row, v in zip(X, y, strict=True)
    )


def test_the_digits_lost_follow_the_theory():
    normal, normal_predicted, qr, qr_predicted = explain.teach("digits").chart.lines
    for measured, predicted in ((normal, normal_predicted), (qr, qr_predicted)):
        assert [p.y for p in measured.points] == pytest.approx([p.y for p in predicted.points], abs=2)
    assert normal.points[-1].y < 3 < 7 < qr.points[-1].y


@pytest.mark.slow
def test_the_command_gives_sources_counts_and_a_plot_for_each_lesson(tmp_path, capsys):
    assert main(["explain", "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert any("def right(X, y):" in line and "def left(X, y):" in line for line in printed.splitlines())
    assert "4,194,304,000" in printed and "Bytes moved" in printed and "Digits predicted" in printed
    assert {path.stem for path in (tmp_path / "plots").iterdir()} == {"brackets", "loops", "digits"}
    assert (tmp_path / "index.html").read_text().count("<img") == 3
