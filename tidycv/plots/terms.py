"""A fit's terms: their coefficients and their importance."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from tidycv.arguments import check_count
from tidycv.plots.axes import log_breaks
from tidycv.plots.forest import first_rows, forest_parts, forest_size, missing_caption
from tidycv.plots.style import BLUE, INK, figure
from tidycv.plots.tables import categories, data_frame, finite, numbers
from tidycv.plots.text import tick_labels

if TYPE_CHECKING:
    from plotnine import ggplot


def plot_estimates(
    table: pl.DataFrame, reference: float, x_label: str, log_scale: bool = False
) -> ggplot:
    """Each term's estimate and interval, beside a line at the value that means no effect.

    `table` has `term` and `estimate`, and may have `conf.low`, `conf.high` and `class`.
    """
    import plotnine as p9

    table, cut = first_rows(table, ["term"], "terms")
    values = np.array([numbers(table, name) for name in ("estimate", "conf.low", "conf.high")])
    # Separation gives ratios of 0 and infinity, or so near that a log axis would overflow.
    drawable = (values > 1e-100) & (values < 1e100) if log_scale else np.isfinite(values)
    estimate, lower, upper = np.where(drawable, values, np.nan)
    data = data_frame(name=categories(table["term"]), estimate=estimate, lower=lower, upper=upper)
    parts, panels = [], 1
    if "class" in table.columns:
        data["level"] = categories(table["class"])
        panels = data["level"].nunique()
        parts.append(p9.facet_wrap("level", ncol=min(3, panels)))
    if log_scale:
        span = np.append(values[drawable], reference)
        breaks = log_breaks(span.min() / 1.1, span.max() * 1.1, 7 if panels == 1 else 4)
        parts.append(p9.scale_x_log10(breaks=list(breaks), labels=tick_labels(breaks)))
    has_intervals = drawable[1:].any()
    open_ended = has_intervals and (drawable[0] & ~drawable[1:].all(axis=0)).any()
    return figure(
        finite(data, "estimate"),
        p9.aes("estimate", "name"),
        [*forest_parts(data, reference), *parts],
        title="Coefficients",
        x=x_label,
        y="Term",
        captions=[
            "Lines are confidence intervals." if has_intervals else None,
            "Where a line is missing on one side, no finite limit was found."
            if open_ended
            else None,
            cut,
            missing_caption(data),
        ],
        size=forest_size(data, panels),
    )


def plot_importances(table: pl.DataFrame, x_label: str, most: int = 20) -> ggplot:
    """Bars for the `most` important terms, the largest at the top.

    `table` has `term` and `importance`, and may have `std_err`.
    """
    import plotnine as p9

    most = check_count("most", most)
    importance = numbers(table, "importance")
    top = np.argsort(-importance, kind="stable")[:most]
    error = numbers(table, "std_err")[top]
    data = data_frame(
        name=categories(table["term"].gather(top)),
        estimate=importance[top],
        lower=importance[top] - error,
        upper=importance[top] + error,
    )
    spans = finite(data, "lower", "upper")
    names = list(data["name"].cat.categories)
    bar = p9.aes(xmin=0, xmax="estimate", ymin="row - 0.35", ymax="row + 0.35")
    interval = p9.aes(x="lower", xend="upper", y="row", yend="row")
    data["row"] = -np.arange(len(data))
    return figure(
        finite(data, "estimate"),
        p9.aes(),
        [
            p9.geom_rect(bar, fill=BLUE, alpha=0.8),
            p9.geom_segment(interval, data.loc[spans.index], color=INK) if len(spans) else None,
            p9.scale_y_continuous(breaks=list(data["row"]), labels=names, expand=(0, 0.3)),
            p9.theme(panel_grid_major_y=p9.element_blank()),
        ],
        title="Variable importance",
        x=x_label,
        y="Predictor",
        captions=[
            "Lines reach one standard error each way." if len(spans) else None,
            f"Showing the top {most} of {table.height:,}." if table.height > most else None,
        ],
        size=forest_size(data),
    )
