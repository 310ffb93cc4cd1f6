import numpy as np
import polars as pl

from tests.plots.drawing import drawn_text, layers
from tidycv.plots import (
    plot_calibration_curves,
    plot_confusion,
    plot_curve,
    plot_observed_predicted,
    plot_pr_curves,
    plot_roc_curves,
    plot_threshold_curves,
)


def test_confusion_has_predictions_in_rows_and_shares_of_the_true_class():
    plot = plot_confusion(np.array([[3, 0], [1, 0]]), ["$no$", "yes"])
    cell = plot.data.query("prediction == 'yes' and count == 1").iloc[0]
    assert (cell["truth"], cell["share"]) == (r"\$no\$", 0.25)
    assert {"$no$", "3", "(75%)"} <= set(drawn_text(plot))


def test_roc_plots_the_false_positive_rate_and_one_curve_has_no_legend():
    curve = pl.DataFrame({"specificity": [0.0, 0.75, 1.0], "sensitivity": [1.0, 0.5, 0.0]})
    plot = plot_roc_curves({"only": curve})
    assert plot.data["x"].tolist() == [1, 0.25, 0]
    assert "only" not in drawn_text(plot)


def test_a_long_curve_is_thinned_and_says_so():
    recall = np.linspace(0, 1, 1_000_000)
    plot = plot_pr_curves({"a": pl.DataFrame({"recall": recall, "precision": 1 - recall**2})})
    assert len(plot.data) <= 1004
    assert plot.data["x"].iloc[[0, -1]].tolist() == [0, 1]
    assert "of 1,000,000 points" in plot.labels.caption


def test_calibration_skips_empty_bins():
    bins = pl.DataFrame(
        {
            "predicted": [0.1, None],
            "observed": [0.2, None],
            "n": [9, 0],
            ".lower": [0.1, None],
            ".upper": [0.4, None],
        }
    )
    plot = plot_calibration_curves({"a": bins, "b": bins})
    assert plot.data["y"].tolist() == [0.2, 0.2]
    assert {"a", "b"} <= set(drawn_text(plot))


def test_thresholds_colour_metrics_for_one_model_and_models_for_several():
    curve = pl.DataFrame(
        {
            ".threshold": [0.2, 0.8, np.inf] * 2,
            ".metric": ["sens"] * 3 + ["spec"] * 3,
            ".estimate": 0.5,
        }
    )
    assert plot_threshold_curves({"a": curve}).data["series"].tolist() == [
        "sens",
        "sens",
        "spec",
        "spec",
    ]
    assert plot_threshold_curves({"a": curve, "b": curve}).data["series"].tolist() == list(
        "aaaabbbb"
    )


def test_a_sample_of_predictions_keeps_the_worst_miss():
    truth = np.linspace(0, 1, 100_000)
    estimate = truth.copy()
    estimate[[50_000, 7]] = 0.9, np.nan
    plot = plot_observed_predicted({"a": pl.DataFrame({"truth": truth, "estimate": estimate})}, "y")
    assert len(plot.data) < 5100
    assert plot.data.query("y == 0.9")["x"].tolist() == [truth[50_000]]
    assert "of 99,999 points" in plot.labels.caption


def test_a_curve_without_limits_has_no_band():
    points = pl.DataFrame({"x": [1, 2, None], "y": [1.0, None, 3.0]})
    curve = pl.DataFrame({"x": [1.0, 2.0], "y": [1.0, 2.0], "lower": None, "upper": None})
    plot = plot_curve(points, curve, "$x$", "a_b", "$c$")
    assert layers(plot, "ribbon") == []
    assert len(layers(plot, "point")[0]) == 1
    assert {"$x$", "a_b", "$c$"} <= set(drawn_text(plot))


def test_a_text_predictor_gets_intervals_side_by_side_in_level_order():
    levels = pl.Series(["low", "high"] * 2, dtype=pl.Enum(["low", "high"]))
    points = pl.DataFrame({"x": levels, "y": 1.0, "group": ["u", "u", "v", "v"]})
    curve = points.with_columns(pl.col("x").cast(pl.String), lower=0.0, upper=2.0)
    plot = plot_curve(points, curve, "x", "y")
    assert plot.scales.get_scales("x").labels == ["low", "high"]
    assert layers(plot, "linerange")[0]["x"].is_unique
    assert layers(plot, "line") == []
