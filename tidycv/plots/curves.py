"""How well class probabilities do: ROC, precision-recall, calibration and threshold curves."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tidycv.arrays import Floats
from tidycv.plots.style import diagonal, figure, series_scales, square_size
from tidycv.plots.tables import categories, data_frame, finite, joined, numbers, stack
from tidycv.plots.thinning import thin_path, thinning_caption

if TYPE_CHECKING:
    import pandas as pd
    from plotnine import ggplot


def plot_roc_curves(curves: Mapping[str, pl.DataFrame], subtitle: str | None = None) -> ggplot:
    """A ROC curve for each frame of `specificity` and `sensitivity`, in threshold order."""
    paths = {
        name: (1 - numbers(curve, "specificity"), numbers(curve, "sensitivity"))
        for name, curve in curves.items()
    }
    x, y = "1 \N{MINUS SIGN} specificity (false positive rate)", "Sensitivity (true positive rate)"
    return _square_paths(paths, diagonal(), title="ROC curve", x=x, y=y, subtitle=subtitle)


def plot_pr_curves(curves: Mapping[str, pl.DataFrame], subtitle: str | None = None) -> ggplot:
    """A curve for each frame of `recall` and `precision`, in threshold order."""
    paths = {
        name: (numbers(curve, "recall"), numbers(curve, "precision"))
        for name, curve in curves.items()
    }
    title = "Precision-recall curve"
    return _square_paths(paths, None, title=title, x="Recall", y="Precision", subtitle=subtitle)


def plot_calibration_curves(
    curves: Mapping[str, pl.DataFrame], subtitle: str | None = None
) -> ggplot:
    """Observed rates against predicted probabilities, with a point for each bin.

    Each frame has `predicted`, `observed`, `n`, `.lower` and `.upper`.
    """
    import plotnine as p9

    columns = {"x": "predicted", "y": "observed", "n": "n", "lower": ".lower", "upper": ".upper"}
    bins = {
        name: data_frame(**{ours: numbers(curve, theirs) for ours, theirs in columns.items()})
        for name, curve in curves.items()
    }
    data = finite(stack(bins), "x", "y", "n")
    lines, spans = joined(data, "series"), finite(data, "lower", "upper")
    interval = p9.aes(ymin="lower", ymax="upper")
    return figure(
        data,
        p9.aes("x", "y", color="series"),
        [
            diagonal(),
            p9.geom_linerange(interval, spans, alpha=0.5, show_legend=False)
            if len(spans)
            else None,
            p9.geom_line(p9.aes(linetype="series"), lines, size=0.7) if len(lines) else None,
            p9.geom_point(p9.aes(size="n")),
            p9.scale_size_area(max_size=4, guide=None),
            *_unit_square(data),
        ],
        title="Calibration",
        x="Mean predicted probability",
        y="Observed share of events",
        subtitle=subtitle,
        captions=[
            "Vertical lines are confidence intervals." if len(spans) else None,
            "The dashed line is perfect calibration. Larger points hold more rows.",
        ],
        size=square_size(data["series"]),
    )


def plot_threshold_curves(
    curves: Mapping[str, pl.DataFrame], subtitle: str | None = None
) -> ggplot:
    """Metrics against the probability threshold: together for one model, else a panel for each.

    Each frame has `.threshold`, `.metric` and `.estimate`.
    """
    import plotnine as p9

    paths, count = {}, 0
    for name, curve in curves.items():
        pieces = [data_frame(x=np.empty(0), y=np.empty(0), metric="")]
        for part in curve.partition_by(".metric", maintain_order=True):
            x, y = numbers(part, ".threshold"), numbers(part, ".estimate")
            order = np.argsort(x, kind="stable")
            path, vertices = _thinned(x[order], y[order])
            pieces.append(path.assign(metric=part[".metric"][0]))
            count += vertices
        paths[name] = stack(dict(enumerate(pieces)))
    data = stack(paths)
    data["metric"] = categories(pl.Series(data["metric"].tolist(), dtype=pl.String))
    several = len(curves) > 1
    if not several:
        data["series"] = data["metric"]
    lines = joined(data, "series", "metric")
    one_metric = data["metric"].nunique() == 1
    panels = data["metric"].nunique() if several else 1
    return figure(
        data,
        p9.aes("x", "y", color="series"),
        [
            p9.geom_line(p9.aes(linetype="series"), lines, size=0.8)
            if len(lines)
            else p9.geom_point(),
            p9.facet_wrap("metric", ncol=1, scales="free_y") if several or one_metric else None,
            p9.expand_limits(x=[0, 1]),
            *series_scales(data["series"], "Model" if several else "Metric", "linetype"),
        ],
        title="Metrics by threshold",
        x="Probability at which the event is predicted",
        y="Value of the metric",
        subtitle=subtitle,
        captions=[thinning_caption(len(data), count)],
        size=(7, max(4.5, 1.5 + 1.6 * panels)),
    )


def _thinned(x: Floats, y: Floats) -> tuple[pd.DataFrame, int]:
    """The vertices to draw, and how many could have been."""
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    kept = thin_path(x, y)
    return data_frame(x=x[kept], y=y[kept]), len(x)


def _unit_square(data: pd.DataFrame) -> list[Any]:
    import plotnine as p9

    return [
        p9.coord_fixed(xlim=(0, 1), ylim=(0, 1)),
        *series_scales(data["series"], "Model", "linetype"),
    ]


def _square_paths(paths: Mapping[str, tuple[Floats, Floats]], guide: Any, **labels: Any) -> ggplot:
    import plotnine as p9

    thinned = {name: _thinned(*path) for name, path in paths.items()}
    data = stack({name: path for name, (path, _) in thinned.items()})
    count = sum(vertices for _, vertices in thinned.values())
    return figure(
        joined(data, "series"),
        p9.aes("x", "y", color="series"),
        [guide, p9.geom_path(p9.aes(linetype="series"), size=0.8), *_unit_square(data)],
        captions=[thinning_caption(len(data), count)],
        size=square_size(data["series"]),
        **labels,
    )
