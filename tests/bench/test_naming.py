"""How users name functions and sizes."""

import pytest

from fastreg.bench.functions import parse
from fastreg.catalog.sizes import shapes


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("my.py:fit", ("my.py", "fit", {})),
        (r"C:\code\my.py:Model.fit", (r"C:\code\my.py", "Model.fit", {})),
        ('a.b:fit(driver="x:y", cuts=(1, -2.5))', ("a.b", "fit", {"driver": "x:y", "cuts": (1, -2.5)})),
    ],
)
def test_functions(text, parts):
    spec = parse(text)
    assert (spec.source, spec.name, spec.options) == parts


@pytest.mark.parametrize(
    "options", ["(1)", "(a=b)", "(a=print(1))", "(**{})", "(a=1)(b=2)", "(a=)", "(a=1)+(2)"]
)
def test_options_are_named_literals(options):
    with pytest.raises(ValueError, match="must be named literals"):
        parse(f"my.py:fit{options}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("50_000 × 30", {(50_000, 30)}),
        ("1,000,000x3", {(10**6, 3)}),
        ("1000,2000x1", {(1000, 1), (2000, 1)}),
        ("100x5,200x8", {(100, 5), (200, 8)}),
        ("1e3..2e4x8", {(1000, 8), (3000, 8), (10_000, 8), (20_000, 8)}),
        ("1,000..3,000x8", {(1000, 8), (3000, 8)}),
        ("500x3..8", {(500, 3), (500, 4), (500, 8)}),
    ],
)
def test_sizes(text, expected):
    assert shapes(text, one_column=False) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("100,200x5", "may part a list or group thousands"),
        ("1000 2000x1", "as in 50000x30"),
        ("1,001,2000x1", "as in 50000x30"),
        ("1e4..1e3x2", "must rise"),
        ("1e30x2", "positive whole numbers"),
        ("5x", "as in 50000x30"),
    ],
)
def test_unclear_sizes_are_refused(text, message):
    with pytest.raises(ValueError, match=message):
        shapes(text, one_column=False)
