"""The confusion matrix, thresholds, curves and DeLong's test on cases worked by hand."""

import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tidycv as tc
from tidycv.errors import DataError, TidycvWarning, UsageError
from tidycv.metrics import auc_placements

CELLS = pl.DataFrame(
    {
        "y": ["Modcontra", "NoModContra", "Modcontra", "NoModContra"],
        ".pred_class": ["Modcontra", "Modcontra", "NoModContra", "NoModContra"],
        "n": [214, 288, 138, 720],
    }
)
WOMEN = CELLS[np.repeat(np.arange(4), CELLS["n"])]
SCORES = pl.DataFrame({"y": [0, 0, 0, 1, 1, 1], "p": [0.1, 0.4, 0.5, 0.4, 0.7, 0.9]})


def lines(matrix):
    return dict(matrix.summary().select(".metric", ".estimate").rows())


def test_the_contraception_report():
    found = lines(tc.conf_mat(WOMEN, "y", event="Modcontra"))
    expected = {
        "accuracy": 0.6868,
        "accuracy_lower": 0.6614,
        "accuracy_upper": 0.7114,
        "no_information_rate": 0.7412,
        "accuracy_p_value": 1,
        "sens": 0.6080,
        "spec": 0.7143,
        "ppv": 0.4263,
        "npv": 0.8392,
        "prevalence": 0.2588,
        "detection_rate": 0.1574,
        "detection_prevalence": 0.3691,
        "bal_accuracy": 0.6611,
    }
    assert {name: round(found[name], 4) for name in expected} == expected
    assert round(found["kap"], 3) == 0.283
    assert f"{found['mcnemar_p_value']:.3e}" == "5.234e-13"


def test_the_report_prints_every_line_and_pickles():
    report = pickle.loads(pickle.dumps(tc.conf_mat(WOMEN, "y", event="Modcontra").report()))
    for part in ("event: Modcontra", "214", "0.6614 to 0.7114", "5.234e-13", "detection_rate"):
        assert part in repr(report)
        assert part in report._repr_html_()


def test_only_separate_observations_get_intervals():
    counted = tc.conf_mat(CELLS, "y", event="Modcontra", case_weights="n", frequency=True)
    assert round(lines(counted)["accuracy_lower"], 4) == 0.6614
    weighted = tc.conf_mat(CELLS, "y", event="Modcontra", case_weights="n")
    stacked = tc.conf_mat(pl.concat([WOMEN.with_row_index(".row")] * 3), "y", event="Modcontra")
    for matrix in (weighted, stacked):
        with pytest.warns(TidycvWarning, match="weighted or repeated"):
            found = lines(matrix)
        assert (round(found["accuracy"], 4), found["accuracy_lower"]) == (0.6868, None)


def test_counts_need_no_event_but_the_summary_does():
    matrix = tc.conf_mat(WOMEN, "y")
    assert matrix.counts.tolist() == [[214, 288], [138, 720]]
    with pytest.raises(UsageError, match="event='Modcontra'"):
        matrix.summary()


def test_autoplot_draws_the_counts():
    from plotnine import ggplot

    plot = tc.conf_mat(WOMEN, "y").autoplot()
    assert isinstance(plot, ggplot)
    assert {214, 288, 138, 720} <= set(plot.data.to_numpy().ravel())


def test_labels_stay_text_in_html():
    data = pl.DataFrame({"y": ["<script>", "$x$"], ".pred_class": ["<script>", "$x$"]})
    html = tc.conf_mat(data, "y")._repr_html_()
    assert "<script>" not in html
    assert "$" not in html


def test_a_probability_at_the_threshold_predicts_the_event():
    table = tc.threshold_perf(SCORES, "y", "p", [0.5, 0.4])
    assert table.columns == [".threshold", ".metric", ".estimator", ".estimate"]
    assert table[".threshold"].to_list() == [0.4, 0.5] * 3
    assert table[".metric"][::2].to_list() == ["sensitivity", "specificity", "j_index"]
    assert table[".estimate"].to_list() == pytest.approx([1, 2 / 3, 1 / 3, 2 / 3, 1 / 3, 1 / 3])


def test_thresholds_take_weights_and_a_users_metric():
    def hits(truth, estimate, weights=None):
        return np.average(truth == estimate, weights=weights)

    metrics = [tc.accuracy, tc.new_metric("hits", hits, direction="maximize", kind="class")]
    table = tc.threshold_perf(SCORES, "y", "p", [0, 0.6, 1], metrics=metrics, case_weights="p")
    assert table[".estimate"].to_list() == pytest.approx([2 / 3, 2.6 / 3, 1 / 3] * 2)
    with pytest.raises(UsageError, match="roc_auc"):
        tc.threshold_perf(SCORES, "y", "p", metrics=tc.roc_auc)


@pytest.mark.parametrize(
    "curve", [tc.roc_curve, tc.pr_curve, tc.calibration_curve, tc.threshold_perf]
)
def test_curves_follow_groups_and_need_an_event(curve):
    stacked = pl.concat([SCORES.with_columns(g=2), SCORES[1:].with_columns(g=1)])
    assert_frame_equal(
        curve(stacked, "y", "p", by="g").filter(g=2).drop("g"), curve(SCORES, "y", "p")
    )
    named = pl.DataFrame({"y": ["a", "b"], ".pred_a": [0.6, 0.3], ".pred_b": [0.4, 0.7]})
    with pytest.raises(UsageError, match="does not guess"):
        curve(named, "y")
    with pytest.warns(TidycvWarning, match="undefined-metric"):
        curve(SCORES.with_columns(p=None), "y", "p")
    with pytest.warns(TidycvWarning, match="undefined-metric"):
        curve(SCORES.with_columns(w=0), "y", "p", case_weights="w")


def test_frequency_weights_in_a_calibration_curve_are_repeated_rows():
    data = SCORES.with_columns(w=pl.Series([3, 0, 2, 1, 4, 2]))
    assert_frame_equal(
        tc.calibration_curve(data, "y", "p", bins=2, case_weights="w", frequency=True),
        tc.calibration_curve(data[np.repeat(np.arange(6), data["w"])], "y", "p", bins=2),
    )


def test_delongs_variance_with_a_tie():
    events, others = auc_placements(SCORES["y"].to_numpy() == 1, SCORES["p"].to_numpy())
    assert events.tolist() == pytest.approx([1 / 2, 1, 1])
    assert others.tolist() == pytest.approx([1, 5 / 6, 2 / 3])
    result = tc.roc_test(SCORES, "y", "p")
    assert result["auc_1"][0] == pytest.approx(5 / 6)
    assert result["statistic"][0] == pytest.approx((5 / 6 - 1 / 2) / (1 / 27) ** 0.5)


def test_delong_without_variance():
    assert tc.roc_test(SCORES, "y", "p", "p").row(0)[2:] == (0, 1, 0, 0)
    with pytest.warns(TidycvWarning, match="variance is 0"):
        assert tc.roc_test(SCORES, "y", "y").row(0) == (1, None, None, None, None, None)


def test_delong_refuses_stacked_repeats_and_opposite_events():
    with pytest.raises(DataError, match=r"compare\(\)"):
        tc.roc_test(pl.concat([SCORES.with_row_index(".row")] * 3), "y", "p", "p")
    both = SCORES.select(
        "y", pl.col("p").alias(".pred_1"), (1 - pl.col("p")).alias(".pred_0_right")
    )
    with pytest.raises(UsageError, match="the event"):
        tc.roc_test(both, "y", ".pred_1", ".pred_0_right")
    with pytest.raises(DataError, match="two rows of each class"):
        tc.roc_test(SCORES[:4], "y", "p")
