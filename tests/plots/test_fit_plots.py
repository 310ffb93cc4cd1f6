import itertools

import numpy as np
import polars as pl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy import stats

from tests.plots.drawing import drawn_text, layers
from tidycv.errors import UsageError
from tidycv.plots import plot_estimates, plot_importances, plot_nodes, plot_residual_panels


def test_estimates_on_a_log_axis_survive_separation_and_aliasing():
    table = pl.DataFrame(
        {
            "term": ["$a$", "separated", "aliased"],
            "estimate": [2.0, 1e8, None],
            "conf.low": [1.5, 0.0, None],
            "conf.high": [3.0, np.inf, None],
        }
    )
    plot = plot_estimates(table, 1, "Odds ratio", log_scale=True)
    assert plot.data["estimate"].tolist() == [2, 1e8]
    assert "no finite limit" in plot.labels.caption
    assert {"$a$", "separated", "aliased"} <= set(drawn_text(plot))


def test_estimates_have_a_panel_for_each_class():
    table = pl.DataFrame({"term": "x", "estimate": [1.0, 2.0], "class": ["$u$", "v"]})
    assert {"$u$", "v"} <= set(drawn_text(plot_estimates(table, 0, "Log-odds")))


def test_importances_keep_the_largest():
    table = pl.DataFrame(
        {"term": list("abcd"), "importance": [1.0, None, 3.0, 2.0], "std_err": 0.5}
    )
    plot = plot_importances(table, "Gain", most=2)
    assert plot.data["name"].tolist() == ["c", "d"]
    assert layers(plot, "segment")[0]["lower"].tolist() == [2.5, 1.5]
    assert "top 2 of 4" in plot.labels.caption
    with pytest.raises(UsageError, match="most"):
        plot_importances(table, "Gain", most=0)


def diagnostics(n):
    fitted, resid, hat = np.random.default_rng(1).random((3, n))
    resid[5] = -9
    return pl.DataFrame(
        {
            ".row": np.arange(n) + 100,
            ".fitted": fitted,
            ".resid": resid,
            ".stud.resid": resid,
            ".hat": hat,
            ".cooksd": resid**2,
        }
    )


def test_the_qq_panel_has_t_quantiles_and_the_band_of_the_order_statistics():
    band = layers(plot_residual_panels(diagnostics(20), 18), "ribbon")[0]
    assert band["x"].tolist() == pytest.approx(stats.t.ppf((np.arange(20) + 0.5) / 20, 17))
    # The largest of 20 lies below q with probability F(q) ** 20.
    assert stats.t.cdf(band[["lower", "upper"]].iloc[-1], 17) ** 20 == pytest.approx([0.025, 0.975])


def test_each_panel_names_its_axes_and_its_extreme_rows():
    table = diagnostics(20).with_columns(pl.col(".hat").shift(1))
    text = [
        line.strip()
        for line in drawn_text(
            plot_residual_panels(table, None, pl.Series("$g$", ["$u$", None] * 10))
        )
    ]
    assert {"Normal quantile", "Fitted value", "$g$", "$u$", "Leverage (hat value)"} <= set(text)
    assert text.count("105") >= 4


def test_many_residuals_are_sampled_without_losing_the_outlier():
    plot = plot_residual_panels(diagnostics(50_000), None)
    assert len(plot.data) < 11_000
    assert (plot.data["row"] == 105).sum() == 4
    assert "of 50,000 rows" in plot.labels.caption


def tree(leaves, left_share=0.5, classes=("no", "$yes$")):
    rows = []

    def grow(size, parent, condition):
        node = len(rows)
        shares = {
            f".pred_{name}": share for name, share in zip(classes, (0.25, 0.75), strict=False)
        }
        rows.append(
            {
                "node": node,
                "parent": parent,
                "condition": condition,
                "leaf": size == 1,
                "n": 10 * size,
                "share": size / leaves,
                "prediction": classes[1] if classes else size - 1.5,
                **shares,
            }
        )
        if size > 1:
            left = max(1, int(size * left_share))
            grow(left, node, f"$age$ < {node}")
            grow(size - left, node, f"$age$ >= {node}")

    grow(leaves, None, None)
    return pl.DataFrame(rows)


@pytest.mark.parametrize("left_share", [0.5, 0], ids=["balanced", "chain"])
def test_no_text_overlaps_or_is_clipped_at_thirty_leaves(left_share):
    plot = plot_nodes(tree(30, left_share), "y")
    assert plot.data["label"].str.contains("age").sum() == 58
    figure = plot.draw()
    FigureCanvasAgg(figure).draw()
    panel = figure.axes[0]
    boxes = [text.get_window_extent() for text in panel.texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(panel.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_single_leaf_shows_its_class_shares_and_rows():
    assert {"All rows", "$yes$", "25% / 75%", "100% (10)"} <= set(
        drawn_text(plot_nodes(tree(1), "y"))
    )


def test_a_regression_tree_shows_its_means():
    labels = plot_nodes(tree(2, classes=()), "y").data["label"].tolist()
    assert "mean 0.5, n = 20" in labels
    assert labels.count("-0.5") == 2


def test_a_huge_tree_is_cut_off_with_a_caption():
    plot = plot_nodes(tree(500), "y")
    assert plot.data["label"].str.endswith("[+]").sum() == 40
    assert "40 of 500 leaves" in plot.labels.caption
