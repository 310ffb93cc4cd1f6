"""A decision tree: its branches on the left, and a table of what they predict on the right."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tidycv.arrays import Bools, Floats, Ints
from tidycv.errors import counted
from tidycv.plots.style import GREY, INK, figure, series_scales
from tidycv.plots.tables import categories, data_frame, numbers
from tidycv.plots.text import inches_wide, percent, plain
from tidycv.plots.tree_layout import Layout, largest_branches, lay_out

if TYPE_CHECKING:
    import pandas as pd
    from plotnine import ggplot

_MOST_LEAVES = 40
_MOST_SHARES = 4
_FONT, _SMALL_FONT = 8.5, 7
_BAR, _GAP, _HEADER = 0.8, 0.18, 0.32


def plot_nodes(nodes: pl.DataFrame, outcome: str) -> ggplot:
    """A tree from left to right, with each leaf's prediction, class shares and share of the rows.

    `nodes` is in depth-first order, with `node`, `parent`, `condition`, `leaf`, `n`, `share`,
    `prediction` and, for classification, a `.pred_<class>` column for each class. A large tree is
    cut down to the branches that hold most rows.
    """
    import plotnine as p9

    leaves = int(nodes["leaf"].sum())
    nodes = nodes.filter(largest_branches(_parents(nodes), numbers(nodes, "share"), _MOST_LEAVES))
    parents = _parents(nodes)
    ends = ~np.isin(np.arange(nodes.height), parents)
    cut = ends & ~nodes["leaf"].to_numpy()
    shares = {
        n.removeprefix(".pred_"): numbers(nodes, n) for n in nodes.columns if n.startswith(".pred_")
    }
    conditions = [
        plain("All rows" if text is None else text, 60) + (" [+]" if more else "")
        for text, more in zip(nodes["condition"], cut, strict=True)
    ]
    notes = _branch_notes(nodes, shares, ends)
    widths = [
        max(inches_wide(condition, _FONT), inches_wide(note, _SMALL_FONT)) * 1.06 + 0.16
        for condition, note in zip(conditions, notes, strict=True)
    ]
    layout = lay_out(parents, ends, widths)
    if layout.outline:
        listed, reach = np.ones_like(ends), layout.end + widths
        texts = [_texts(layout.end + 0.06, layout.y, conditions)]
    else:
        listed, reach = ends, layout.end
        texts = [
            _texts(layout.start + 0.07, layout.y + 0.085, conditions),
            _texts(layout.start + 0.07, layout.y - 0.085, notes, size=_SMALL_FONT, ink="#555555"),
        ]
    left, y = reach.max() + _GAP, layout.y[listed]
    right = left + _BAR + _GAP
    for header, cells in _columns(nodes, shares).items():
        shown = [cell for cell, wanted in zip(cells, listed, strict=True) if wanted]
        texts.append(_texts(right, y, shown, ink=np.where(ends[listed], INK, GREY)))
        texts.append(_texts(right, [_HEADER], [header], ink=GREY))
        right += max(inches_wide(text, _FONT) for text in [header, *shown]) * 1.06 + _GAP
    bars = _bars(nodes, shares, listed, y, left)
    bars["strength"] = np.resize(np.where(ends[listed], 1, 0.4), len(bars))
    bottom, top = layout.y.min() - 0.2, _HEADER + 0.12
    legend_rows = -(-len(shares) // 4) if 1 < len(shares) <= 30 else 0
    leaders = data_frame(x=reach[listed], xend=left - 0.05, y=y, yend=y)
    segment = p9.aes("x", "y", xend="xend", yend="yend")
    box = p9.aes(
        xmin="start", xmax="end", ymin="y - 0.07", ymax="y + 0.07", fill="series", alpha="strength"
    )
    width = max(right, 5)
    return figure(
        _concatenated(texts),
        p9.aes(),
        [
            p9.geom_segment(segment, leaders, color="#BBBBBB", linetype="dotted", size=0.4),
            p9.geom_segment(segment, _branches(layout, parents), color=GREY, size=0.5),
            p9.geom_point(
                p9.aes("x", "y"),
                data_frame(x=layout.end[ends], y=layout.y[ends]),
                color=INK,
                size=1,
            ),
            p9.geom_rect(box, bars),
            p9.scale_alpha_identity(guide=None),
            p9.geom_text(p9.aes("x", "y", label="label", size="size", color="ink"), ha="left"),
            p9.scale_size_identity(),
            p9.scale_color_identity(),
            series_scales(bars["series"], plain(outcome, 30))[1],
            p9.guides(fill=p9.guide_legend(nrow=legend_rows)) if legend_rows else None,
            p9.coord_cartesian(xlim=(-0.05, width), ylim=(bottom, top), expand=False),
            p9.theme(
                legend_position="bottom",
                **dict.fromkeys(
                    ["axis_text", "axis_ticks", "axis_title", "panel_border", "panel_grid_major"],
                    p9.element_blank(),
                ),
            ),
        ],
        title=f"Decision tree for {outcome}",
        x="Splits, from the root",
        y="Leaves",
        subtitle=f"{counted(leaves, 'leaf', 'leaves')}, {counted(round(nodes['n'][0]), 'row')}",
        captions=[
            "Dots mark the leaves. Pale rows of the table are the nodes above them."
            if layout.outline
            else None,
            f"Cut off at {ends.sum()} of {leaves:,} leaves: branches marked [+] split further."
            if cut.any()
            else None,
        ],
        size=(width + 0.3, top - bottom + 0.9 + 0.3 * legend_rows),
    )


def _parents(nodes: pl.DataFrame) -> Ints:
    """The position of each node's parent, and -1 for the root."""
    position = {node: at for at, node in enumerate(nodes["node"])}
    return np.array([position.get(parent, -1) for parent in nodes["parent"]])


def _texts(
    x: Any, y: Any, labels: Sequence[str], size: float = _FONT, ink: Any = INK
) -> pd.DataFrame:
    return data_frame(x=x, y=y, label=labels, size=size, ink=ink)


def _concatenated(texts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    import pandas as pd

    data = pd.concat(texts, ignore_index=True)
    return data[data["label"] != ""]


def _branch_notes(nodes: pl.DataFrame, shares: Mapping[str, Floats], ends: Bools) -> list[str]:
    """What stands below an inner node's branch. A leaf's figures are in the table."""
    notes = []
    for node, value in enumerate(nodes["prediction"]):
        says = f"mean {plain(value)}"
        if shares:
            name = max(shares, key=lambda name: shares[name][node])
            says = f"{percent(shares[name][node])} {plain(name, 14)}"
        notes.append("" if ends[node] else f"{says}, n = {nodes['n'][node]:,.0f}")
    return notes


def _columns(nodes: pl.DataFrame, shares: Mapping[str, Floats]) -> dict[str, list[str]]:
    """The table's headers, each with a cell for every node."""
    columns = {"Predicts": [plain(value, 24) for value in nodes["prediction"]]}
    by_node = np.array(list(shares.values())).T
    if len(shares) > _MOST_SHARES:
        columns["Its share"] = [percent(node.max()) for node in by_node]
    elif shares:
        header = " / ".join(plain(name, 14) for name in shares)
        columns[header] = [" / ".join(map(percent, node)) for node in by_node]
    sizes = zip(nodes["share"], nodes["n"], strict=True)
    columns["Rows"] = [f"{percent(share)} ({count:,.0f})" for share, count in sizes]
    return columns


def _bars(
    nodes: pl.DataFrame, shares: Mapping[str, Floats], listed: Bools, y: Floats, left: float
) -> pd.DataFrame:
    """Stacked class shares, or for regression a bar from zero to the prediction."""
    if shares:
        lengths = np.array(list(shares.values()))[:, listed]
        end = np.cumsum(lengths, axis=0)
        start = end - lengths
    else:
        values = numbers(nodes, "prediction")[listed]
        low, high = min(0, values.min()), max(0, values.max())
        end = (values - low) / (high - low or 1)
        start = np.full_like(end, -low / (high - low or 1))
    names = list(shares) or [""]
    return data_frame(
        start=left + _BAR * start.ravel(),
        end=left + _BAR * end.ravel(),
        y=np.tile(y, len(names)),
        series=categories([name for name in names for _ in y]),
    )


def _branches(layout: Layout, parents: Ints) -> pd.DataFrame:
    """Two segments for each node: down or up from its parent, then along."""
    origin = layout.y[np.maximum(parents, 0)]
    return data_frame(
        x=np.tile(layout.start, 2),
        y=np.concatenate([origin, layout.y]),
        xend=np.concatenate([layout.start, layout.end]),
        yend=np.tile(layout.y, 2),
    )
