"""Scores over a grid of tuning parameters."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from tidycv.display import format_value
from tidycv.frames import frame_of, unnamed
from tidycv.plots.axes import Axis, axis_for, label_axis, upright
from tidycv.plots.style import INK, figure, series_scales
from tidycv.plots.tables import (
    categories,
    data_frame,
    finite,
    joined,
    numbers,
    set_names,
    sorted_categories,
    stack,
)
from tidycv.plots.text import plain, tick_labels
from tidycv.plots.thinning import sample_points, sampling_caption

if TYPE_CHECKING:
    import pandas as pd
    from plotnine import ggplot

_MOST_LINES = 10
_MOST_COLUMNS = 4


def plot_tuning(
    summary: pl.DataFrame, parameters: Sequence[str], log_scaled: Collection[str], best: str
) -> ggplot:
    """Mean scores against the parameters, with the candidate `best` ringed.

    `summary` has the parameters, `.metric`, `mean`, `.config` and `.set`. A regular grid is drawn
    as lines, a scattered one as a panel for each parameter.
    """
    import plotnine as p9

    scores = data_frame(
        y=numbers(summary, "mean"),
        metric=categories(summary[".metric"]),
        scored=set_names(summary[".set"]),
        best=(summary[".config"] == best).to_numpy(),
    )
    scores["best"] &= (summary[".set"] != "analysis").to_numpy()
    varied = [name for name in parameters if summary[name].n_unique() > 1] or list(parameters[:1])
    # Numbers before text and many values before few: the first takes the x axis.
    varied.sort(key=lambda name: (not summary[name].dtype.is_numeric(), -summary[name].n_unique()))
    if _is_regular(summary, varied):
        data, parts, columns = _profiles(summary, scores, varied or [".config"], log_scaled)
        x = _axis_title(varied[0], log_scaled) if varied else "Candidate"
    else:
        data, parts, columns = _margins(summary, scores, varied, log_scaled)
        x = "Value of the parameter"
    chosen = summary.filter(summary[".config"] == best).head(1)
    setting = ", ".join(f"{n} = {format_value(value)}" for n in parameters for value in chosen[n])
    marked = data[data["best"]]
    ring = p9.geom_point(data=marked, shape="o", size=5.5, fill="none", color=INK, stroke=0.9)
    drawn = data.index.nunique()
    return figure(
        data.reset_index(drop=True),
        p9.aes("x", "y"),
        [
            *parts,
            ring if len(marked) else None,
            p9.scale_y_continuous(expand=(0.1, 0), labels=tick_labels),
        ],
        title="Tuning results",
        subtitle=f"Best (ringed): {setting}" if setting else None,
        x=x,
        y="Mean over resamples",
        captions=[sampling_caption(drawn, len(finite(scores, "y")), "scores")],
        size=(
            max(7.5, 2.5 + 1.9 * columns),
            2.6 + 1.6 * scores["metric"].nunique(),
        ),
    )


def _axis_title(name: str, log_scaled: Collection[str]) -> str:
    return f"{name} (log scale)" if name in log_scaled else name


def _axis(column: pl.Series, log_scaled: Collection[str], characters: int) -> Axis:
    # A setting such as "no limit" has no place on a number line, and must not drop out.
    if column.dtype.is_numeric() and not unnamed(column).is_finite().fill_null(False).all():
        return label_axis(column, characters)
    return axis_for(column, column.name in log_scaled, characters)


def _is_regular(summary: pl.DataFrame, varied: Sequence[str]) -> bool:
    """Whether the candidates fill most of a crossing that is small enough to draw as lines."""
    if len(varied) < 2:
        return True
    counts = [summary[name].n_unique() for name in varied]
    return (
        summary[".config"].n_unique() > 0.6 * math.prod(counts)
        and counts[1] <= _MOST_LINES
        and math.prod(counts[2:]) <= _MOST_COLUMNS
    )


def _profiles(
    summary: pl.DataFrame, scores: pd.DataFrame, varied: Sequence[str], log_scaled: Collection[str]
) -> tuple[pd.DataFrame, list[Any], int]:
    """The first parameter along x, the second as colour, and any others as columns of panels."""
    import plotnine as p9

    first, second, others = varied[0], varied[1:2], varied[2:]
    data = scores.assign(panel="")
    if others:
        combined = frame_of(summary[name] for name in others).to_struct()
        data["panel"] = sorted_categories(combined.rank("dense"))
        settings = combined.unique().sort()
        data["panel"] = data["panel"].cat.rename_categories(
            [
                "\n".join(
                    plain(f"{name} = {format_value(value, 6)}") for name, value in row.items()
                )
                for row in settings
            ]
        )
    columns = data["panel"].nunique()
    axis = _axis(summary[first], log_scaled, characters=60 // columns + 8)
    data["x"] = axis.values
    data["series"] = sorted_categories(summary[second[0]]) if second else data["scored"]
    data = finite(data, "x", "y")
    lines = joined(data, "metric", "panel", "series", "scored")
    overlaid = data["scored"].nunique() > 1
    guide = {} if overlaid and second else {"guide": None}
    parts = [
        p9.geom_line(p9.aes(color="series", linetype="scored"), lines, size=0.7)
        if len(lines) and not axis.discrete
        else None,
        p9.geom_point(p9.aes(color="series", shape="scored"), size=1.8),
        p9.scale_linetype_manual(["solid", "dashed"], name="Scored on", **guide),
        p9.scale_shape_manual(["o", "^"], name="Scored on", **guide),
        *series_scales(data["series"], plain(second[0], wrap=20) if second else "Scored on"),
        *axis.parts(),
        p9.facet_grid("metric", "panel" if others else None, scales="free_y"),
    ]
    return data, parts, columns


def _margins(
    summary: pl.DataFrame, scores: pd.DataFrame, varied: Sequence[str], log_scaled: Collection[str]
) -> tuple[pd.DataFrame, list[Any], int]:
    """Every candidate against each parameter in turn."""
    import plotnine as p9

    from tidycv.plots.extensions import geom_panel_axes

    known = finite(scores, "y")
    shown = set(known.index[known["best"]])
    for _, part in known.groupby(["metric", "scored"], observed=True):
        shown.update(part.index[sample_points(part["y"].to_numpy(), most=1000)])
    axes = {
        _axis_title(name, log_scaled): _axis(summary[name], log_scaled, characters=30)
        for name in varied
    }
    rows = sorted(shown)
    data = stack(
        {name: scores.assign(x=axis.spaced(axis.values)).loc[rows] for name, axis in axes.items()},
        key="panel",
    )
    data.index = rows * len(axes)
    ticks = dict(zip(data["panel"].cat.categories, axes.values(), strict=True))
    parts = [
        p9.geom_point(p9.aes(color="scored"), size=1.8, alpha=0.8),
        geom_panel_axes(p9.aes(label="panel"), ticks=ticks, inherit_aes=False),
        p9.scale_x_continuous(expand=(0.12, 0)),
        upright(*axes.values()),
        *series_scales(data["scored"], "Scored on"),
        p9.facet_grid("metric", "panel", scales="free"),
    ]
    return finite(data, "x"), parts, len(varied)
