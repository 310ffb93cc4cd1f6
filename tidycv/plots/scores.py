"""Resampled scores: of one model, of several in rank order, and their differences."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from tidycv.plots.axes import jitter
from tidycv.plots.forest import first_rows, forest_parts, forest_size, missing_caption
from tidycv.plots.style import BLUE, GREY, INK, figure, point_style
from tidycv.plots.tables import categories, data_frame, finite, numbers
from tidycv.plots.text import tick_labels
from tidycv.plots.thinning import sample_points, sampling_caption

if TYPE_CHECKING:
    import pandas as pd
    from plotnine import ggplot


def plot_scores(per_fold: pl.DataFrame, summary: pl.DataFrame) -> ggplot:
    """Each metric's estimate and interval, above its value in each resample.

    `per_fold` has `.metric` and `.estimate`, and may be empty. `summary` also has `.lower`,
    `.upper` and `.method`.
    """
    import plotnine as p9

    names = summary[".metric"].to_list()
    metrics = categories(names + (per_fold[".metric"].to_list() if per_fold.height else []))
    overall = _intervals(summary, ".estimate", metric=metrics[: len(names)], row=1.0)
    each = data_frame(metric=metrics[len(names) :], estimate=numbers(per_fold, ".estimate"))
    each = finite(each, "estimate")
    count = len(each)
    each = each.iloc[
        [
            row
            for rows in each.groupby("metric", observed=True).indices.values()
            for row in rows[sample_points(each["estimate"].to_numpy()[rows], most=1000)]
        ]
    ]
    each = each.assign(row=jitter(len(each), 0.25))
    spans = finite(overall, "estimate", "lower", "upper")
    methods = dict.fromkeys(filter(None, summary[".method"].gather(spans.index.to_numpy())))
    interval = p9.aes(x="lower", xend="upper", yend="row")
    dots = point_style(len(each) // max(1, len(names)))
    return figure(
        finite(overall, "estimate"),
        p9.aes("estimate", "row"),
        [
            p9.geom_point(data=each, color=GREY, **dots) if count else None,
            p9.geom_segment(interval, spans, color=BLUE, size=1) if len(spans) else None,
            p9.geom_point(color=BLUE, size=3),
            p9.facet_wrap("metric", ncol=1, scales="free_x"),
            p9.scale_y_continuous(
                breaks=[0, 1],
                labels=["Each resample", "Overall"],
                limits=(-0.5 if count else 0.5, 1.5),
            ),
        ],
        title="Performance on held-out rows",
        x="Value of the metric",
        y="Estimate",
        captions=[
            f"Lines are confidence intervals ({'; '.join(methods)})." if methods else None,
            sampling_caption(len(each), count, "scores"),
            _undefined_caption(summary),
        ],
        size=(7, 1.2 + (1.3 if count else 0.95) * len(names)),
    )


def plot_ranking(table: pl.DataFrame) -> ggplot:
    """Models from the best down, with a panel for each metric.

    `table` has `model`, `.metric`, `.estimate`, `.lower` and `.upper`, in rank order.
    """
    import plotnine as p9

    table, cut = first_rows(table, ["model"], "models")
    data = _intervals(
        table, ".estimate", name=categories(table["model"]), metric=categories(table[".metric"])
    )
    return figure(
        finite(data, "estimate"),
        p9.aes("estimate", "name"),
        [*forest_parts(data), p9.facet_wrap("metric", ncol=_across(data), scales="free_x")],
        title="Models in rank order",
        x="Estimate on held-out rows",
        y="Model",
        captions=[_interval_caption(data), cut, missing_caption(data)],
        size=forest_size(data, data["metric"].nunique(), pitch=0.3),
    )


def plot_differences(table: pl.DataFrame) -> ggplot:
    """The difference between each pair of models, with its interval and p-value.

    `table` has `model_1`, `model_2`, `.metric`, `difference`, `.lower`, `.upper` and `p.value`.
    """
    import plotnine as p9

    table, cut = first_rows(table, ["model_1", "model_2"], "pairs")
    pairs = [f"{a} \N{MINUS SIGN} {b}" for a, b in table.select("model_1", "model_2").iter_rows()]
    data = _intervals(
        table,
        "difference",
        name=categories(pairs),
        metric=categories(table[".metric"]),
        label=[_p_label(p) for p in numbers(table, "p.value")],
    )
    return figure(
        finite(data, "estimate"),
        p9.aes("estimate", "name"),
        [
            *forest_parts(data, reference=0),
            p9.geom_text(p9.aes(label="label"), nudge_y=0.18, va="bottom", size=8, color=INK),
            p9.scale_x_continuous(expand=(0.12, 0), labels=tick_labels),
            p9.facet_wrap("metric", ncol=_across(data), scales="free_x"),
        ],
        title="Differences between models",
        x="Difference in the metric (first model less second)",
        y="Models",
        captions=[_interval_caption(data), cut, missing_caption(data)],
        size=forest_size(data, data["metric"].nunique(), pitch=0.5),
    )


def _intervals(table: pl.DataFrame, estimate: str, **columns: object) -> pd.DataFrame:
    return data_frame(
        estimate=numbers(table, estimate),
        lower=numbers(table, ".lower"),
        upper=numbers(table, ".upper"),
        **columns,
    )


def _across(data: pd.DataFrame) -> int:
    return min(3, finite(data, "estimate")["metric"].nunique())


def _interval_caption(data: pd.DataFrame) -> str | None:
    return "Lines are confidence intervals." if data["lower"].notna().any() else None


def _undefined_caption(summary: pl.DataFrame) -> str | None:
    names = summary[".metric"].filter(np.isnan(numbers(summary, ".estimate")))
    return f"No overall estimate of {', '.join(names)}." if len(names) else None


def _p_label(p: float) -> str:
    if np.isnan(p):
        return ""
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
