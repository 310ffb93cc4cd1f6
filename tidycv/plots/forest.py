"""Estimates with their intervals, a row for each: the form that several figures share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tidycv.plots.style import BLUE, GREY
from tidycv.plots.tables import finite

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

MOST_ROWS = 40


def first_rows(table: pl.DataFrame, keys: list[str], noun: str) -> tuple[pl.DataFrame, str | None]:
    """The part of a table with the first few distinct `keys`, and a caption if that is not all."""
    names = table.select(keys).unique(maintain_order=True)
    if names.height <= MOST_ROWS:
        return table, None
    kept = table.join(names.head(MOST_ROWS), on=keys, how="semi", maintain_order="left")
    return kept, f"Showing the first {MOST_ROWS} of {names.height:,} {noun}."


def forest_parts(data: pd.DataFrame, reference: float | None = None) -> list[Any]:
    """Layers for the columns `name`, `estimate`, `lower` and `upper`, first name at the top."""
    import plotnine as p9

    known = finite(data, "estimate")
    spans = known.fillna({"lower": known["estimate"], "upper": known["estimate"]})
    spans = finite(spans[spans["lower"] < spans["upper"]], "lower", "upper")
    interval = p9.aes(x="lower", xend="upper", yend="name")
    return [
        None
        if reference is None
        else p9.geom_vline(xintercept=reference, color=GREY, linetype="dashed", size=0.4),
        p9.geom_segment(interval, spans, color=BLUE, size=0.8) if len(spans) else None,
        p9.geom_point(color=BLUE, size=2.2),
        p9.scale_y_discrete(limits=list(data["name"].cat.categories)[::-1]),
    ]


def forest_size(data: pd.DataFrame, panels: int = 1, pitch: float = 0.24) -> tuple[float, float]:
    """Room for every name, with up to three panels side by side."""
    names = data["name"].cat.categories
    lines = max((name.count("\n") + 1 for name in names), default=1)
    height = 0.5 + len(names) * max(pitch, 0.16 * lines)
    return 7 if panels < 3 else 9, 1.4 + height * -(-panels // 3)


def missing_caption(data: pd.DataFrame) -> str | None:
    return "A row without a point has no estimate." if data["estimate"].isna().any() else None
