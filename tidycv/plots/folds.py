"""Which row is held out where."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from tidycv.arrays import Ints
from tidycv.folds import Folds
from tidycv.plots.axes import axis_for
from tidycv.plots.style import BLUE, PALE, RED, figure
from tidycv.plots.tables import data_frame
from tidycv.plots.text import distinct_labels
from tidycv.plots.thinning import evenly

if TYPE_CHECKING:
    from plotnine import ggplot

_FILLS = {"Analysis": "#9CCBEA", "Analysis, repeated": BLUE, "Held out": RED, "Unused": PALE}
_ANALYSIS, _REPEATED, _HELD_OUT, _UNUSED = range(4)
_MOST_FOLDS = 40
_MOST_ROWS = 1000
_CELLS = 250


def plot_folds(folds: Folds, labels: pl.Series, title: str) -> ggplot:
    """A band for each fold, coloured by the part that each row plays in it.

    `labels` names the folds. Large designs show evenly spaced folds and rows.
    """
    import pandas as pd
    import plotnine as p9

    shown = evenly(len(folds), _MOST_FOLDS)
    cells = folds.n_rows if folds.n_rows <= _MOST_ROWS else _CELLS
    edges = np.arange(cells + 1) * folds.n_rows // cells
    roles = np.array([_cell_roles(folds, int(fold), edges) for fold in shown])
    band, first = np.nonzero(np.diff(roles, axis=1, prepend=-1))
    last = np.nonzero(np.diff(roles, axis=1, append=-1))[1]
    role = pd.Categorical.from_codes(roles[band, first], list(_FILLS)).remove_unused_categories()
    data = data_frame(start=edges[first] - 0.5, end=edges[last + 1] - 0.5, fold=band, role=role)
    rows = axis_for(pl.Series([0, folds.n_rows - 1]))
    captions = []
    if len(shown) < len(folds):
        captions.append(f"Showing {len(shown)} evenly spaced folds of {len(folds):,}.")
    if cells < folds.n_rows:
        captions.append(f"One row stands for each block of about {folds.n_rows / cells:,.0f} rows.")
    return figure(
        data,
        p9.aes(xmin="start", xmax="end", ymin="fold - 0.42", ymax="fold + 0.42", fill="role"),
        [
            p9.geom_rect(size=0),
            # An outline keeps a held-out row in sight when it is narrower than a pixel.
            p9.geom_rect(data=data[data["role"] == "Held out"], color=RED, size=0.1)
            if cells > 2 * _CELLS and folds.assessment_sizes.max() < folds.n_rows / 8
            else None,
            p9.scale_fill_manual(_FILLS, name=""),
            p9.scale_x_continuous(breaks=list(rows.breaks), labels=rows.labels, expand=(0.01, 0)),
            p9.scale_y_reverse(
                breaks=list(range(len(shown))),
                labels=distinct_labels(labels.gather(shown)),
                expand=(0, 0.2),
            ),
            p9.theme(
                panel_grid_major=p9.element_blank(),
                legend_position="bottom",
                legend_title=p9.element_blank(),
            ),
        ],
        title=title,
        x="Row of the data (from 0)",
        y="Resample",
        captions=captions,
        size=(7.5, 2 + min(0.28 * len(shown), 1.5 + 0.12 * len(shown))),
    )


def _cell_roles(folds: Folds, fold: int, edges: Ints) -> Ints:
    """The role of the first row in each cell. A role too rare to be met still gets one cell."""
    roles = np.full(folds.n_rows, _ANALYSIS, dtype=np.int8)
    if folds.kept is not None:
        copies = np.bincount(folds.analysis(fold), minlength=folds.n_rows)
        roles[copies == 0] = _UNUSED
        roles[copies > 1] = _REPEATED
    roles[folds.assessment(fold)] = _HELD_OUT
    cells = roles[edges[:-1]]
    for role in (_ANALYSIS, _HELD_OUT):
        row = int((roles == role).argmax())
        if roles[row] == role and role not in cells:
            cells[np.searchsorted(edges, row, side="right") - 1] = role
    return cells
