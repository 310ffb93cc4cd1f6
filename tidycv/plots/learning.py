"""Scores against the number of training rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from tidycv.plots.axes import axis_for
from tidycv.plots.style import figure, series_scales
from tidycv.plots.tables import categories, data_frame, finite, joined, numbers, set_names

if TYPE_CHECKING:
    from plotnine import ggplot


def plot_learning(table: pl.DataFrame) -> ggplot:
    """A learning curve for each metric, on held-out rows and on training rows.

    `table` has `rows`, `.metric`, `.set`, `mean`, `.lower` and `.upper`.
    """
    import plotnine as p9

    rows = axis_for(table["rows"])
    data = data_frame(
        x=rows.values,
        y=numbers(table, "mean"),
        lower=numbers(table, ".lower"),
        upper=numbers(table, ".upper"),
        metric=categories(table[".metric"]),
        series=set_names(table[".set"]),
    )
    data = finite(data, "x", "y")
    bands = joined(finite(data, "lower", "upper"), "metric", "series")
    lines = joined(data, "metric", "series")
    band = p9.aes(ymin="lower", ymax="upper", fill="series")
    return figure(
        data,
        p9.aes("x", "y", color="series"),
        [
            p9.geom_ribbon(band, bands, alpha=0.15, color="none") if len(bands) else None,
            p9.geom_line(data=lines, size=0.8) if len(lines) else None,
            p9.geom_point(size=1.8),
            p9.facet_wrap("metric", ncol=1, scales="free_y"),
            *rows.parts(),
            *series_scales(data["series"], "Scored on"),
        ],
        title="Learning curve",
        x="Rows used for fitting",
        y="Mean over resamples",
        captions=["Bands show the uncertainty of the mean." if len(bands) else None],
        size=(7.5, 2.4 + 1.6 * data["metric"].nunique()),
    )
