"""Separated logistic fits: R's last iteration, and the rows and terms in the note."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import tidycv as tc
from tests.engines.test_linear_behaviour import LOGIT, fit, make
from tests.support import r_answers
from tidycv.engines.linear.cones import all_separable, separable_rows

R = r_answers("separation")


@pytest.mark.parametrize("name", R)
def test_a_separated_fit_stops_where_r_does(name):
    with pytest.warns(tc.TidycvWarning, match="separation"):
        model = tc.logistic_reg().fit("y ~ .", pl.DataFrame(R[name]["data"], strict=False))
    for column in ("estimate", "std.error"):
        assert_allclose(model.tidy()[column], R[name][column], rtol=1e-6)
    assert_allclose(model.glance()["deviance"], R[name]["deviance"], atol=1e-12)


def test_a_difference_of_near_twins_spares_the_other_twins():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300) + 1e-4 * rng.normal(size=(6, 300))
    model, _ = fit(LOGIT, make(x[0] > x[1], dict(zip("abcdef", x, strict=True))))
    assert "300 of 300 rows by 'a', 'b'." in model.fit.separation_message


def by_linear_programme(lines):
    """With no bound on the direction, every row that can be separated reaches a margin of 1."""
    size, rows = lines.shape
    found = linprog(
        np.append(np.zeros(size), -np.ones(rows)),
        A_ub=np.hstack([-lines.T, np.eye(rows)]),
        b_ub=np.zeros(rows),
        bounds=[(None, None)] * size + [(0, 1)] * rows,
    )
    return found.x[size:] > 0.5


@pytest.mark.parametrize("seed", range(60))
def test_the_separable_rows_are_those_of_a_linear_programme(seed):
    rng = np.random.default_rng(seed)
    size, rows = rng.integers(1, 7), rng.choice([6, 30, 300])
    lines = rng.integers(-3, 4, (size, rows)) * (rng.random((size, rows)) < 0.7)
    if seed % 4:
        lines *= np.where(rng.integers(-2, 3, size) @ lines < 0, -1, 1)
    # A rotation leaves the answer as it is, and brings in rounding.
    turned = np.linalg.qr(rng.normal(size=(size, size)))[0] @ lines / 8
    expected, guess = by_linear_programme(lines), np.zeros(size)
    assert separable_rows(turned, guess).tolist() == expected.tolist()
    assert all_separable(turned, guess, np.arange(2)) == expected.all()
