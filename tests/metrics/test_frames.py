"""Calling metrics on frames: known small cases, the event, levels and bad input."""

import pickle

import numpy as np
import polars as pl
import pytest

import tidycv as tc
from tidycv.errors import DataError, TidycvError, TidycvWarning, UsageError
from tidycv.metrics import as_metrics

SICK = pl.DataFrame(
    {
        "y": ["ill", "ill", "ill", "well", "well"],
        ".pred_class": ["ill", "ill", "well", "well", "well"],
        ".pred_ill": [0.9, 0.8, 0.3, 0.4, 0.1],
        ".pred_well": [0.1, 0.2, 0.7, 0.6, 0.9],
    }
)
NUMBERS = pl.DataFrame({"y": [1, 2, 3, 4], ".pred": [4, 3, 2, 1]})
THREE = pl.DataFrame(
    {
        "y": ["a", "b", "c"],
        ".pred_class": ["a", "b", "b"],
        ".pred_a": [0.8, 0.1, 0.2],
        ".pred_b": [0.1, 0.7, 0.5],
        ".pred_c": [0.1, 0.2, 0.3],
    }
)


def value(table):
    return table[".estimate"].item()


@pytest.mark.parametrize(
    "truth",
    [[0, 0, 1, 1], [0.0, 0.0, 1.0, 1.0], [False, False, True, True], ["No"] * 2 + ["Yes"] * 2],
)
def test_a_self_evident_event_needs_no_name(truth):
    data = pl.DataFrame({"y": truth, "hair Hg": [0.1, 0.2, 0.8, 0.9]})
    assert value(tc.roc_auc(data, "y", "hair Hg")) == 1
    assert value(tc.brier_class(data, "y", "hair Hg")) == pytest.approx(0.025)


def test_rsq_ignores_the_sign_and_rsq_trad_does_not():
    assert tc.metric_set("rsq", "rsq_trad")(NUMBERS, "y")[".estimate"].to_list() == [1, -3]


@pytest.mark.parametrize(
    "estimate", [[2.0, 2.0, 2.0], [0.3, 0.1 + 0.2, 0.3], [1e-17, -2e-17, 0], [1e9, 1e9 + 1e-7, 1e9]]
)
def test_rsq_of_a_constant_is_null_with_one_note(estimate):
    with pytest.warns(TidycvWarning, match="undefined-metric.*rsq") as caught:
        assert value(tc.rsq(pl.DataFrame({"y": [1, 2, 3], ".pred": estimate}), "y")) is None
    assert len(caught) == 1


def test_rsq_survives_a_huge_offset():
    data = pl.DataFrame({"y": [1.0, 2, 3], ".pred": [1.0, 3, 2]}) + 1e12
    assert value(tc.rsq(data, "y")) == pytest.approx(0.25)


def test_weights_reach_the_score_under_any_column_names():
    data = pl.DataFrame({"*": [0, 0], "^a$": [0, 1], "größe": [1, 9]})
    assert value(tc.mae(data, "*", "^a$", case_weights="größe")) == pytest.approx(0.9)


def test_a_probability_column_names_the_event():
    assert value(tc.roc_auc(SICK, "y", ".pred_ill")) == pytest.approx(5 / 6)
    assert value(tc.roc_auc(SICK, "y", ".pred_well")) == pytest.approx(5 / 6)
    joined = SICK.rename({".pred_well": ".pred_well_right"})
    assert value(tc.roc_auc(joined, "y", ".pred_well_right")) == pytest.approx(5 / 6)
    both = tc.metric_set(tc.sens, tc.roc_auc)
    assert both(SICK, "y", probs=".pred_ill")[0, 2] == pytest.approx(2 / 3)
    assert both(SICK, "y", ".pred_class", probs=".pred_well")[0, 2] == 1


def test_default_metrics_need_no_event():
    result = tc.metric_set(tc.accuracy, tc.brier_class, tc.roc_auc)(SICK, "y")
    assert result[".estimate"].to_list() == pytest.approx([0.8, 0.71 / 5, 5 / 6])


def test_probability_columns_are_matched_by_name_in_any_order():
    shuffled = tc.mn_log_loss(THREE, "y", [".pred_c", ".pred_a", ".pred_b"])
    assert value(shuffled) == pytest.approx(-np.log([0.8, 0.7, 0.3]).mean())


def test_a_class_that_the_model_never_saw_has_probability_zero():
    data = pl.DataFrame({"y": ["a", "b", "c"], ".pred_a": [1.0, 0, 1], ".pred_b": [0.0, 1, 0]})
    assert tc.brier_class(data, "y").row(0)[1:] == ("multiclass", pytest.approx(1 / 3))


def test_a_test_set_that_lacks_a_class_keeps_the_models_classes():
    assert tc.sens(THREE[:2], "y").row(0) == ("sens", "macro", 1)
    assert value(tc.sens(SICK[:3], "y", event="ill")) == pytest.approx(2 / 3)
    assert value(tc.accuracy(pl.DataFrame({"y": [1, 1], ".pred_class": [0, 0]}), "y")) == 0
    with pytest.warns(TidycvWarning, match="only one class"):
        assert value(tc.roc_auc(SICK[:3], "y", ".pred_ill")) is None


def test_other_columns_and_unused_levels_do_not_become_classes():
    joined = SICK.with_columns(pl.col(".pred_ill").alias(".pred_ill_right"))
    declared = SICK.cast({"y": pl.Enum(["well", "gone", "ill"])})
    for data in (joined, declared):
        assert tc.sens(data, "y", event="ill").row(0) == ("sens", "binary", pytest.approx(2 / 3))


def test_ranking_metrics_take_any_score():
    data = SICK.with_columns(s=pl.col(".pred_ill") * 100 - 50)
    assert value(tc.roc_auc(data, "y", "s", event="ill")) == pytest.approx(5 / 6)


def test_stacked_candidates_are_scored_by_config():
    stacked = NUMBERS.with_columns(pl.Series(".config", ["m1", "m1", "m2", "m2"]), id=1)
    assert tc.mae(stacked, "y", by=".config")[".estimate"].to_list() == [2, 2]
    for by in (None, "id"):
        with pytest.raises(DataError, match="several candidates"):
            tc.mae(stacked, "y", by=by)


def test_a_sets_estimator_reaches_the_metrics_that_offer_it():
    result = tc.metric_set(tc.accuracy, tc.sens, tc.roc_auc)(THREE, "y", estimator="micro")
    assert result[".estimator"].to_list() == ["multiclass", "micro", "hand_till"]


def test_calibration_of_certain_and_separated_predictions():
    truth, shares = [0, 0, 0, 1, 0, 1, 1, 1], [0.25] * 4 + [0.75] * 4
    right = pl.DataFrame({"y": [*truth, 1], "p": [*shares, 1.0]})
    assert value(tc.calibration_slope(right, "y", "p")) == pytest.approx(1)
    far = pl.DataFrame({"y": [0, 1], "p": [1e-12, 1e-12]})
    assert value(tc.calibration_intercept(far, "y", "p")) == pytest.approx(np.log(1e12))
    wrong = pl.DataFrame({"y": [*truth, 0], "p": [*shares, 1.0]})
    for data in (wrong, pl.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.2, 0.8, 0.9]})):
        with pytest.warns(TidycvWarning, match="undefined-metric"):
            assert value(tc.calibration_slope(data, "y", "p")) is None
    assert tc.calibration_slope.loss_of([0.75, 1.5]).tolist() == [0.25, 0.5]


def missed(truth, estimate, weights=None):
    return np.average(truth > estimate, weights=weights)


def test_a_users_metric_sees_the_event_as_one_and_pickles():
    metric = pickle.loads(
        pickle.dumps(tc.new_metric("missed", missed, direction="minimize", kind="class"))
    )
    assert value(metric(SICK, "y", event="ill")) == 0.2
    assert value(metric(SICK, "y", event="well")) == 0
    assert value(metric(SICK, "y", event="ill", case_weights=".pred_ill")) == pytest.approx(0.12)
    mean = tc.new_metric("mean", lambda _, p: p.mean(), direction="maximize", kind="prob")
    assert value(mean(SICK, "y", ".pred_ill")) == pytest.approx(0.5)


def test_metrics_can_be_named_in_many_ways():
    assert as_metrics(["rmse", tc.metric_set(tc.mae, "rsq")]) == (tc.rmse, tc.mae, tc.rsq)
    assert as_metrics("rmse") == as_metrics(tc.rmse) == (tc.rmse,)


def own(function):
    return tc.new_metric("own", function, direction="minimize")


def replaced(name, values):
    return SICK.with_columns(pl.Series(name, values))


REFUSALS = {
    "Add event='ill' or event='well'": lambda: tc.sens(SICK, "y"),
    "meaning of column 'p'": lambda: tc.roc_auc(replaced("p", [0.5] * 5), "y", "p"),
    "makes 'ill' the event": lambda: tc.roc_auc(SICK, "y", ".pred_ill", event="well"),
    "Did you mean 'ill'": lambda: tc.sens(SICK, "y", event="il"),
    "applies to two classes": lambda: tc.sens(THREE, "y", event="a"),
    "event=<level>": lambda: tc.sens(SICK, "y", event_level="second"),
    "only one column": lambda: tc.roc_auc(THREE, "y", ".pred_a"),
    "do not match the classes": lambda: tc.roc_auc(THREE, "y", [".pred_a", ".pred_b"]),
    "must sum to 1": lambda: tc.roc_auc(replaced(".pred_well", [0.9] * 5), "y"),
    "from 0 to 1": lambda: tc.mn_log_loss(replaced(".pred_ill", [9.0] * 5), "y", ".pred_ill"),
    "not predicted classes. Name": lambda: tc.roc_auc(SICK, "y", ".pred_class"),
    "not predicted classes. Give": lambda: tc.accuracy(SICK, "y", ".pred_ill"),
    "do not match the labels": lambda: tc.accuracy(replaced("p", [0, 1, 1, 0, 1]), "y", "p"),
    "'Ill', 'well'": lambda: tc.accuracy(replaced("p", ["Ill"] + ["well"] * 4), "y", "p"),
    "missing-value marker": lambda: tc.accuracy(replaced("y", ["NA"] + ["ill"] * 4), "y"),
    "'p' has a missing": lambda: tc.accuracy(replaced("p", ["NA"] + ["ill"] * 4), "y", "p"),
    "makes 'well' the event": lambda: tc.roc_auc(
        replaced(".pred_WELL", [0.5] * 5), "y", ".pred_WELL", event="ill"
    ),
    "holds measurements": lambda: tc.accuracy(pl.DataFrame({"y": np.arange(20) / 3}), "y", "y"),
    "holds labels": lambda: tc.rmse(SICK, "y", ".pred_ill"),
    "read as text": lambda: tc.rmse(NUMBERS.with_columns(y=pl.lit("1,5")), "y"),
    "no '.pred_class' column": lambda: tc.accuracy(NUMBERS, "y"),
    "needs the column 'z'": lambda: tc.rmse(NUMBERS, "z"),
    "one column's name": lambda: tc.rmse(NUMBERS, NUMBERS["y"]),
    "must not be negative": lambda: tc.rmse(NUMBERS.with_columns(w=-1), "y", case_weights="w"),
    "needs two classes": lambda: tc.calibration_slope(THREE, "y"),
    "`estimator` must be one of": lambda: tc.roc_auc(THREE, "y", estimator="micro"),
    "`beta` must be": lambda: tc.f_meas.with_options(beta=-1),
    "more than once": lambda: tc.metric_set(tc.rmse, "rmse"),
    "cannot be mixed": lambda: tc.metric_set(tc.rmse, tc.accuracy),
    "No metric was given": lambda: tc.metric_set(),
    "Did you mean 'rmse'": lambda: tc.metric_set("RMSE"),
    "new_metric": lambda: tc.metric_set(missed),
    "would ignore": lambda: own(lambda a, b: 0)(NUMBERS, "y", case_weights="y"),
    "must return one number": lambda: own(np.subtract)(NUMBERS, "y"),
    "raised ZeroDivisionError": lambda: own(lambda a, b: 1 / 0)(NUMBERS, "y"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_input_is_refused_with_its_cause(message):
    with pytest.raises(TidycvError, match=message):
        REFUSALS[message]()


def test_a_column_for_some_other_level_is_not_taken_for_the_event():
    with pytest.raises(UsageError, match="does not guess"):
        tc.roc_auc(pl.DataFrame({"y": [0, 1], ".pred_no": [0.9, 0.1]}), "y", ".pred_no")


def test_a_small_test_set_need_not_repeat_a_class():
    data = pl.DataFrame({"y": list("abcde"), ".pred_class": list("abcdf")})
    assert tc.accuracy(data, "y")[".estimate"].item() == 0.8


def test_ccc_counts_frequency_weights_as_rows():
    data = pl.DataFrame({"y": [1, 2, 3], ".pred": [2, 3, 4], "w": [1, 4, 1]})
    # Six rows have variances and a covariance of 2/5, and their means differ by 1.
    scored = tc.ccc(data, "y", case_weights="w", frequency=True)
    assert scored[".estimate"].item() == pytest.approx(0.8 / 1.8)
    assert tc.ccc.for_frequency_weights() == tc.ccc.with_options(frequency=True)
    assert tc.rmse.for_frequency_weights() is tc.rmse
