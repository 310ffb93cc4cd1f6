"""IQ against prenatal exposure: choosing a polynomial's degree. The figures are R's."""

import pytest

import tidycv as tc
from tests.analyses.figures import assert_shown, score
from tests.plots.drawing import drawn_text
from tests.support import shared_csv

DEGREES = {"degree": range(1, 21)}


@pytest.fixture(scope="module")
def pku():
    return shared_csv("pku_train.csv")


@pytest.fixture(scope="module")
def line(pku):
    return tc.linear_reg().fit("fsiq7 ~ apexpos", data=pku)


@pytest.fixture(scope="module")
def curves(pku):
    steps = tc.recipe("fsiq7 ~ apexpos", data=pku).step_poly("apexpos", degree=tc.tune())
    return tc.workflow(steps, tc.linear_reg())


def test_the_straight_line(line):
    table = line.tidy()
    assert_shown([*table["estimate"], *table["std.error"]], "107.4337 -2.9068 1.4289 0.1079")
    fit = line.glance().select("sigma", "df.residual", "r.squared", "adj.r.squared", "statistic")
    assert_shown(fit.row(0), "13.25 312 0.6992 0.6982 725.1")


def test_the_outlier_test(line):
    assert_shown(line.outlier_test().row(0), "306 3.060391 0.0024031 0.75457")


def test_the_diagnostic_plots(line):
    text = " ".join(drawn_text(line.plot_diagnostics("apexpos"))).casefold()
    for shown in ("studentized", "quantile", "cook", "leverage", "fitted", "apexpos"):
        assert shown in text
    assert {"apexpos", "fsiq7"} <= set(drawn_text(line.plot_fit("apexpos")))


def test_the_parabola(pku):
    fit = tc.linear_reg().fit("fsiq7 ~ apexpos + I(apexpos^2)", data=pku)
    assert_shown(fit.tidy()["estimate"], "108.47508 -3.17979 0.01163")


@pytest.mark.parametrize(
    ("degree", "figures"),
    [
        (3, "0.7595095 0.7571822 139.4889"),
        (10, "0.7780076 0.7706811 128.7597"),
        (20, "0.7868239 0.7722727 123.6460"),
    ],
)
def test_higher_degrees_fit_the_training_rows_better(pku, degree, figures):
    fit = tc.linear_reg().fit(f"fsiq7 ~ poly(apexpos, {degree})", data=pku)
    shares = fit.glance().select("r.squared", "adj.r.squared").row(0)
    assert_shown([*shares, score(tc.mse, fit.augment(pku), "fsiq7")], figures)


def test_the_fifth_degree_on_new_children(pku):
    fit = tc.linear_reg().fit("fsiq7 ~ poly(apexpos, 5)", data=pku)
    assert_shown(fit.tidy()["estimate"], "74.646 -356.843 9.377 104.410 -29.107 -36.571")
    assert_shown(fit.tidy()["std.error"][1:], "11.624 " * 5)
    assert_shown([score(tc.rsq, fit.augment(shared_csv("pku_test.csv")), "fsiq7")], "0.7556371")


def test_degrees_by_ten_folds_are_plotted(pku, curves):
    tuned = curves.tune_grid(tc.vfold_cv(pku, v=10, seed=1), grid=DEGREES, metrics=tc.rsq)
    assert tuned.collect_metrics().select("degree", "n").rows() == [(d, 10) for d in range(1, 21)]
    assert any("degree" in text for text in drawn_text(tuned.autoplot()))


def test_degrees_by_leave_one_out(pku, curves):
    tuned = curves.tune_grid(tc.loo_cv(pku), grid=DEGREES, metrics=tc.rmse)
    assert_shown(tuned.collect_metrics()["mean"][[0, 4, 5, 19]], "13.295 11.742 11.686 17.189")
    assert tuned.select_best()["degree"].item() == 6
