"""A confusion matrix as a heat map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from tidycv.plots.style import BLUE, INK, figure
from tidycv.plots.tables import data_frame
from tidycv.plots.text import distinct_labels, percent
from tidycv.plots.thinning import evenly

if TYPE_CHECKING:
    from plotnine import ggplot

_MOST_WITH_SHARES = 6
_MOST_WITH_COUNTS = 20
_MOST_NAMED = 50


def plot_confusion(counts: ArrayLike, levels: Sequence[Any]) -> ggplot:
    """A tile for each `counts[prediction, truth]`, shaded by its share of the true class."""
    import pandas as pd
    import plotnine as p9

    table = np.asarray(counts, dtype=float)
    totals = table.sum(axis=0)
    names = distinct_labels(levels, wrap=18)
    classes = len(names)
    prediction, truth = np.indices(table.shape).reshape(2, -1)
    data = data_frame(
        truth=pd.Categorical.from_codes(truth, names),
        prediction=pd.Categorical.from_codes(prediction, names),
        count=table.ravel(),
        share=(table / np.where(totals > 0, totals, 1)).ravel(),
    )
    parts = [p9.geom_tile(color="white", size=1 if classes <= _MOST_WITH_COUNTS else 0)]
    if classes <= _MOST_WITH_COUNTS:
        data["label"] = [f"{count:,.1f}".removesuffix(".0") for count in data["count"]]
        if classes <= _MOST_WITH_SHARES:
            data["label"] += [f"\n({percent(share)})" for share in data["share"]]
        data["ink"] = np.where(data["share"] > 0.75, "white", INK)
        text = p9.geom_text(p9.aes(label="label", color="ink"), size=max(7, 13 - 0.6 * classes))
        parts += [text, p9.scale_color_identity()]
    else:
        data = data[data["count"] > 0]
    side = min(10, 3.6 + 0.32 * classes)
    named = [names[position] for position in evenly(classes, _MOST_NAMED)]
    longest = max(len(line) for name in names for line in name.split("\n"))
    if longest * classes > 9 * side:
        parts.append(p9.theme(axis_text_x=p9.element_text(rotation=90)))
    return figure(
        data,
        p9.aes("truth", "prediction", fill="share"),
        [
            *parts,
            p9.scale_x_discrete(limits=names, breaks=named, expand=(0, 0)),
            p9.scale_y_discrete(limits=names[::-1], breaks=named, expand=(0, 0)),
            p9.scale_fill_gradient(
                low="#F4F8FB",
                high=BLUE,
                limits=(0, 1),
                name="Share of the\ntrue class",
                labels=["0%", "50%", "100%"],
                breaks=[0, 0.5, 1],
            ),
            p9.theme(panel_grid_major=p9.element_blank()),
        ],
        title="Confusion matrix",
        x="Truth",
        y="Prediction",
        size=(side + 1.4, side),
    )
