"""Arithmetic on sets of indicators is that of the matrix written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tidycv.lines import Exclusive, Lines, row_dots

seeds = st.integers(0, 10_000)


def drawn(seed, rows=40):
    """Random lines, the matrix that they stand for, and the generator."""
    rng = np.random.default_rng(seed)
    dense, sets = rng.normal(size=(rng.integers(0, 4), rows)), []
    columns = list(dense)
    for width in rng.integers(1, 6, rng.integers(1, 4)):
        places = rng.integers(0, width + 1, rows)
        values = rng.normal(size=rows) if rng.random() < 0.5 else None
        sets.append(Exclusive(places, width, values))
        columns += [(places == k + 1) * (1.0 if values is None else values) for k in range(width)]
    order, x = rng.permutation(len(columns)), np.empty((rows, len(columns)))
    x[:, order] = np.array(columns).T
    return Lines(dense, tuple(sets), order), x, rng


@given(seeds)
def test_rows_and_columns(seed):
    lines, x, rng = drawn(seed)
    rows, factors = rng.integers(0, len(x), 25), rng.normal(size=x.shape[1])
    columns = rng.permutation(x.shape[1])[: rng.integers(0, x.shape[1] + 1)]
    assert_array_equal(lines.matrix, x)
    assert_array_equal(lines.take(rows).matrix, x[rows])
    assert_array_equal(lines.select(columns).matrix, x[:, columns])
    assert_allclose(lines.scaled(factors).matrix, x * factors)


@given(seeds, st.sampled_from([(), (3,)]))
def test_products(seed, leading):
    lines, x, rng = drawn(seed)
    coefficients, residuals = (rng.normal(size=(*leading, size)) for size in x.shape[::-1])
    weights = rng.random(len(x))
    assert_allclose(lines.along(coefficients), coefficients @ x.T, atol=1e-12)
    assert_allclose(lines.against(residuals), residuals @ x, atol=1e-12)
    assert_allclose(lines.products(None), x.T @ x, atol=1e-12)
    assert_allclose(lines.products(weights), x.T * weights @ x, atol=1e-12)
    assert (np.abs(coefficients @ x.T).max(axis=-1) <= lines.reach(coefficients) + 1e-12).all()


@pytest.mark.parametrize("fits", [1, 7, 200])
def test_long_lines_against_residuals(fits):
    rng = np.random.default_rng(fits)
    dense, residuals = rng.normal(size=(5, 20_011)), rng.normal(size=(fits, 20_011))
    assert_allclose(Lines(dense).against(residuals), residuals @ dense.T, atol=1e-10)


def test_an_unknown_row_is_unknown_throughout_its_set():
    own = Exclusive(np.array([2, 0, 0]), 2, np.array([5, np.nan, 1]))
    x = Lines(np.array([[7.0, 8, 9]]), (own,), np.array([1, 0, 2])).matrix
    assert_array_equal(x, [[0, 7, 5], [np.nan, 8, np.nan], [0, 9, 0]])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("outputs", [1, 5])
@pytest.mark.parametrize("width", [1, 10, 23, 40])
def test_a_row_has_the_same_dots_alone_and_among_many(width, outputs, order):
    rng = np.random.default_rng(width)
    coefficients, kinds = rng.normal(size=(outputs, width)), rng.normal(size=(7, width))
    kind = rng.integers(7, size=20_001)
    x = np.array(kinds[kind], order=order)
    dots = row_dots(coefficients, x)
    assert_allclose(dots, coefficients @ x.T, atol=1e-12)
    alone = np.hstack([row_dots(coefficients, row[None]) for row in kinds])
    assert_array_equal(dots, alone[:, kind])
