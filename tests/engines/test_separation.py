"""Separated logistic fits: R's last iteration, and the rows and terms in the note."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import tidycv as tc
from tests.engines.test_linear_behaviour import LOGIT, fit, make
from tests.support import r_answers
from tidycv.engines.linear import scoring
from tidycv.engines.linear.cones import all_separable, separable_rows

R = r_answers("separation")


@pytest.mark.parametrize("thinned", [False, True])
@pytest.mark.parametrize("name", R)
def test_a_separated_fit_stops_where_r_does(name, thinned, monkeypatch):
    if thinned:
        monkeypatch.setattr(scoring, "_THINNED_CELLS", 0)
        monkeypatch.setattr(scoring, "_THINNED_ROWS_A_COLUMN", 0)
    with pytest.warns(tc.TidycvWarning, match="separation"):
        model = tc.logistic_reg().fit("y ~ .", pl.DataFrame(R[name]["data"], strict=False))
    for column in ("estimate", "std.error"):
        assert_allclose(model.tidy()[column], R[name][column], rtol=1e-6)
    assert_allclose(model.glance()["deviance"], R[name]["deviance"], atol=1e-12)


def test_a_likelihood_that_is_flat_for_rare_indicators_still_gives_a_fit():
    rng = np.random.default_rng(11)
    x, rare = rng.normal(size=1000), (rng.random((1000, 5)) < 0.02) * 1.0
    data = make(100 * x > rng.logistic(size=1000), dict(zip("abcdex", [*rare.T, x], strict=True)))
    model, (note,) = fit(LOGIT, data)
    # R's glm() stops here.
    stop = [0.8349371, 1.6615049, 2.8979774, -23.0892333, 13.5743705, -6.7681872, 163.8562307]
    assert_allclose(model.fit.raw_coefficients, stop, rtol=1e-6)
    assert "no clear maximum" in note.message


def test_a_difference_of_near_twins_spares_the_other_twins():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300) + 1e-4 * rng.normal(size=(6, 300))
    model, _ = fit(LOGIT, make(x[0] > x[1], dict(zip("abcdef", x, strict=True))))
    assert "300 of 300 rows by 'a', 'b'." in model.fit.separation_message


@pytest.mark.parametrize("extreme", [1e8, 999_999_999, 1e10])
@pytest.mark.parametrize("outcome", [0, 1])
def test_an_extreme_row_that_is_fitted_perfectly_changes_nothing(outcome, extreme):
    rng = np.random.default_rng(1)
    x = rng.normal(size=50)
    y = rng.logistic(size=50) < x
    without, _ = fit(LOGIT, make(y[1:], {"x": x[1:]}))
    x[0], y[0] = (2 * outcome - 1) * extreme, outcome
    model, notes = fit(LOGIT, make(y, {"x": x}))
    assert not notes
    assert_allclose(model.fit.raw_coefficients, without.fit.raw_coefficients, rtol=1e-5)


@pytest.mark.parametrize("shortcuts", [True, False])
def test_a_factor_whose_pure_rows_another_explains_is_not_blamed(shortcuts):
    rng = np.random.default_rng(0)
    g = rng.integers(5, size=4000)
    h = np.where(g == 0, 0, rng.choice(3, 4000, p=[0.05, 0.5, 0.45]))
    data = pl.DataFrame({"g": np.take(list("abcde"), g), "h": np.take(list("uvw"), h)})
    data = data.with_columns(y=(rng.random(4000) < 0.5) & (h > 0))
    control = tc.control_resamples(shortcuts=shortcuts)
    with pytest.warns(tc.TidycvWarning, match=r"rows by 'h' \(through 'hv', 'hw'\)"):
        tc.workflow("y ~ g + h", tc.logistic_reg()).fit_resamples(
            tc.vfold_cv(data, v=2, seed=1), control=control
        )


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
