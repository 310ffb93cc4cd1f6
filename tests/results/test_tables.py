"""The tables and curves of a run, against a plain loop in numpy."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import tidycv as tc
from tests.robustness.samples import DATA, folds_of, least_squares

LINE = tc.workflow("y ~ x", tc.linear_reg())
LOGIT = tc.workflow("c ~ z", tc.logistic_reg())
REPEATS = tc.vfold_cv(DATA, 3, repeats=2, seed=1)


def errors(train, test):
    intercept, slope = least_squares(train["y"], train["x"])
    return (test["y"] - intercept - slope * test["x"]).to_numpy()


@pytest.mark.parametrize("on", ["assessment", "analysis"])
def test_each_fold_is_scored_on_the_rows_asked_for(on):
    expected = [np.sqrt(np.mean(errors(f.analysis(), getattr(f, on)()) ** 2)) for f in REPEATS]
    results = LINE.fit_resamples(REPEATS, metrics=tc.rmse)
    each = results.collect_metrics(summarize=False, on=on)
    assert each.columns == ["id", "id2", ".metric", ".estimator", ".estimate", ".config"]
    assert each[".estimate"].to_list() == approx(expected)
    summary = results.collect_metrics(on=on).select("mean", "n", "std_err").row(0)
    assert summary == approx((np.mean(expected), 6, np.std(expected, ddof=1) / np.sqrt(6)))


def test_other_metrics_come_from_the_saved_predictions():
    expected = [np.abs(errors(fold.analysis(), fold.assessment())).mean() for fold in REPEATS]
    assert LINE.fit_resamples(REPEATS).compute_metrics(tc.mae)["mean"][0] == approx(
        np.mean(expected)
    )


def test_predictions_stand_beside_their_rows_and_can_be_averaged():
    results = LINE.fit_resamples(REPEATS)
    table = results.collect_predictions()
    assert table.columns == ["id", "id2", ".row", ".pred", "y", ".config"]
    assert table["y"].equals(DATA["y"][table[".row"]])
    expected = table.group_by(".row").agg(pl.col(".pred").mean()).sort(".row")[".pred"]
    assert results.collect_predictions(summarize=True)[".pred"].to_numpy() == approx(expected)


def test_rows_are_counted():
    data = DATA.with_columns(pl.when(pl.int_range(60) > 1).then("x"))
    folds = tc.manual_rset(data, assessment=[range(20), range(20, 60)])
    results = LINE.fit_resamples(folds)
    counts = results.collect_rows().select("analysis", "fitted", "assessment", "scored")
    assert counts.rows() == [(40, 40, 20, 18), (20, 18, 40, 40)]
    assert "scored 58 of 60" in repr(results)
    assert results.collect_notes()["code"].to_list() == ["missing-rows"]


def test_the_apparent_sample_is_never_averaged_in():
    plain, apparent = (
        LINE.fit_resamples(tc.bootstraps(DATA, 3, apparent=flag, seed=1)) for flag in (False, True)
    )
    assert apparent.collect_metrics()["mean"].to_list() == approx(plain.collect_metrics()["mean"])
    assert apparent.collect_predictions().height == plain.collect_predictions().height


def test_unsaved_predictions_leave_the_scores_and_explain_their_absence():
    results = LOGIT.fit_resamples(REPEATS, control=tc.control_resamples(save_pred=False))
    expected = LOGIT.fit_resamples(REPEATS).collect_metrics()["mean"]
    assert results.collect_metrics()["mean"].to_list() == approx(expected)
    assert "accuracy" in repr(results)
    for verb in (results.collect_predictions, results.conf_mat, results.plot_roc):
        with pytest.raises(tc.UsageError, match="save_pred"):
            verb()


def test_extracted_frames_are_stacked_and_other_values_listed():
    def extracted(function):
        control = tc.control_resamples(extract=function)
        return LINE.fit_resamples(folds_of(DATA), control=control).collect_extracts()

    expected = [least_squares(f.analysis()["y"], f.analysis()["x"]) for f in folds_of(DATA)]
    assert extracted(tc.tidy)["estimate"].to_numpy() == approx(np.ravel(expected))
    assert extracted(lambda fit: fit.glance()["nobs"][0])[".extracts"].to_list() == [40] * 3
    with (
        pytest.warns(tc.TidycvWarning, match="extract-failed.*ZeroDivisionError"),
        pytest.raises(tc.UsageError, match="see collect_notes"),
    ):
        extracted(lambda fit: 1 / 0)
    with pytest.raises(tc.UsageError, match="Nothing was extracted"):
        LINE.fit_resamples(REPEATS).collect_extracts()


def test_a_fold_with_one_class_fails_alone():
    rows = np.flatnonzero(DATA["c"] == "yes")
    folds = tc.manual_rset(DATA, assessment=[rows, range(30)])
    with pytest.warns(tc.TidycvWarning, match="fold-failed.*strata='c'"):
        results = LOGIT.fit_resamples(folds, metrics=tc.accuracy)
    assert results.collect_metrics()["n"].to_list() == [1]


def test_a_confusion_matrix_counts_a_repeated_row_once():
    results = LOGIT.fit_resamples(REPEATS)
    table = results.collect_predictions()
    cells = table.group_by(".pred_class", "c").len().sort(".pred_class", "c")["len"]
    assert np.ravel(results.conf_mat().counts) == approx(cells.to_numpy() / 2)


def test_thresholds_are_tuned_and_swept_alike():
    workflow = LOGIT.update_model(tc.logistic_reg().set_threshold(tc.tune()))
    tuned = workflow.tune_grid(folds_of(DATA), grid={"threshold": [0.3, 0.7]}, metrics=tc.accuracy)
    table = LOGIT.fit_resamples(folds_of(DATA)).collect_predictions()
    expected = [((table[".pred_yes"] >= t) == (table["c"] == "yes")).mean() for t in (0.3, 0.7)]
    assert tuned.collect_metrics()["mean"].to_list() == approx(expected)
    swept = tuned.threshold_perf([0.3, 0.7], metrics=tc.accuracy)
    assert swept[".estimate"].to_list() == approx(expected)


def test_the_last_fit_trains_on_one_side_and_scores_both():
    split = tc.initial_split(DATA, seed=1)
    train, test = split.training(), split.testing()
    last = LINE.last_fit(split, metrics=tc.mae)
    scores = [np.abs(errors(train, rows)).mean() for rows in (train, test)]
    assert last.shrinkage().row(0)[1:] == approx((*scores, scores[1] - scores[0]))
    estimates = last.extract_workflow().tidy()["estimate"].to_numpy()
    assert estimates == approx(least_squares(train["y"], train["x"]))


def test_what_does_not_apply_names_what_does():
    regression, classification = (w.fit_resamples(REPEATS) for w in (LINE, LOGIT))
    for plot in ("plot_roc", "plot_pr", "plot_calibration", "plot_thresholds"):
        with pytest.raises(tc.UsageError, match=f"{plot}.*plot_predictions"):
            getattr(regression, plot)()
    with pytest.raises(tc.UsageError, match="plot_predictions.*plot_roc"):
        classification.plot_predictions()
    with pytest.raises(tc.UsageError, match="needs classes"):
        regression.conf_mat()
    with pytest.raises(tc.UsageError, match="`summarize` must be True or False"):
        regression.collect_metrics("analysis")
