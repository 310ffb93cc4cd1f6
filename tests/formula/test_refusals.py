"""Broken formulas, limits, and arbitrary text."""

import random

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formula.fuzz_formula import FRAME, check_formula, grammatical
from tidycv.errors import FormulaError, LimitError, TidycvError, UsageError
from tidycv.formula import parse_formula


def learn(formula, frame=FRAME):
    return parse_formula(formula).expand(frame.schema).learn(frame)


def wide_frame(width):
    return pl.DataFrame({f"x{k}": [1.0, k] for k in range(width)})


@pytest.mark.parametrize(
    ("formula", "place", "words"),
    [
        ("", 0, "has no ~"),
        ("y = x", 5, "has no ~"),
        ("y ~", 3, "missing at the end"),
        ("y ~ x + * n", 8, "missing before '*'"),
        ("y ~ x ~ n", 6, "only one ~"),
        ("y ~ hair Hg", 9, "backticks"),
        ("y ~ 1B", 4, "backticks"),
        ("y ~ log(x", 9, "never closed"),
        ("y ~ x)", 5, "closes nothing"),
        ("y ~ x, n", 5, "not with a comma"),
        ("y ~ `x", 4, "never closed"),
        ("y ~ I(x**2)", 7, "I(x^2)"),
        ("y ~ I(b && b)", 8, "single &"),
        ("y ~ I(1 < x < 3)", 12, "cannot be chained"),
        ("y ~ I(g == “a”)", 11, "curly quote"),
        ("y ~ x − 1", 6, "typeset sign"),
        ("y ~ d$x", 5, "without its frame"),
        ("y ~ np.log(x)", 4, "Use log(x)"),
        ("y ~ C(g)", 4, "Use factor(x)"),
        ("y ~ polly(x, 2)", 4, "Did you mean 'poly'"),
        ("y ~ print('hello')", 4, "cannot call print()"),
        ("y ~ poly(x, order = 2)", 4, "no argument 'order'"),
        ("y ~ I(g = 'a')", 4, "write =="),
        ("y ~ poly(x, n, degree = 2)", 4, "For two columns"),
        ("y ~ as.character(n)", 4, "Use factor(x)"),
        ("y ~ sqrt(x, 2)", 4, "too many arguments"),
        ("y ~ max(x, 0)", 4, "pmax()"),
        ("y ~ cut(x)", 4, "needs a value for 'breaks'"),
    ],
)
def test_a_syntax_error_points_at_its_place(formula, place, words):
    with pytest.raises(FormulaError) as caught:
        parse_formula(formula)
    message, _, mark = str(caught.value).split("\n")
    assert words in message
    assert mark == " " * (4 + place) + "^"


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ voids", "Did you mean 'void'"),
        ("y ~ . - voids", "Did you mean 'void'"),
        ("y ~ T", "needs the column 'T'"),
        ("y ~ 'x'", "without quotes"),
        ("'y' ~ x", "names no column"),
        ("y ~ x / 2", "inside I()"),
        ("y ~ x * 1", "inside I()"),
        ("y ~ x^0.5", "inside I()"),
        ("y ~ x + (1 | g)", "random effect"),
        ("y ~ log(.)", "dot has no meaning"),
        ("y ~ I(2)", "uses no column"),
        ("y ~ mean(x)", "a value for each row"),
        ("y ~ x:y", "give the answer away"),
        ("log(y) ~ y", "give the answer away"),
        ("y ~ offset(x):g", "part of an interaction"),
        ("y ~ cbind(x, n)", "whole outcome"),
        ("cut(y, 3) ~ x", "in each fold"),
        ("y ~ log(g)", "'g' must hold numbers"),
        ("y ~ I(x == c(1, 2))", "use %in%"),
        ("y ~ I(e > 'u')", "cannot be compared"),
        ("y ~ I(x:n)", "use *"),
        ("y ~ log(poly(x, 2))", "term by itself"),
        ("y ~ poly(x, n)", "cannot be a column"),
        ("y ~ poly(n, 7)", "In poly(n, 7): A polynomial of degree 7"),
        ("y ~ relevel(g, 'A')", "Did you mean 'a'"),
        ("y ~ relevel(factor(n), 0)", 'ref = "0"'),
        ("y ~ factor(g, labels = 'one')", "a value for each of 'a', 'b', 'c'"),
    ],
)
def test_a_formula_that_cannot_be_used_says_why(formula, words):
    with pytest.raises(TidycvError) as caught:
        learn(formula)
    assert words in str(caught.value)


def test_a_formula_must_be_text():
    with pytest.raises(UsageError, match="not a list"):
        parse_formula(["y", "x"])


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("~ x0" + " + x0" * 50_000, "length"),
        ("~ " + "(" * 5000 + "x0" + ")" * 5000, "nesting"),
        ("~ " + "-" * 5000 + "x0", "nesting"),
        ("~ I(x0" + "^2" * 5000 + ")", "nesting"),
        ("~ " + "(" * 40 + "x0" + "):x1*x2+x3<x4&x5" * 40, "nesting"),
        ("~ .^3", "terms"),
        ("~ " + "*".join(f"x{k}" for k in range(60)), "terms"),
        ("~ ." + "+." * 5000, "steps"),
        ("~ poly(x0, 1e9)", "columns"),
        ("~ cut(x1, 1e9)", "intervals"),
        ("~ cut(x1, 1:1e15)", "sequence"),
        ("~ poly(x0, 200, raw = T):poly(x2, 200, raw = T)", "basis columns"),
    ],
    ids=lambda value: value[:20],
)
def test_limits(formula, words):
    with pytest.raises(LimitError, match=words):
        learn(formula, wide_frame(300))


def test_too_many_indicators_or_bytes_are_refused():
    rows = np.arange(300_000)
    frame = pl.DataFrame({"a": rows % 9000, "b": rows % 7})
    with pytest.raises(LimitError, match=r"widest term is 'factor\(a\):factor\(b\)'"):
        learn("~ factor(a) * factor(b)", frame[:9000])
    with pytest.raises(LimitError, match="bytes"):
        learn("~ factor(a)", frame)


def test_long_sums_need_no_recursion():
    frame = wide_frame(3000)
    total = " + ".join(frame.columns)
    _, design = learn(f"~ {total} + I({total})", frame)
    assert design.x[1].tolist() == [*range(3000), sum(range(3000))]


def test_nesting_up_to_the_limit_is_read():
    _, design = learn("y ~ " + "abs(" * 50 + "n" + ")" * 50)
    assert design.x[:, 0].tolist() == FRAME["n"].to_list()


@given(st.text() | st.text("yxgb01.~+-*:/^%in()`'\",=<!&| \\I").map("y ~ {}".format))
def test_any_text_is_read_or_refused(text):
    check_formula(text)


def test_any_grammatical_formula_is_encoded_or_refused():
    pick = random.Random(1).choice
    for _ in range(1000):
        check_formula(grammatical(pick))
