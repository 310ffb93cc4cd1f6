"""Predictions beside the data: against the truth, and as a curve over a predictor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tidycv.plots.axes import axis_for, jitter
from tidycv.plots.style import GREY, diagonal, figure, point_style, series_scales, square_size
from tidycv.plots.tables import data_frame, finite, joined, numbers, sorted_categories, stack
from tidycv.plots.text import plain
from tidycv.plots.thinning import MOST_POINTS, sample_points, sampling_caption

if TYPE_CHECKING:
    import pandas as pd
    from plotnine import ggplot


def plot_observed_predicted(
    pairs: Mapping[str, pl.DataFrame], outcome: str, subtitle: str | None = None
) -> ggplot:
    """Predictions against the truth on equal axes, for each frame of `truth` and `estimate`."""
    import plotnine as p9

    samples, count = {}, 0
    for name, frame in pairs.items():
        points = finite(
            data_frame(x=numbers(frame, "truth"), y=numbers(frame, "estimate")), "x", "y"
        )
        x, y = points["x"].to_numpy(), points["y"].to_numpy()
        samples[name] = points.iloc[sample_points(x, y, y - x, most=MOST_POINTS // len(pairs))]
        count += len(points)
    # Shuffled, so that the last model does not cover the others.
    data = stack(samples).sample(frac=1, random_state=0)
    limits = [data[["x", "y"]].min().min(), data[["x", "y"]].max().max()]
    return figure(
        data,
        p9.aes("x", "y"),
        [
            p9.geom_point(p9.aes(color="series", shape="series"), **point_style(len(data))),
            diagonal(),
            p9.expand_limits(x=limits, y=limits),
            p9.coord_fixed(),
            *series_scales(data["series"], "Model", "shape"),
            p9.guides(color=p9.guide_legend(override_aes={"alpha": 1, "size": 3}))
            if len(pairs) > 1
            else None,
        ],
        title="Predicted against observed",
        x=f"Observed {outcome}",
        y=f"Predicted {outcome}",
        subtitle=subtitle,
        captions=["The dashed line is perfect prediction.", sampling_caption(len(data), count)],
        size=square_size(data["series"]),
    )


def plot_curve(
    points: pl.DataFrame,
    curve: pl.DataFrame,
    x_label: str,
    y_label: str,
    caption: str | None = None,
    group_label: str = "Group",
) -> ggplot:
    """A fitted curve and its band over the data; for a text `x`, a point and an interval.

    `points` has `x` and `y`. `curve` also has `lower` and `upper`. Both may have `group`.
    """
    import plotnine as p9

    points, curve = points.drop_nulls("x"), curve.drop_nulls("x")
    axis = axis_for(_together(curve["x"], points["x"]))
    fitted = data_frame(
        x=axis.values[: curve.height],
        **{name: numbers(curve, name) for name in ("y", "lower", "upper")},
    )
    dots = data_frame(x=axis.values[curve.height :], y=numbers(points, "y"))
    grouped = "group" in curve.columns and "group" in points.columns
    groups = curve["group"] if "group" in curve.columns else pl.repeat("", curve.height, eager=True)
    series = sorted_categories(_together(groups, points["group"]) if grouped else groups)
    fitted["series"] = series[: curve.height]
    if grouped:
        dots["series"] = series[curve.height :]
    fitted, dots = finite(fitted, "x", "y"), finite(dots, "x", "y")
    count = len(dots)
    dots = dots.iloc[sample_points(dots["x"].to_numpy(), dots["y"].to_numpy())]
    if axis.discrete:
        width = 0.7 / max(1, len(series.categories))
        fitted = fitted.assign(x=fitted["x"] + _dodge(fitted["series"], width))
        shift = _dodge(dots["series"], width) if grouped else 0
        dots = dots.assign(x=dots["x"] + shift + jitter(len(dots), 0.3 * width if grouped else 0.2))
    style = point_style(2 * len(dots))
    cloud = (
        p9.geom_point(p9.aes(color="series"), dots, show_legend=False, **style)
        if grouped
        else p9.geom_point(data=dots, color=GREY, **style)
    )
    return figure(
        fitted,
        p9.aes("x", "y"),
        [
            cloud if count else None,
            *_fitted_layers(fitted, axis.discrete),
            *axis.parts(),
            *series_scales(fitted["series"], plain(group_label, wrap=20), "linetype"),
        ],
        title="Fitted values over the data",
        x=x_label,
        y=y_label,
        captions=[caption, sampling_caption(len(dots), count)],
    )


def _together(first: pl.Series, second: pl.Series) -> pl.Series:
    """Two columns end to end. Labels keep the order of an Enum among them."""
    if not (first.dtype.is_numeric() and second.dtype.is_numeric()) and first.dtype != second.dtype:
        both = pl.concat([first.cast(pl.String), second.cast(pl.String)])
        for dtype in (first.dtype, second.dtype):
            if isinstance(dtype, pl.Enum) and set(both.drop_nulls().unique()) <= set(
                dtype.categories
            ):
                return both.cast(dtype)
        return both
    return pl.concat([first.to_frame("x"), second.to_frame("x")], how="vertical_relaxed")["x"]


def _dodge(series: pd.Series, width: float) -> Any:
    return (series.cat.codes - (len(series.cat.categories) - 1) / 2) * np.float64(width)


def _fitted_layers(fitted: pd.DataFrame, discrete: bool) -> list[Any]:
    import plotnine as p9

    spans, lines = finite(fitted, "lower", "upper"), joined(fitted, "series")
    if discrete or lines.empty:
        interval = p9.aes(ymin="lower", ymax="upper", color="series")
        return [
            p9.geom_linerange(interval, spans, size=1.1) if len(spans) else None,
            p9.geom_point(p9.aes(color="series"), size=3, fill="white", stroke=1.1),
        ]
    band = p9.aes(ymin="lower", ymax="upper", fill="series")
    return [
        p9.geom_ribbon(band, spans, alpha=0.22) if len(spans) else None,
        p9.geom_line(p9.aes(color="series", linetype="series"), lines, size=1),
    ]
