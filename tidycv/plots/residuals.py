"""A fit's diagnostics in one figure."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from tidycv.arrays import Floats
from tidycv.plots.axes import axis_for, jitter, upright
from tidycv.plots.style import BLUE, GREY, INK, RED, figure, point_style
from tidycv.plots.tables import data_frame, finite, numbers, stack
from tidycv.plots.text import plain
from tidycv.plots.thinning import evenly, largest, sample_points, thin_path

if TYPE_CHECKING:
    import pandas as pd
    from plotnine import ggplot

_QQ, _FITTED, _PREDICTOR = "Q-Q plot", "Residuals against fitted", "Residuals against predictor"
_COOK, _LEVERAGE = "Cook's distance", "Leverage"
_MOST_POINTS = 2500
_LABELLED = 3


def plot_residual_panels(
    table: pl.DataFrame, df_residual: float | None, against: pl.Series | None = None
) -> ggplot:
    """Panels for normality, for patterns in the residuals, for influence and for leverage.

    `table` has `.row`, `.fitted`, `.resid`, `.stud.resid`, `.hat` and `.cooksd`. Studentized
    residuals are set against t on `df_residual - 1` degrees of freedom, or the normal if that is
    None. `against` is a predictor, with a value for each row of the table.
    """
    import plotnine as p9

    from tidycv.plots.extensions import geom_panel_axes

    row, resid, studentized = (numbers(table, name) for name in (".row", ".resid", ".stud.resid"))
    df = df_residual - 1 if df_residual is not None and df_residual > 1 else None
    qq, band = _quantiles(row, studentized, df)
    points = {_QQ: qq}
    titles = {_QQ: ("Normal quantile" if df is None else "t quantile", "Studentized residual")}
    predictors = {_FITTED: ("Fitted value", numbers(table, ".fitted"))}
    ticks, smooths = {}, {}
    if against is not None:
        axis = axis_for(against, characters=36)
        predictors[_PREDICTOR] = (plain(against.name, 40), axis.values)
        ticks = {_PREDICTOR: axis} if axis.discrete else {}
    for panel, (name, x) in predictors.items():
        spread = jitter(len(x)) if panel in ticks else 0
        points[panel] = _scatter(row, x + spread, resid, np.abs(resid))
        smooths[panel], titles[panel] = _smooth(x, resid, panel in ticks), (name, "Residual")
    cook, hat = numbers(table, ".cooksd"), numbers(table, ".hat")
    points[_COOK], titles[_COOK] = _scatter(row, row, cook, cook), ("Row", "Cook's distance")
    points[_LEVERAGE] = _scatter(row, hat, studentized, hat)
    titles[_LEVERAGE] = ("Leverage (hat value)", "Studentized residual")

    data = stack(points, key="panel")
    panel_type = data["panel"].dtype
    band = band.assign(panel=_QQ).astype({"panel": panel_type})
    trends = stack(smooths, key="panel").astype({"panel": str}).astype({"panel": panel_type})
    zeros = data[data["panel"] != _QQ].drop_duplicates("panel").assign(y=0.0)
    extremes = data[data["label"] != ""]
    sampled = table.height > _MOST_POINTS
    ribbon = p9.aes(ymin="lower", ymax="upper")
    return figure(
        data,
        p9.aes("x", "y"),
        [
            p9.geom_ribbon(ribbon, band, fill=BLUE, alpha=0.18) if len(band) > 1 else None,
            p9.geom_line(data=band, color=BLUE) if len(band) > 1 else None,
            p9.geom_hline(p9.aes(yintercept="y"), zeros, color=GREY, linetype="dashed", size=0.4),
            p9.geom_point(color="#444444", **point_style(min(table.height, _MOST_POINTS))),
            p9.geom_line(data=trends, color=BLUE, size=0.9) if len(trends) else None,
            p9.geom_point(data=extremes, color=RED, size=1.6),
            p9.geom_text(
                p9.aes(y="label_y", label="label", ha="side"), extremes, size=7.5, color=INK
            ),
            geom_panel_axes(p9.aes(label="panel"), titles=titles, ticks=ticks, inherit_aes=False),
            p9.facet_wrap("panel", ncol=2, scales="free"),
            p9.theme(panel_spacing_x=0.05, panel_spacing_y=0.05),
            upright(*ticks.values()),
        ],
        title="Model diagnostics",
        # Blank titles keep the margins in which the panels' own are drawn.
        x="\N{ZERO WIDTH SPACE}",
        y="\N{ZERO WIDTH SPACE}",
        captions=[
            "Numbers are the rows (from 0) that are most extreme in each panel.",
            "The Q-Q band is pointwise at 95%. Curves follow the local mean residual.",
            f"Showing about {_MOST_POINTS:,} of {table.height:,} rows, with the extremes."
            if sampled
            else None,
        ],
        size=(8, 7 if against is None else 9.6),
    )


def _scatter(row: Floats, x: Floats, y: Floats, extremity: Floats) -> pd.DataFrame:
    points = finite(data_frame(row=row, x=x, y=y, extremity=extremity), "x", "y")
    kept = sample_points(points["x"].to_numpy(), points["y"].to_numpy(), most=_MOST_POINTS)
    return _labelled(points.iloc[kept])


def _labelled(points: pd.DataFrame) -> pd.DataFrame:
    """Name the most extreme rows, on the side towards the middle and clear of each other."""
    x, y = points["x"].to_numpy(), points["y"].to_numpy()
    label, side, height = np.full(len(x), "", dtype=object), np.full(len(x), "right"), y.copy()
    top = largest(points["extremity"].to_numpy(), _LABELLED)
    placed: list[int] = []
    for at in sorted(top, key=lambda at: -y[at]):
        left = x[at] < (x.min() + x.max()) / 2
        side[at], name = "left" if left else "right", f"{points['row'].iloc[at]:.0f}"
        label[at] = f"  {name}" if left else f"{name}  "
        for other in placed:
            if abs(x[at] - x[other]) <= 0.15 * np.ptp(x):
                height[at] = min(height[at], height[other] - 0.06 * np.ptp(y))
        placed.append(at)
    return points.assign(label=label, side=side, label_y=height)


def _quantiles(
    row: Floats, studentized: Floats, df: float | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The Q-Q points, and a pointwise band from the distribution of each order statistic."""
    from scipy import special

    def quantile(p: Floats) -> Floats:
        return special.ndtri(p) if df is None else special.stdtrit(df, p)

    known = np.flatnonzero(np.isfinite(studentized))
    order = known[np.argsort(studentized[known])]
    count = len(order)
    offset = 3 / 8 if count <= 10 else 1 / 2
    p = (np.arange(count) + 1 - offset) / (count + 1 - 2 * offset)
    ranks = thin_path(special.ndtri(p), studentized[order], most=_MOST_POINTS)
    x, rows = quantile(p[ranks]), order[ranks]
    y = studentized[rows]
    points = _labelled(data_frame(row=row[rows], x=x, y=y, extremity=np.abs(y)))
    lower, upper = (
        quantile(special.betaincinv(ranks + 1, count - ranks, tail)) for tail in (0.025, 0.975)
    )
    return points, data_frame(x=x, y=x, lower=lower, upper=upper)


def _smooth(x: Floats, y: Floats, discrete: bool) -> pd.DataFrame:
    """The local mean of `y`: lowess, or the mean at each `x` for labels or a few values."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    known = known[evenly(len(known), 20_000)]
    x, y = x[known], y[known]
    values, group, counts = np.unique(x, return_inverse=True, return_counts=True)
    if len(values) < 2 or (discrete and len(values) > 20):
        return data_frame(x=x[:0], y=y[:0])
    if discrete or len(values) <= 10:
        return data_frame(x=values, y=np.bincount(group, y) / counts)
    grid = values[evenly(len(values), 80)]
    # The window must reach past the largest tie. No robustness steps: they would take the
    # residuals of a rare event for outliers.
    span = min(1, max(0.5, counts.max() / len(x) + 0.25))
    with np.errstate(all="ignore"):
        return finite(data_frame(x=grid, y=lowess(y, x, frac=span, it=0, xvals=grid)), "y")
