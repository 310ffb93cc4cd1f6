import itertools

import numpy as np
import polars as pl
import pytest

from tests.plots.drawing import drawn_text, layers
from tidycv.folds import Folds
from tidycv.plots import (
    plot_differences,
    plot_folds,
    plot_learning,
    plot_ranking,
    plot_scores,
    plot_tuning,
)


def runs(plot):
    return [(r.fold, r.start + 0.5, r.end + 0.5, r.role) for r in plot.data.itertuples()]


def test_folds_show_the_role_of_each_row():
    folds = Folds.from_rows(6, [np.array([3, 4])], [np.array([0, 1, 1, 2])])
    plot = plot_folds(folds, pl.Series(["$a$"]), "$title$")
    assert runs(plot) == [
        (0, 0, 1, "Analysis"),
        (0, 1, 2, "Analysis, repeated"),
        (0, 2, 3, "Analysis"),
        (0, 3, 5, "Held out"),
        (0, 5, 6, "Unused"),
    ]
    assert {"$a$", "$title$"} <= set(drawn_text(plot))


def test_a_million_folds_of_one_row_still_show_the_diagonal():
    n = 1_000_000
    plot = plot_folds(Folds(n, np.arange(n), np.arange(n + 1)), pl.Series(np.arange(n)), "LOO")
    held = plot.data[plot.data["role"] == "Held out"]
    rows = np.linspace(0, n - 1, 40).round()
    assert ((held["start"] < rows) & (rows < held["end"])).all()
    assert "40 evenly spaced folds of 1,000,000" in plot.labels.caption


SUMMARY = pl.DataFrame(
    {
        ".metric": ["rmse", "rsq", "$m$"],
        ".estimate": [2.0, 0.5, None],
        ".lower": [1.0, None, None],
        ".upper": [3.0, None, None],
        ".method": ["corrected t", None, None],
    }
)


def test_scores_show_each_fold_and_the_intervals_that_exist():
    per_fold = pl.DataFrame({".metric": ["rmse", "rsq", "rmse"], ".estimate": [1.5, None, 2.5]})
    plot = plot_scores(per_fold, SUMMARY)
    assert layers(plot, "point")[0]["estimate"].tolist() == [1.5, 2.5]
    assert layers(plot, "segment")[0][["lower", "upper"]].to_numpy().tolist() == [[1, 3]]
    assert {"Lines are confidence intervals (corrected t).", "No overall estimate of $m$."} <= set(
        drawn_text(plot)
    )


def test_scores_need_no_folds():
    assert [len(data) for data in layers(plot_scores(pl.DataFrame(), SUMMARY), "point")] == [2]


def test_ranking_puts_the_first_model_on_top():
    table = pl.DataFrame(
        {
            "model": ["z", "a", "m"],
            ".metric": "rmse",
            ".estimate": [1.0, 2.0, None],
            ".lower": None,
            ".upper": None,
        }
    )
    plot = plot_ranking(table)
    assert list(plot.scales.get_scales("y").limits) == ["m", "a", "z"]
    assert "A row without a point has no estimate." in drawn_text(plot)


def test_a_long_ranking_is_cut_with_a_caption():
    plot = plot_ranking(
        pl.DataFrame({"model": [f"m{i}" for i in range(99)], ".metric": "rmse", ".estimate": 1.0})
    )
    assert plot.data["name"].tolist() == [f"m{i}" for i in range(40)]
    assert "first 40 of 99 models" in plot.labels.caption


def test_differences_carry_their_p_values():
    table = pl.DataFrame(
        {
            "model_1": ["a", "a", "b"],
            "model_2": ["b", "c", "c"],
            ".metric": "rmse",
            "difference": [1.0, 2.0, 1.0],
            ".lower": 0.0,
            ".upper": 3.0,
            "p.value": [0.04, 1e-9, None],
        }
    )
    data = plot_differences(table).data
    assert data["name"].tolist() == ["a − b", "a − c", "b − c"]
    assert data["label"].tolist() == ["p = 0.040", "p < 0.001", ""]


def test_learning_curves_have_a_band_where_there_are_limits():
    table = pl.DataFrame(
        {
            "rows": [10, 20] * 2,
            ".metric": "rmse",
            ".set": ["analysis"] * 2 + ["assessment"] * 2,
            "mean": [1.0, 2, 4, 3],
            ".lower": [None, None, 3.0, 2.0],
            ".upper": [None, None, 5.0, 4.0],
        }
    )
    plot = plot_learning(table)
    assert set(layers(plot, "ribbon")[0]["series"]) == {"Assessment (held out)"}
    assert "Analysis (training)" in drawn_text(plot)


def scored(grid, sets=("assessment",)):
    return pl.DataFrame(
        [
            {**row, ".metric": "rmse", "mean": float(i), ".config": f"M{i}", ".set": name}
            for i, row in enumerate(pl.DataFrame(grid).iter_rows(named=True))
            for name in sets
        ]
    )


def test_tuning_rings_the_best_held_out_score_even_at_zero_on_a_log_axis():
    plot = plot_tuning(
        scored({"cp": [0.0, 0.01, 0.1]}, ("assessment", "analysis")), ["cp"], ["cp"], "M0"
    )
    assert layers(plot, "point")[-1]["scored"].tolist() == ["Assessment (held out)"]
    assert len(plot.data) == 6
    assert {"0", "cp (log scale)", "Best (ringed): cp = 0"} <= set(drawn_text(plot))


def test_a_regular_grid_is_drawn_as_lines_by_colour_and_panel():
    names = ["$w$", "k", "^.*$"]
    crossed = itertools.product(["u", "v", "w"], [1, 3, 5, 7], ["$x$", "y"])
    plot = plot_tuning(
        scored([dict(zip(names, row, strict=True)) for row in crossed]), names, [], "M3"
    )
    assert plot.labels.x == "k"
    assert (
        layers(plot, "line")[0].groupby(["series", "panel"], observed=True).size().tolist()
        == [4] * 6
    )
    assert {"$w$", "^.*$ = $x$", "^.*$ = y"} <= set(drawn_text(plot))


def test_a_scattered_grid_has_a_panel_and_an_axis_for_each_parameter():
    grid = {"cp": [1e-4, 1e-3, 0.01, 0.1], "w": ["$a$", "b", "c", "b"]}
    plot = plot_tuning(scored(grid), ["cp", "w"], ["cp"], "M1")
    assert plot.data["x"].tolist() == pytest.approx([-4, -3, -2, -1, 0, 1, 2, 1])
    assert {"cp (log scale)", "0.01", "$a$"} <= set(drawn_text(plot))


def test_a_candidate_with_a_null_setting_is_kept():
    plot = plot_tuning(scored({"depth": [2, 10, None]}), ["depth"], [], "M2")
    assert plot.scales.get_scales("x").labels == ["2", "10", "null"]
    assert len(plot.data) == 3
