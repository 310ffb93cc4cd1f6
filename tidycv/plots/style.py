"""The look that all figures share, and the one place where a plot is put together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from tidycv.plots.tables import data_frame
from tidycv.plots.text import font_families, plain, tick_labels

if TYPE_CHECKING:
    import pandas as pd
    from plotnine import ggplot

# Okabe and Ito's colours, with the pale yellow last.
OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
BLUE, RED = OKABE_ITO[:2]
INK, GREY, PALE = "#222222", "#777777", "#E3E3E3"
_MOST_IN_LEGEND = 30
_MOST_INCHES = 24  # plotnine refuses to save more than 25.


def palette(count: int) -> list[str]:
    """Colours that colour-blind readers can tell apart. Past eight they differ in lightness."""
    if count <= len(OKABE_ITO):
        return list(OKABE_ITO[:count])
    from matplotlib import colormaps, colors

    return [colors.to_hex(color) for color in colormaps["viridis"](np.linspace(0, 0.92, count))]


def series_scales(series: pd.Series, title: str = "", mark: str | None = None) -> list[Any]:
    """Colour and fill by the column `series`, with a legend if there is more than one.

    Past eight series, the aesthetic `mark` ("linetype" or "shape") tells neighbours apart too.
    """
    import plotnine as p9

    names = list(series.cat.categories)
    many = len(names) > len(OKABE_ITO)
    shared: dict[str, Any] = {"name": title, "limits": names, "breaks": names}
    if not 1 < len(names) <= _MOST_IN_LEGEND:
        shared["guide"] = None
    colors = palette(len(names))
    parts = [p9.scale_color_manual(colors, **shared), p9.scale_fill_manual(colors, **shared)]
    if mark is not None:
        styles = ["solid", "dashed", "dotted", "dashdot"] if mark == "linetype" else list("o^sD")
        values = list(islice(cycle(styles if many else styles[:1]), len(names)))
        parts.append(getattr(p9, f"scale_{mark}_manual")(values, **shared))
    return parts


def point_style(count: int) -> dict[str, float]:
    """Smaller and fainter points when there are more of them."""
    size = np.interp(np.log10(count + 1), [1.5, 3.7], [2.4, 1.2])
    return {"size": float(size), "alpha": min(0.8, 14 / (count + 1) ** 0.5 + 0.1), "stroke": 0}


def square_size(series: pd.Series) -> tuple[float, float]:
    """Room for a square panel, and for a legend if there is one."""
    names = series.cat.categories
    legend = 0.9 + 0.07 * min(40, max(map(len, names))) if len(names) > 1 else 0
    return 5.3 + legend, 5.2


def diagonal() -> Any:
    import plotnine as p9

    return p9.geom_abline(intercept=0, slope=1, color=GREY, linetype="dashed", size=0.4)


def _theme(size: tuple[float, float]) -> Any:
    import plotnine as p9

    return p9.theme_bw(base_size=10.5) + p9.theme(
        figure_size=size,
        text=p9.element_text(family=list(font_families())),
        axis_ticks=p9.element_line(color=GREY, size=0.5),
        axis_ticks_minor=p9.element_blank(),
        legend_key=p9.element_rect(fill="white", color="white"),
        panel_border=p9.element_rect(color="#BBBBBB", size=0.6),
        panel_grid_major=p9.element_line(color="#EBEBEB", size=0.5),
        panel_grid_minor=p9.element_blank(),
        panel_spacing=0.02,
        plot_caption=p9.element_text(ha="left", ma="left", size=8, color="#555555"),
        plot_caption_position="plot",
        plot_subtitle=p9.element_text(ha="left", ma="left", size=9.5, color="#555555"),
        plot_title=p9.element_text(ha="left", ma="left", size=12),
        plot_title_position="plot",
        strip_background=p9.element_rect(fill="#F2F2F2", color="#BBBBBB", size=0.6),
        strip_text=p9.element_text(size=9.5),
    )


def figure(
    data: pd.DataFrame,
    mapping: Any,
    parts: Iterable[Any],
    *,
    title: str,
    x: str,
    y: str,
    subtitle: str | None = None,
    captions: Sequence[str | None] = (),
    size: tuple[float, float] = (7, 4.5),
) -> ggplot:
    """A themed plot of `parts`, skipping any that is None. All text is taken literally."""
    import plotnine as p9

    from tidycv.plots.extensions import Plot

    if data.empty:
        message = "Nothing to draw: every value is missing"
        data, mapping = data_frame(x=[0], y=[0], label=[message]), p9.aes("x", "y", label="label")
        parts = [p9.geom_text(color=GREY), p9.scale_x_continuous(breaks=[])]
        parts.append(p9.scale_y_continuous(breaks=[]))
        captions = ()
    width, height = (min(_MOST_INCHES, inches) for inches in size)
    labels = {
        "title": plain(title, 160, int(width * 10)),
        "x": plain(x, 90, int(width * 9)),
        "y": plain(y, 70, int(height * 8)),
    }
    if subtitle:
        labels["subtitle"] = plain(subtitle, 400, int(width * 11))
    if lines := [plain(caption, 400, int(width * 15)) for caption in captions if caption]:
        labels["caption"] = "\n".join(lines)
    plot = Plot(data, mapping)
    plot += [p9.scale_x_continuous(labels=tick_labels), p9.scale_y_continuous(labels=tick_labels)]
    plot += [
        _theme((width, min(_MOST_INCHES, height + 0.13 * len(lines)))),
        *(part for part in parts if part is not None),
        p9.labs(**labels),
    ]
    return plot
