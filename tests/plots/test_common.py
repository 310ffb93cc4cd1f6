import numpy as np
import plotnine as p9
import polars as pl
import pytest

from tests.plots.drawing import HOSTILE, drawn_text
from tidycv.errors import UsageError
from tidycv.plots import plot_importances, plot_roc_curves
from tidycv.plots.axes import axis_for
from tidycv.plots.style import palette
from tidycv.plots.text import distinct_labels, percent, plain, tick_labels
from tidycv.plots.thinning import sample_points, thin_path

ROC = pl.DataFrame({"specificity": [0, 0.75, 1], "sensitivity": [1, 0.5, 0]}, strict=False)


def test_hostile_labels_are_drawn_as_written():
    plot = plot_roc_curves(dict.fromkeys(HOSTILE, ROC), subtitle="$a$ and $b$")
    assert {*HOSTILE, "$a$ and $b$"} <= set(drawn_text(plot))


def test_users_extend_a_plot_and_replace_its_scales_without_a_warning():
    plot = plot_roc_curves({"a": ROC, "b": ROC})
    mine = plot + p9.scale_color_manual(["red", "blue"], name="Mine") + p9.scale_x_sqrt()
    assert {"Mine", "Ours"} <= set(drawn_text(mine + p9.theme_minimal() + p9.labs(title="Ours")))
    assert plot.labels.title == "ROC curve"


def test_the_repr_has_no_address():
    plot = plot_roc_curves({"a": ROC})
    assert isinstance(plot, p9.ggplot)
    assert "0x" not in repr(plot + p9.labs(title="t"))


def test_a_plot_of_nothing_but_nulls_says_so():
    plot = plot_importances(pl.DataFrame({"term": ["a"], "importance": [None]}), "Gain")
    assert "Nothing to draw: every value is missing" in drawn_text(plot)


def test_no_curves_is_an_error():
    with pytest.raises(UsageError, match="nothing to plot"):
        plot_roc_curves({})


def test_text_that_no_font_has_is_spelt_out():
    assert plain("a\tb\U000e0100") == "a b<U+E0100>"


def test_labels_that_would_read_the_same_stay_apart():
    assert distinct_labels([0.100001, 0.100002, None]) == ["0.1", "0.1 (2)", "null"]


def test_numbers_are_not_rounded_into_something_else():
    assert tick_labels([4.025, 0.1 + 0.2, -0.0, 250000.0]) == ["4.025", "0.3", "0", "250,000"]
    assert [percent(share) for share in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]


@pytest.mark.parametrize("count", [1, 8, 9, 40])
def test_every_series_has_its_own_colour(count):
    assert len(set(palette(count))) == count


def test_a_log_axis_puts_zero_at_the_left():
    axis = axis_for(pl.Series([0, 0.001, 0.01, 0.1], dtype=pl.Float64), log=True)
    assert 0 < axis.values[0] < 0.001
    assert (axis.breaks[0], axis.labels[0]) == (axis.values[0], "0")


def test_labels_follow_level_order():
    assert axis_for(pl.Series(["b", "C", "a"])).labels == ["a", "b", "C"]
    ordered = pl.Series(["high", "low"], dtype=pl.Enum(["low", "mid", "high"]))
    assert axis_for(ordered).labels == ["low", "high"]


def test_a_sample_keeps_the_extremes():
    x, y = np.random.default_rng(1).normal(size=(2, 200_000))
    kept = sample_points(x, y)
    assert len(kept) < 5100
    assert {x.argmin(), x.argmax(), y.argmin(), y.argmax()} <= set(kept)


def test_a_thinned_path_stays_on_the_path_through_a_jump():
    x = np.linspace(0, 1, 200_000)
    y = np.sqrt(x) + (x > 0.5)
    kept = thin_path(x, y)
    assert len(kept) <= 1004
    assert np.abs(np.interp(x, x[kept], y[kept]) - y).max() < 0.005
