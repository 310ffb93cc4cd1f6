"""Metrics, curves, the confusion matrix and DeLong's test against R's stored answers."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import tidycv as tc
from tests.support import quietly, r_answers
from tidycv.metrics import metric_by_name

R = r_answers("metrics")
SETS = {name: pl.DataFrame(columns, strict=False) for name, columns in R["sets"].items()}
CARET = {
    "Accuracy": "accuracy",
    "Kappa": "kap",
    "AccuracyLower": "accuracy_lower",
    "AccuracyUpper": "accuracy_upper",
    "AccuracyNull": "no_information_rate",
    "AccuracyPValue": "accuracy_p_value",
    "McnemarPValue": "mcnemar_p_value",
    "Sensitivity": "sens",
    "Specificity": "spec",
    "Pos Pred Value": "ppv",
    "Neg Pred Value": "npv",
    "Precision": "precision",
    "Recall": "recall",
    "F1": "f_meas",
    "Prevalence": "prevalence",
    "Detection Rate": "detection_rate",
    "Detection Prevalence": "detection_prevalence",
    "Balanced Accuracy": "bal_accuracy",
}


def label(case):
    parts = [case["metric"], case["set"], *case["options"].values(), case["event"]]
    return "-".join(str(part) for part in [*parts, case["weighted"] and "weighted"] if part)


def close(expected):
    return None if expected is None else pytest.approx(expected, rel=1e-10, abs=1e-13)


@pytest.mark.parametrize("case", R["cases"], ids=label)
def test_metric_equals_yardstick(case):
    with quietly():
        result = metric_by_name(case["metric"])(
            SETS[case["set"]],
            "y",
            event=case["event"],
            case_weights="w" if case["weighted"] else None,
            **case["options"],
        )
    assert result.rows() == [(case["metric"], case["estimator"], close(case["value"]))]


def test_mse_is_the_square_of_yardsticks_rmse():
    root = next(case["value"] for case in R["cases"] if case["metric"] == "rmse")
    assert tc.mse(SETS["numeric"], "y")[".estimate"][0] == close(root**2)


@pytest.mark.parametrize("case", R["curves"], ids=lambda case: f"{case['curve']}-{case['set']}")
def test_curve_equals_yardstick(case):
    estimate = None if case["set"] == "multi" else ".pred_ill"
    weights = "w" if case["weighted"] else None
    curve = getattr(tc, case["curve"])(SETS[case["set"]], "y", estimate, case_weights=weights)
    assert curve.columns == list(case["table"])
    for name, expected in case["table"].items():
        if name == ".level":
            assert curve[name].to_list() == expected
        else:
            assert_allclose(curve[name], np.array(expected, dtype=float), atol=1e-13)


@pytest.mark.parametrize(("key", "weights"), [("plain", None), ("weighted", "w")])
def test_calibration_equals_glm(key, weights):
    both = tc.metric_set(tc.calibration_slope, tc.calibration_intercept)
    result = both(SETS["binary"], "y", ".pred_ill", case_weights=weights)
    assert result[".estimate"].to_list() == close(list(R["calibration"][key].values()))


def test_calibration_curve_has_wilsons_interval():
    curve = tc.calibration_curve(SETS["ties"], "y", ".pred_ill", bins=5)
    assert curve.columns == list(R["calibration"]["curve"])
    for name, expected in R["calibration"]["curve"].items():
        assert curve[name].to_list() == close(expected)


@pytest.mark.parametrize(("name", "event"), [("binary", "ill"), ("multi", None)])
def test_confusion_matrix_equals_caret(name, event):
    expected = R["confusion"][name]
    matrix = tc.conf_mat(SETS[name], "y", event=event)
    assert matrix.counts.tolist() == expected["counts"]
    assert matrix.tidy().select("name", "value").to_dict(as_series=False) == expected["tidy"]
    with quietly():
        lines = {(metric, level): value for metric, _, value, level in matrix.summary().rows()}
    for line, value in expected["overall"].items():
        assert lines[CARET[line], None] == close(value)
    for line, values in expected["by_class"].items():
        found = [lines[CARET[line], level] for level in ([event] if event else matrix.levels)]
        assert found == close(np.atleast_1d(values).tolist())


def test_delong_equals_proc():
    data = pl.DataFrame(R["delong"]["data"], strict=False)
    paired = tc.roc_test(data, "y", "one", "two", event="ill")
    assert paired.columns == ["auc_1", "auc_2", "statistic", "p.value", "conf.low", "conf.high"]
    assert list(paired.row(0)) == close(R["delong"]["paired"])

    apart = pl.concat([data[:25].drop("two"), data[25:].drop("one")], how="diagonal")
    unpaired = tc.roc_test(apart, "y", "one", "two", event="ill", paired=False)
    assert list(unpaired.row(0)[:4]) == close(R["delong"]["unpaired"])

    one = tc.roc_test(data, "y", "two", event="ill", conf_level=0.9)
    assert list(one.select("conf.low", "auc_1", "conf.high").row(0)) == close(
        R["delong"]["interval"]
    )
