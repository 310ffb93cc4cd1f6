"""Where a column's values and ticks go on an x axis, be it linear, logarithmic or of labels."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from attrs import frozen

from tidycv.arrays import Floats
from tidycv.plots.tables import sorted_categories
from tidycv.plots.text import tick_labels
from tidycv.plots.thinning import evenly


@frozen(eq=False)
class Axis:
    """`values` has a number for each row: its own, its label's position, or a stand-in for 0."""

    values: Floats
    breaks: Floats
    labels: list[str]
    log: bool = False
    discrete: bool = False
    crowded: bool = False

    def spaced(self, values: Floats) -> Floats:
        """Values as distances along the axis."""
        return np.log10(values) if self.log else values

    def parts(self) -> list[Any]:
        """What gives a plot this axis."""
        import plotnine as p9

        scale = p9.scale_x_log10 if self.log else p9.scale_x_continuous
        expand = (0, 0.5) if self.discrete else (0.05, 0)
        return [
            scale(breaks=self.breaks.tolist(), labels=self.labels, expand=expand),
            upright(self),
        ]


def upright(*axes: Axis) -> Any:
    """A theme that turns the x labels on end, if any of the axes needs it."""
    import plotnine as p9

    crowded = any(axis.crowded for axis in axes)
    return p9.theme(axis_text_x=p9.element_text(rotation=90)) if crowded else None


def axis_for(column: pl.Series, log: bool = False, characters: int = 70) -> Axis:
    """An axis whose tick labels fit in about `characters`."""
    ticks = max(3, min(8, characters // 8))
    if not column.dtype.is_numeric():
        return label_axis(column, characters)
    values = column.cast(pl.Float64).to_numpy()
    known = values[np.isfinite(values)]
    if not len(known):
        return Axis(values, known, [])
    if log and known.min() >= 0 and known.max() > 0:
        return _log_axis(values, known[known > 0], ticks)
    breaks = _linear_breaks(known, ticks)
    return Axis(values, breaks, tick_labels(breaks))


def log_breaks(low: float, high: float, ticks: int = 6) -> Floats:
    """Round numbers from `low` to `high` that spread well on a log axis."""
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    if high / low < 4:
        return _linear_breaks(np.array([low, high]), ticks)
    for multiples in ([1, 2, 5], [1, 3], [1]):
        breaks = np.outer(powers, multiples).ravel()
        breaks = breaks[(breaks >= low * 0.999) & (breaks <= high * 1.001)]
        if len(breaks) <= ticks:
            return breaks
    return breaks[np.log10(breaks).round() % -(-len(breaks) // ticks) == 0]


def _linear_breaks(known: Floats, ticks: int) -> Floats:
    from matplotlib.ticker import MaxNLocator

    low, high = known.min(), known.max()
    if low == high:
        return known[:1]
    whole = bool((known == known.round()).all())
    breaks = MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
    margin = 0.04 * (high - low)
    return breaks[(breaks >= low - margin) & (breaks <= high + margin)]


def _log_axis(values: Floats, positive: Floats, ticks: int) -> Axis:
    low, high = positive.min(), positive.max()
    breaks = log_breaks(low, high, ticks)
    labels = tick_labels(breaks)
    if (values == 0).any():
        zero = low / max(2, (high / low) ** (1 / (ticks - 1)))
        values = np.where(values == 0, zero, values)
        breaks, labels = np.append(zero, breaks), ["0", *labels]
    return Axis(values, breaks, labels, log=True)


def label_axis(column: pl.Series, characters: int) -> Axis:
    """An axis with a position for each distinct value, missing ones included."""
    count = column.n_unique()
    shown = evenly(count, max(4, characters // 6))
    labelled = sorted_categories(column, wrap=max(12, characters // max(1, len(shown))))
    labels = list(labelled.categories[shown])
    longest = max((len(line) for label in labels for line in label.split("\n")), default=0)
    crowded = longest * len(labels) > 1.2 * characters
    if crowded:
        shown = evenly(count, characters // 2)
        labels = list(sorted_categories(column).categories[shown])
    return Axis(
        labelled.codes.astype(float), shown.astype(float), labels, discrete=True, crowded=crowded
    )


def jitter(count: int, width: float = 0.18) -> Floats:
    """Offsets that spread points evenly, the same in every run."""
    return ((np.arange(count) * 0.6180339887 + 0.5) % 1 - 0.5) * 2 * width
