import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support import quietly, r_answers
from tidycv.errors import DataError, LimitError, TidycvWarning, UsageError
from tidycv.formula.bases import BSpline, NaturalSpline, PolyBasis, cut_codes, cut_labels

R = r_answers("formulas")
BASES = R["bases"]
X, AT, TIED = (np.array(v, dtype=float) for v in (R["train"]["x"], BASES["at"], BASES["tied"]))


def test_poly_matches_r():
    basis = PolyBasis.learn(X, 4)
    assert_allclose(basis.apply(AT), BASES["poly"], rtol=1e-10)
    assert_allclose(basis.alpha, BASES["coefs"]["alpha"], rtol=1e-12)
    assert_allclose(basis.norm2, BASES["coefs"]["norm2"], rtol=1e-12)


def test_poly_of_degree_20_is_accurate():
    columns = PolyBasis.learn(X, 20).apply(X)
    assert_allclose(columns.T @ columns, np.eye(20), atol=1e-12)
    assert_allclose(columns[:5], BASES["poly20"], atol=1e-7)


@pytest.mark.parametrize(("shift", "factor"), [(1e6, 1), (0, 1e30), (0, 1e-30)])
def test_poly_does_not_depend_on_units(shift, factor):
    moved = X * factor + shift
    expected = PolyBasis.learn(X, 20).apply(X)
    assert_allclose(PolyBasis.learn(moved, 20).apply(moved), expected, atol=1e-7)


def test_splines_match_r():
    natural = NaturalSpline.learn(X, 5)
    assert_allclose(natural.knots, BASES["knots"])
    assert_allclose(natural.apply(AT), BASES["ns"], atol=1e-12)
    with pytest.warns(TidycvWarning, match="extrapolation"):
        assert_allclose(BSpline.learn(X, 6).apply(AT), BASES["bs"], atol=1e-11)


def test_knots_tied_at_the_boundary_move_inside_as_in_r():
    with pytest.warns(TidycvWarning, match="tied-knots"):
        assert_allclose(NaturalSpline.learn(TIED, 4).apply(AT), BASES["tied_ns"], atol=1e-11)
    with quietly():
        assert_allclose(BSpline.learn(TIED, 6).apply(AT), BASES["tied_bs"], rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("kind", [PolyBasis, NaturalSpline, BSpline])
def test_nan_is_ignored_in_learning_and_gives_a_nan_row(kind):
    holed = np.append(X, np.nan)
    columns = kind.learn(holed, 4).apply(holed)
    assert columns.flags.f_contiguous
    assert np.isnan(columns[-1]).all()
    assert_allclose(columns[:-1], kind.learn(X, 4).apply(X), atol=1e-14)


@pytest.mark.parametrize("case", R["cuts"])
def test_cut_matches_r(case):
    arguments = [float(edge) for edge in case["breaks"]], case["right"], case["lowest"]
    assert list(cut_labels(*arguments)) == case["labels"]
    codes = cut_codes(np.array([0, 1, 1.0001, 2, 3, 1000, np.nan]), *arguments)
    assert_array_equal(codes, [(code or 0) - 1 for code in case["codes"]])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: PolyBasis.learn(TIED, 5), DataError, "at least 6 different values, but has 5"),
        (lambda: PolyBasis.learn(X, 1.5), UsageError, "`degree`"),
        (lambda: PolyBasis.learn(X, 10**9, raw=True), LimitError, "columns"),
        (lambda: NaturalSpline.learn(np.ones(5), 2), DataError, "two different values"),
        (lambda: NaturalSpline.learn(X, knots=[50]), DataError, "between its boundary"),
        (lambda: NaturalSpline.learn(X, boundary=[1]), UsageError, "two different numbers"),
        (lambda: NaturalSpline.learn(TIED[:7], 3), DataError, "on its boundary"),
        (lambda: BSpline.learn(X, 2), UsageError, "at least 3"),
        (lambda: BSpline.learn(X, degree=5000), LimitError, "degree"),
        (lambda: cut_labels([1, 1, 2]), UsageError, "all differ"),
    ],
)
def test_bad_arguments_are_refused(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("basis", [NaturalSpline, BSpline])
def test_equal_values_get_equal_splines_to_the_bit(basis):
    rng = np.random.default_rng(0)
    for df in range(3, 14):
        spline = basis.learn(rng.normal(size=200), df=df)
        for count in (3, 7, 13, 37, 101):
            columns = spline.apply(np.full(count, rng.uniform(-1, 1)))
            assert (columns == columns[0]).all()


@pytest.mark.parametrize("basis", [NaturalSpline, BSpline])
@pytest.mark.parametrize("unit", [1e-120, 1, 1e120])
def test_splines_depend_on_neither_the_unit_nor_the_number_of_rows(basis, unit):
    copies = np.random.default_rng(0).integers(len(X), size=50_000)
    long = basis.learn(X * unit, df=5).apply(X[copies] * unit)
    assert_allclose(long, basis.learn(X, df=5).apply(X)[copies], atol=1e-12)
